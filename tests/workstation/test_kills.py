"""Real servers, killed in the middle of their transactions."""

import hashlib
import sys
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from http.client import HTTPException

import numpy as np
import psutil
import pytest
import tripwire
from django.db import connection
from exams import write_exam
from phantoms import phantom
from servers import Workstation, use_database, wait_for
from visitors import PASSWORD, Exam, Refused, Visitor, first_admin

from genunet.workstation.models import AuditEvent, MaskVersion, Patient, StoredFile, Study
from genunet.workstation.store.masks import read_labels
from genunet.workstation.store.studies import read_exam

ON_MARIADB = pytest.mark.parametrize("unused_url", ["mariadb"], indirect=True)
CUT_OFF = (OSError, HTTPException)
CHUNK, VERSION = "INSERT INTO .workstation_chunk", "INSERT INTO .workstation_maskversion"
AUTOSAVE = "UPDATE .workstation_report"
SEQUENCES = ("t1", "t1ce", "t2", "flair")
IMPORTED = {"affines.json", *(f"source/{name}" for name in SEQUENCES)}
SEGMENTED = {"brain", "view/uncertainty", *(f"view/{name}" for name in SEQUENCES)}


class Wired(Workstation):
    def lay_wire(self, statement):
        (self.folder / "laying").write_text(statement)
        (self.folder / "laying").rename(self.folder / tripwire.WIRE)

    @contextmanager
    def halted(self):
        """Waits for a process to meet the wire, and holds it there."""
        (mark,) = wait_for(lambda: list(self.folder.glob(f"{tripwire.HALTED}-*")))
        yield psutil.Process(int(mark.name.partition("-")[2]))
        mark.unlink()

    def kill_at_wire(self):
        with self.halted():
            self.kill()


@pytest.fixture
def server(unused_url, tmp_path):
    with Wired(tmp_path / "server", unused_url, (sys.executable, tripwire.__file__)) as server:
        use_database(unused_url, server.data)
        yield server


@pytest.fixture
def threads():
    pool = ThreadPoolExecutor(4)
    yield pool
    pool.shutdown(wait=False)


def drawn(seed):
    return phantom(seed, spacing_mm=2.5).exam


def whole_exams():
    """Checks every file and exam, and gives how many versions each has, oldest exam first."""
    for file in StoredFile.objects.all():
        content = b"".join(file.chunks.order_by("start").values_list("content", flat=True))
        assert (len(content), hashlib.sha256(content).hexdigest()) == (file.size, file.sha256)
    versions = []
    for study in Study.objects.order_by("imported"):
        masks = {f"mask/{number + 1}" for number in range(study.versions.count())}
        names = {file.name for file in study.files.all() if not file.name.startswith("report/")}
        assert names == IMPORTED | masks | (SEGMENTED if masks else set())
        assert study.state in (("review", "signed") if masks else ("queued", "running"))
        versions.append(len(masks))
    assert Patient.objects.count() == len(versions)
    saves = AuditEvent.objects.filter(action="saved mask").count()
    assert saves == MaskVersion.objects.exclude(number=1).count()
    connection.close()  # or SQLite would have no need to recover after the next kill
    return versions


def check_outline(source, segmenter):
    """The newest exam is what was sent, with the outline that an undisturbed run gives."""
    study = Study.objects.latest("imported")
    for sequence, volume in read_exam(study).volumes.items():
        assert np.array_equal(volume.voxels, source.volumes[sequence].voxels)
    stored = read_labels(study.versions.get(number=1)).voxels
    wanted = segmenter.predict(segmenter.prepare(source)).labels.voxels
    assert np.count_nonzero(stored != wanted) < 0.001 * np.count_nonzero(wanted)
    connection.close()


class Saver:
    """Saves masks and text until that fails, and remembers what was acknowledged."""

    def __init__(self, exam):
        self.exam, self.masks, self.texts = exam, [exam.mask(1)], [None]
        self.basis, self.revision = exam.open_report(), ""

    def save_mask(self):
        voxels = self.masks[-1].copy()
        voxels[np.unravel_index(len(self.masks), voxels.shape)] = 2
        assert self.exam.save_mask(voxels, len(self.masks)) == len(self.masks) + 1
        self.masks.append(voxels)

    def save_text(self):
        text = f"Draft 𝟙 of {len(self.texts)}"  # noqa: RUF001
        self.revision = self.exam.write(text, self.revision, self.basis)
        self.texts.append(text)

    def stream(self, threads):
        def keep_saving(save):
            while True:
                save()

        goal = len(self.masks) + 2, len(self.texts) + 2
        streams = [threads.submit(keep_saving, save) for save in (self.save_mask, self.save_text)]
        wait_for(lambda: len(self.masks) >= goal[0] and len(self.texts) >= goal[1])
        return streams

    def check(self, halted):
        """A save that was not halted may be stored though unanswered, so it is sent again."""
        if halted != CHUNK:
            self.save_mask()
        if halted != AUTOSAVE:
            self.save_text()
        assert whole_exams()[0] == len(self.masks)
        for number, voxels in enumerate(self.masks, 1):
            assert np.array_equal(self.exam.mask(number), voxels)
        assert self.exam.impression()["text"] == self.texts[-1]


