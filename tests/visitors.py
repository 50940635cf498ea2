"""A user of a real workstation, who sends over HTTP what its pages and their scripts send."""

import gzip
import json
import re
import uuid
from contextlib import closing
from http.client import HTTPConnection
from http.cookies import SimpleCookie
from urllib.parse import urlencode, urlsplit

import nibabel as nib
from servers import wait_for
from uploads import Fields

PASSWORD = "quiet river 77"
PASSWORDS = {"new_password1": PASSWORD, "new_password2": PASSWORD}
FORM = "application/x-www-form-urlencoded"


class Refused(Exception):
    """Its arguments are the status and the answer."""


class Visitor:
    def __init__(self, port, **headers):
        self.port, self.headers, self.cookies = port, headers, SimpleCookie()

    def ask(self, path, body=None, **headers):
        cookies = "; ".join(f"{name}={cookie.value}" for name, cookie in self.cookies.items())
        with closing(HTTPConnection("127.0.0.1", self.port, timeout=120)) as connection:
            headers = self.headers | headers | {"Cookie": cookies}
            connection.request("GET" if body is None else "POST", path, body, headers)
            response = connection.getresponse()
            response.content = response.read()
        is_binary = "charset" not in (kind := response.headers.get("Content-Type", ""))
        response.text = "" if is_binary and "json" not in kind else response.content.decode()
        for cookie in response.headers.get_all("Set-Cookie", []):
            self.cookies.load(cookie)
        return response

    def get(self, path):
        return _expecting(200, self.ask(path))

    def post(self, path, body, kind=FORM):
        token = next(cookie.value for name, cookie in self.cookies.items() if "csrf" in name)
        headers = {"Accept": "application/json", "Content-Type": kind, "X-CSRFToken": token}
        return _expecting(200, self.ask(path, body, **headers))

    def submit(self, path, **changes):
        """A page's form, as it stands but for the changes."""
        return self._send(path, Fields(self.get(path)).sent | changes)

    def _send(self, path, fields):
        return self.ask(path, urlencode(fields), **{"Content-Type": FORM})

    def accept(self, link, **names):
        link, target = urlsplit(link), "/welcome/password"
        form = self._send(target, Fields(self.get(link.path)).sent | {"token": link.fragment})
        _expecting(302, self._send(target, Fields(_expecting(200, form)).sent | names | PASSWORDS))
        return self

    def invite(self, name):
        page = self.submit("/users", username=name, full_name=f"Test {name}")
        return Visitor(self.port).accept(re.search(r"/welcome#[\w-]+", page.text)[0])

    def upload(self, folder):
        """Gives the address of the page that confirms the exam."""
        files = {path.name: path.read_bytes() for path in sorted(folder.iterdir())}
        listing = json.dumps([[name, len(content)] for name, content in files.items()])
        started = json.loads(self.post("/import/start", listing, "text/plain").text)
        url, batch, stream = started["url"], started["batch"], b"".join(files.values())
        for at in range(0, len(stream), batch):
            self.post(f"{url}/bytes/{at}", stream[at : at + batch], "application/octet-stream")
        self.post(f"{url}/finish", "{}", "text/plain")
        return _expecting(302, self.ask(url)).headers["Location"]

    def confirm(self, path, name):
        """Files the exam under a new patient, and gives the address of their page."""
        filed = self.submit(path, patient="new", name=name, hospital_id=name, date="2026-03-24")
        return _expecting(302, filed).headers["Location"]

    def import_exam(self, folder, name):
        return self.exam_of(self.confirm(self.upload(folder), name))

    def exam_of(self, patient):
        return Exam(self, re.search(r"/exams/[0-9a-f-]{36}", self.get(patient).text)[0])

    def search(self, query):
        return self.post("/patients", urlencode({"query": query, "part": "results"})).text


def first_admin(workstation):
    return Visitor(workstation.port).accept(workstation.link, username="chief", full_name="Test")


class Exam:
    def __init__(self, visitor, path):
        self.visitor, self.path = visitor, path

    def wait(self):
        progress = f"/progress?exam={self.path.rpartition('/')[2]}"
        wait_for(lambda: self.visitor.get(progress).text == "{}")
        return self

    def image_paths(self):
        """All that the viewer loads: scans, brain, uncertainty and mask."""
        page = self.visitor.get(self.path).text
        return re.findall(rf'({self.path}/(?:images/\w+|masks/\d+))"', page)

    def mask(self, number):
        content = self.visitor.get(f"{self.path}/masks/{number}").content
        return nib.Nifti1Image.from_bytes(gzip.decompress(content)).dataobj.get_unscaled().copy()

    def save_mask(self, voxels, based_on):
        """Gives the number of the new version."""
        line = f"--{uuid.uuid4().hex}"
        part = f"{line}\r\nContent-Disposition: form-data; name="
        head = f'{part}"based_on"\r\n\r\n{based_on}\r\n{part}"voxels"; filename="blob"\r\n\r\n'
        body = head.encode() + gzip.compress(voxels.tobytes("F"), 1) + f"\r\n{line}--".encode()
        kind = f"multipart/form-data; boundary={line[2:]}"
        panel = self.visitor.post(f"{self.path}/masks/save", body, kind)
        return int(re.search(r'data-number="(\d+)', panel.text)[1])

    def open_report(self):
        """Gives what the editor starts from."""
        page = self.visitor.get(f"{self.path}/report").text
        start = json.loads(re.search(r'id="start"[^>]*>(.*?)</script>', page)[1])
        return {"version": start["version"], "comparison": start["comparison"]}

    def impression(self):
        return _impression(self.visitor.get(f"{self.path}/report/drafts/0"))

    def write(self, text, revision, basis):
        """Autosaves the impression, and gives its new revision."""
        edit = urlencode({"section": "impression", "text": text, "revision": revision} | basis)
        return _impression(self.visitor.post(f"{self.path}/report/drafts/0/text", edit))["revision"]


def _impression(response):
    return json.loads(response.text)["sections"]["impression"]


def _expecting(status, response):
    if response.status != status:
        raise Refused(response.status, response.text)
    return response
