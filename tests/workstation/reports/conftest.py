import html
import json
import re
from io import BytesIO

import pytest
from django.urls import reverse
from pypdf import PdfReader

from genunet.imaging.volume import Volume
from genunet.workstation.store import masks


class Desk:
    """A user at one exam's report, who sends what the pages would."""

    def __init__(self, client, study, number=0):
        self.client, self.study, self.number = client, study, number

    def url(self, name):
        numbers = [self.number] if name.startswith("draft") else []
        return reverse(name, args=[self.study.id, *numbers])

    def page(self, name="report"):
        return html.unescape(self.client.get(self.url(name)).text)

    def open(self):
        page = self.client.get(self.url("addendum" if self.number else "report")).text
        self.start = json.loads(re.search(r'id="start"[^>]*>(.*?)</script>', page)[1])
        self.sections = {section["key"]: section for section in self.start["sections"]}
        return self

    def write(self, section, text, **more):
        fields = {key: self.start[key] for key in ("version", "comparison")}
        fields |= {"section": section, "revision": self.sections[section]["revision"]}
        fields |= {} if text is None else {"text": text}
        answer = self.client.post(self.url("draft-text"), fields | more)
        if answer.status_code == 200:
            self.sections[section] |= answer.json()["sections"][section]
        return answer.status_code

    def review(self):
        return re.search(r'name="seen" value="(\w+)"', self.page("draft-sign"))[1]

    def sign(self, seen=None):
        fields = {"seen": seen or self.review(), "checked_outline": "on"}
        return self.client.post(self.url("draft-sign"), fields).status_code

    def pdf(self, name="report-pdf"):
        return self.client.get(self.url(name)).content

    def pdf_pages(self, name="report-pdf"):
        pages = PdfReader(BytesIO(self.pdf(name))).pages
        return [" ".join(page.extract_text().split()) for page in pages]

    def download(self, kind, version=1):
        return self.client.get(reverse("download", args=[self.study.id, version, kind]))

    def correct(self, change=lambda voxels: voxels * (voxels != 2)):
        """By default, removes the edema."""
        newest = self.study.newest_version()
        labels = masks.read_labels(newest)
        changed = Volume(change(labels.voxels), labels.affine)
        return masks.add_version(self.study, changed, self.client.user, newest.number)


@pytest.fixture
def desk_for():
    return Desk


@pytest.fixture
def desk(clinician, study):
    return Desk(clinician, study).open()
