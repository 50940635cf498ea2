import csv
import io
from dataclasses import replace

import nibabel as nib
import numpy as np
import pydicom
import pytest
from databases import sqlite_only
from sources.scanner import slices

from genunet.sources.synthetic import draw_exam
from genunet.workstation.models import AuditEvent, Role

pytestmark = sqlite_only


def test_mask_and_table_are_those_of_the_version(desk, segmenter, signed_in, desk_for, tmp_path):
    desk.client.user.full_name = "=SUM(A1)"
    desk.client.user.save()
    desk.correct()
    desk.sign()
    viewer = desk_for(signed_in(Role.VIEWER), desk.study)
    for version, values in ((1, {0, 1, 2, 3}), (2, {0, 1, 3})):
        answer = viewer.download("nifti", version)
        assert f"{desk.study.code}-v{version}-labels.nii.gz" in answer["Content-Disposition"]
        (tmp_path / "labels.nii.gz").write_bytes(answer.content)
        image = nib.load(tmp_path / "labels.nii.gz")
        voxels = np.asarray(image.dataobj)
        assert voxels.dtype == np.uint8 and set(np.unique(voxels)) == values
        total, lesion, *_ = csv.DictReader(io.StringIO(viewer.download("csv", version).text))
        assert float(total["whole_tumor_ml"]) == pytest.approx(
            (voxels > 0).sum() * 2.5**3 / 1000, abs=1e-3
        )
        assert (total["lesion"], lesion["lesion"], lesion["side"]) == ("all", "1", "right")
    assert image.affine == pytest.approx(draw_exam(spacing_mm=2.5).exam.reference.affine)
    assert total["confirmed_by"] == "'=SUM(A1)"
    assert AuditEvent.objects.filter(action="downloaded", user=viewer.client.user).count() == 4
    codes = [viewer.download(*wanted).status_code for wanted in (["seg"], ["x"], ["csv", 3])]
    assert codes == [400, 404, 404]


def test_dicom_objects_follow_versions_and_signatures(clinician, desk_for, new_study):
    exam = draw_exam(spacing_mm=2.5).exam
    scan = replace(exam.reference, voxels=exam.reference.voxels.astype(np.int16))
    desk = desk_for(clinician, new_study(headers=slices(scan, PatientName="Synthetic^Test")))

    def read(kind, version):
        return pydicom.dcmread(io.BytesIO(desk.download(kind, version).content))

    desk.correct()
    segs, unsigned = [read("seg", 1), read("seg", 2)], read("sr", 2)
    assert [s.SegmentSequence[0].SegmentAlgorithmType for s in segs] == [
        "AUTOMATIC",
        "SEMIAUTOMATIC",
    ]
    assert segs[0].SOPInstanceUID != segs[1].SOPInstanceUID
    assert read("rtstruct", 2).StructureSetROISequence[0].ROIGenerationAlgorithm == "SEMIAUTOMATIC"
    desk.open().write("impression", "Zoë's impression")
    assert "impression" not in repr([e.value for e in read("sr", 2).iterall() if e.VR == "UT"])
    desk.sign()
    clinician.user.full_name = "Renamed"
    clinician.user.save()
    signed = read("sr", 2)
    assert read("seg", 2) == segs[1]
    flags = [report.VerificationFlag for report in (read("sr", 1), unsigned, signed)]
    assert flags == ["UNVERIFIED", "UNVERIFIED", "VERIFIED"]
    assert signed.SOPInstanceUID != unsigned.SOPInstanceUID
    assert signed.VerifyingObserverSequence[0].VerifyingObserverName == "Test clinician^"
    values = [element.value for element in signed.iterall()]
    assert "Zoë's impression" in values and segs[1].SOPInstanceUID in values
