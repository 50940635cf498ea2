"""Importing through Django's test client, as the import page's script and a browser do."""

import json
from html.parser import HTMLParser

SCRIPT = {"content_type": "application/octet-stream", "headers": {"accept": "application/json"}}


def start(client, files, query=""):
    listing = [[name, len(content)] for name, content in files.items()]
    return client.post(f"/import/start{query}", json.dumps(listing), **SCRIPT)


def upload(client, path, query="", batch=2**20):
    """Sends a file or folder, and gives the address of its first confirmation page."""
    paths = [path] if path.is_file() else [p for p in sorted(path.rglob("*")) if p.is_file()]
    files = {str(p.relative_to(path.parent)): p.read_bytes() for p in paths}
    url, stream = start(client, files, query).json()["url"], b"".join(files.values())
    for at in range(0, len(stream), batch):
        assert client.post(f"{url}/bytes/{at}", stream[at : at + batch], **SCRIPT).json() == {}
    assert "exams" in client.post(f"{url}/finish", "{}", **SCRIPT).json()
    return client.get(url).url


class Fields(HTMLParser):
    """What a browser would send from a page as it stands, and each radio button's value."""

    def __init__(self, response):
        super().__init__()
        self.sent, self.radios, self.select = {}, [], None
        self.feed(response.text)

    def handle_starttag(self, tag, attributes):
        given = dict(attributes)
        if given.get("type") == "radio":
            self.radios.append(given["value"])
        if tag == "select":
            self.select = given["name"]
        elif tag == "option" and ("selected" in given or self.select not in self.sent):
            self.sent[self.select] = given["value"]
        elif (
            tag == "input"
            and "name" in given
            and (given.get("type") != "radio" or "checked" in given)
        ):
            self.sent[given["name"]] = given.get("value", "")


def confirm(client, url, **changes):
    return client.post(url, Fields(client.get(url)).sent | changes)
