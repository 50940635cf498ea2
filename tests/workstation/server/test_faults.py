import contextlib
import logging
import re

import pytest
from databases import sqlite_only
from django.db import OperationalError

from genunet.workstation.access import entry
from genunet.workstation.logs import Discreet
from genunet.workstation.models import Patient

pytestmark = sqlite_only


@pytest.mark.parametrize(
    ("kind", "status"), [(ValueError, 500), (OperationalError, 503), (Patient.DoesNotExist, 404)]
)
def test_a_fault_gets_our_page_and_a_log_without_its_words(
    clinician, monkeypatch, caplog, kind, status
):
    def fail(*_):
        raise kind("Synthetic, Test")

    monkeypatch.setattr(entry, "render", fail)
    caplog.set_level(logging.WARNING)
    clinician.raise_request_exception = False
    page = clinician.get("/account?name=Synthetic")
    answer = clinician.get("/account", headers={"accept": "application/json"})
    assert (page.status_code, answer.status_code) == (status, status)
    assert answer.json()["error"][1:] in page.text and "base.css" in page.text

    log = "\n".join(map(Discreet().format, caplog.records))
    assert f"status {status} from /account" in log and ("in fail" in log) == (status == 500)
    assert "Synthetic" not in log + page.text


def test_neither_a_link_nor_a_mistyped_address_is_logged(clinician, caplog):
    caplog.set_level(logging.WARNING)
    assert clinician.post("/welcome/password", {"token": "secret"}).status_code == 410
    assert clinician.get("/secret").status_code == 404
    assert caplog.records and "secret" not in "".join(map(Discreet().format, caplog.records))


def test_another_host_name_gets_nothing(clinician):
    page = clinician.get("/account", headers={"host": "rebound.invalid"})
    assert page.status_code == 400 and "does not answer to this name" in page.text
    assert str(clinician.user) not in page.text


def test_static_files_are_kept_under_an_address_that_names_their_content(clinician):
    style = re.search(r"/static/[0-9a-f]{12}/workstation/base.css", clinician.get("/account").text)
    with contextlib.closing(clinician.get(style[0])) as response:
        assert "immutable" in response["Cache-Control"]
