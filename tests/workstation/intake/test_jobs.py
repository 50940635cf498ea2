import multiprocessing
import subprocess
import sys
from dataclasses import replace
from datetime import UTC, date, datetime
from functools import cache

import psutil
import pytest
from databases import sqlite_only
from django.db import OperationalError
from servers import wait_for

from genunet.imaging.exam import Sequence
from genunet.sources.synthetic import draw_exam
from genunet.workstation.intake import demo, jobs, worker, working
from genunet.workstation.models import MaskVersion, Role, State, StoredFile, Study
from genunet.workstation.site import Site, current_site
from genunet.workstation.store.studies import add_study

LONG_AGO = datetime(2020, 1, 1, tzinfo=UTC)


@cache
def drawn():
    return draw_exam(spacing_mm=3).exam


@pytest.fixture
def queue(patient, segmenter, remembering, monkeypatch):
    monkeypatch.setattr(working, "_segmenter", lambda _: segmenter)
    monkeypatch.setattr(segmenter, "trust_names", False)  # so that it is put back

    def add(exam=None):
        if not exam:  # the usual one meets the network once for all tests
            quick = remembering(drawn())
            quick.prepare = lambda exam: segmenter.prepare(exam)  # which tests replace
            monkeypatch.setattr(working, "_segmenter", lambda _: quick)
        return add_study(
            patient, exam or drawn(), date(2026, 3, 4), str(Study.objects.count()), None
        )

    return add


def test_a_job_has_one_worker_until_its_lease_ends(queue):
    queue()
    jobs.claim("first")
    assert jobs.claim("second") is None
    restarted = jobs.claim("first")
    Study.objects.update(lease_until=LONG_AGO)
    taken_over = jobs.claim("second")

    working.run(restarted, None)
    assert (Study.objects.get().state, MaskVersion.objects.count()) == (State.RUNNING, 0)
    working.run(taken_over, None)
    working.run(restarted, None)
    assert (Study.objects.get().state, MaskVersion.objects.count()) == (State.REVIEW, 1)


def test_an_exam_that_keeps_crashing_fails_and_the_next_goes_on(queue):
    bad, good = queue(), queue()
    for _ in range(jobs.MOST_CRASHES):
        assert jobs.claim("worker") == bad
        jobs.count_crash("worker", "it died")
    for _ in range(jobs.MOST_ATTEMPTS):  # and this one takes the whole workstation down
        assert jobs.claim("worker") == good
    assert jobs.claim("worker") is None
    assert Study.objects.get(id=bad.id).error == "it died, on each of 3 tries"
    assert "cut off 10 times" in Study.objects.get(id=good.id, state=State.FAILED).error


@sqlite_only
def test_deleting_an_exam_in_the_middle_of_its_job(queue, segmenter, clinician, monkeypatch):
    study = queue()
    monkeypatch.setattr(segmenter, "prepare", lambda _: clinician.post(f"/exams/{study.id}/delete"))
    working.run(jobs.claim("worker"), None)
    assert not Study.objects.exists()
    assert not StoredFile.objects.exists()


@sqlite_only
def test_an_outage_is_waited_out(queue, segmenter, monkeypatch):
    queue()
    faults, prepare = [OperationalError("gone away")], segmenter.prepare

    def flaky(exam):
        if faults:
            raise faults.pop()
        monkeypatch.setattr(working, "IDLE_SECONDS", 0)
        return prepare(exam)

    monkeypatch.setattr(segmenter, "prepare", flaky)
    working.work(None, 0)
    assert Study.objects.values_list("state", "attempts").get() == (State.REVIEW, 2)


@sqlite_only
def test_swapped_names_fail_in_the_pages_words_and_can_be_trusted(queue, clinician, signed_in):
    scans = drawn().volumes
    study = queue(
        replace(drawn(), volumes=scans | {Sequence.T1: scans["t2"], Sequence.T2: scans["t1"]})
    )
    working.run(jobs.claim("worker"), None)
    page = clinician.get("/").text
    assert "has the contrast of a" in page
    assert "trust_names" in page
    assert "--trust" not in page
    viewer = signed_in(Role.VIEWER)
    assert "Try again" not in viewer.get("/").text
    assert viewer.post(f"/exams/{study.id}/retry").status_code == 403

    clinician.post(f"/exams/{study.id}/retry", {"trust_names": "yes"})
    assert clinician.get("/progress", {"exam": study.id}).json()[str(study.id)]["percent"] == 0
    working.run(jobs.claim("worker"), None)
    assert Study.objects.get().provenance["options"]["trust_names"]
    assert clinician.get("/progress", {"exam": study.id}).json() == {}


@pytest.mark.parametrize("database", ["mariadb"], indirect=True)
def test_a_killed_worker_is_replaced_and_its_job_done(queue, database):
    queue()
    before = set(multiprocessing.active_children())
    with worker.running(replace(current_site(), database_url=database)):
        wait_for(Study.objects.filter(state=State.RUNNING).exists)
        (process,) = set(multiprocessing.active_children()) - before
        assert (
            psutil.Process(process.pid).nice() != psutil.Process().nice()
            or psutil.Process().nice() == 19
        )
        process.kill()
        wait_for(Study.objects.filter(state=State.REVIEW, crashes=1).exists)
    assert set(multiprocessing.active_children()) <= before


SERVER = """
import multiprocessing, pathlib, sys, time
from genunet.workstation.intake.worker import running
from genunet.workstation.site import Site
with running(Site(pathlib.Path(sys.argv[1]))):
    while not (children := multiprocessing.active_children()):
        time.sleep(0.05)
    print(children[0].pid, flush=True)
    time.sleep(300)
"""


def test_the_worker_ends_with_a_killed_server(tmp_path):
    with subprocess.Popen(
        [sys.executable, "-c", SERVER, tmp_path / "data"], stdout=subprocess.PIPE
    ) as server:
        assert psutil.pid_exists(int(server.stdout.readline()))
        server.kill()
        assert (
            server.communicate(timeout=120)[0] == b""
        )  # the worker holds that pipe while it lives


@sqlite_only
def test_the_demo_shrinks_and_regrows_with_a_new_lesion(queue, tmp_path):
    patient = demo.add_demo_patient(spacing_mm=2)
    assert demo.add_demo_patient() == patient
    while study := jobs.claim("worker"):
        working.run(study, Site(tmp_path))
    versions = [study.newest_version() for study in patient.studies.order_by("date")]
    first, nadir, last = (version.volumes_ml["enhancing"] for version in versions)
    assert first > 2 * nadir < last
    new = [lesion for lesion in versions[2].lesions if lesion["side"] == "left"]
    assert new[0]["diameters"]["enhancing"]["perpendicular_mm"] > 10
    assert not any(version.confirmed_at or version.author for version in versions)