def test_kills_during_import_segmentation_and_saving(server, threads, segmenter, tmp_path):
    user = first_admin(server.start())
    page = user.upload(write_exam(tmp_path / "exam", drawn(0)))
    server.lay_wire(CHUNK)
    importing = threads.submit(user.confirm, page, "Synthetic")
    server.kill_at_wire()
    assert isinstance(importing.exception(), CUT_OFF)
    server.start()
    assert whole_exams() == [] and "Synthetic" not in user.search("")

    server.lay_wire(VERSION)  # by then the worker has written its images
    patient = user.confirm(page, "Synthetic")  # the upload has outlived the kill
    with server.halted() as worker:
        assert worker in server.process.children() and whole_exams() == [0]
        server.lay_wire(VERSION)
        worker.kill()
    server.kill_at_wire()  # which the next worker meets
    assert whole_exams() == [0]
    server.start()
    exam = user.exam_of(patient).wait()
    assert whole_exams() == [1] and Study.objects.values_list("attempts", "crashes")[0] == (3, 1)
    check_outline(drawn(0), segmenter)

    saver = Saver(exam)
    for statement in (CHUNK, AUTOSAVE):
        streams = saver.stream(threads)
        server.lay_wire(statement)
        server.kill_at_wire()
        assert all(isinstance(stream.exception(), CUT_OFF) for stream in streams)
        server.start()
        saver.check(statement)
    exam.write(saver.texts[-1], saver.revision, exam.open_report() | {"checked": True})

    signing, pdf = f"{exam.path}/report/drafts/0/sign", f"{exam.path}/report/pdf"
    server.lay_wire(CHUNK)  # the report's row says "signed" by then
    attempt = threads.submit(user.submit, signing, checked_outline="on")
    server.kill_at_wire()
    assert isinstance(attempt.exception(), CUT_OFF)
    server.start()
    assert user.ask(pdf).status == 400 and exam.impression()["text"] == saver.texts[-1]
    assert not MaskVersion.objects.exclude(confirmed_at=None).exists()
    assert user.submit(signing, checked_outline="on").status == 302
    assert user.get(pdf).content.startswith(b"%PDF")
    assert whole_exams() == [len(saver.masks)]


@ON_MARIADB
def test_a_killed_first_start_a_killed_database_and_a_second_server(
    server, mariadb, threads, segmenter, tmp_path
):
    server.lay_wire("ALTER TABLE .workstation_")
    server.launch()
    server.kill_at_wire()
    user = first_admin(server.start())
    first = user.import_exam(write_exam(tmp_path / "first", drawn(0)), "Synthetic").wait()

    saver, page = Saver(first), user.upload(write_exam(tmp_path / "second", drawn(1)))
    server.lay_wire(VERSION)
    patient = user.confirm(page, "Phantom")
    with server.halted():
        streams = saver.stream(threads)
        mariadb.kill()
        try:
            assert [stream.exception().args[0] for stream in streams] == [503, 503]
        finally:
            mariadb.start()
    user.exam_of(patient).wait()
    saver.check(None)
    assert whole_exams() == [len(saver.masks), 1]
    check_outline(drawn(1), segmenter)

    with Workstation(tmp_path / "other", server.database_url) as other:
        colleague = Visitor(other.start().port)
        assert colleague.submit("/sign-in", username="chief", password=PASSWORD).status == 302
        assert patient in colleague.search("phantom")
        theirs, newest = Exam(colleague, first.path), len(saver.masks)
        assert len(paths := theirs.image_paths()) == 7
        assert all(colleague.get(path).content == user.get(path).content for path in paths)
        theirs.save_mask(saver.masks[1], newest)
        assert np.array_equal(first.mask(newest + 1), saver.masks[1])
        with pytest.raises(Refused, match="409"):
            saver.save_mask()
