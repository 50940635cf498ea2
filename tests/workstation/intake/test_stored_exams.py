"""What is stored of an exam must serve as well as the files that it came from."""

import zipfile
from datetime import date
from io import BytesIO

import numpy as np
import pytest
from databases import sqlite_only
from pydicom import dcmread
from sources.scanner import noise, slices

from genunet.imaging.exam import Exam, Sequence
from genunet.imaging.labels import Region
from genunet.imaging.volume import Volume
from genunet.results.dicom_export import SEG, dicom_files
from genunet.sources.layouts import survey
from genunet.sources.synthetic import draw_exam
from genunet.workstation.store.masks import read_labels
from genunet.workstation.store.studies import add_study, read_exam, read_headers

pytestmark = sqlite_only
DAY = date(2026, 3, 4)
SKEW = np.array([[1, 0.07, 0.2, 0.1], [-0.1, 1, 0.05, 1 / 3], [-0.17, 0, 1, 7], [0, 0, 0, 1]])


def check_export(patient, series):
    volume, headers = series.read(), series.datasets()
    study = add_study(
        patient, Exam("", {Sequence.T1CE: volume}), DAY, series.address, None, headers
    )
    stored = read_exam(study).reference
    labels = Volume(np.zeros(stored.voxels.shape, np.uint8), stored.affine)
    labels.voxels[1:4, 2:4, 1:3] = 1
    ours, theirs = (
        dcmread(BytesIO(dicom_files(labels, source, list(Region), "0" * 64)[SEG]))
        for source in (read_headers(study), headers)
    )
    for keyword in ("PixelData", "PatientName", "ReferencedSeriesSequence", "StudyInstanceUID"):
        assert ours[keyword] == theirs[keyword]
    assert np.array_equal(stored.voxels, volume.voxels)
    study.delete()


def test_every_vendors_headers_survive(patient, data, tmp_path):
    zipfile.ZipFile(data / "dicom/vendors.zip").extractall(tmp_path)
    folders = [f for f in tmp_path.glob("*/*/*/001") if "failing" not in f.parts]
    assert len(folders) == 11
    for folder in folders:
        check_export(patient, survey([folder])[0].candidates[0].source)


def test_headers_without_a_preamble_survive(patient, tmp_path):
    for index, dataset in enumerate(slices(FrameOfReferenceUID="2.25.5")):
        del dataset.file_meta
        dataset.save_as(tmp_path / str(index), implicit_vr=True, little_endian=True)
    check_export(patient, survey([tmp_path])[0].candidates[0].source)


@pytest.mark.parametrize("kind", ["u1", "u2", "i4", "i8", "u8", "f4", "f8"])
def test_voxels_and_affines_come_back_exactly(patient, kind):
    voxels = noise().voxels.astype(kind)
    if voxels.dtype.kind == "f":
        voxels /= -7
        voxels[0, :2, 0] = np.nan, np.inf
    mask = Volume(noise(1).voxels > 500, SKEW / 3)
    exam = Exam("", {Sequence.FLAIR: Volume(voxels, SKEW)}, (), mask)
    back = read_exam(add_study(patient, exam, DAY, kind, None))
    for ours, theirs in ((back.reference, exam.reference), (back.brain_mask, mask)):
        np.testing.assert_array_equal(ours.voxels, theirs.voxels)
        np.testing.assert_array_equal(ours.affine, theirs.affine)


def test_the_mask_equals_the_librarys_on_an_oblique_sheared_exam_with_nans(new_study, segmenter):
    drawn = draw_exam(spacing_mm=2.5).exam.volumes
    volumes = {
        sequence: Volume(np.where(scan.voxels, scan.voxels / 7, np.nan), SKEW @ scan.affine)
        for sequence, scan in drawn.items()
    }
    exam = Exam("", volumes)
    expected = segmenter.predict(segmenter.prepare(exam)).labels
    found = read_labels(new_study(exam).newest_version())
    assert expected.voxels.any()
    assert np.array_equal(found.voxels, expected.voxels)
    assert found.grid.matches(expected.grid)
