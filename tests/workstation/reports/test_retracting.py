import io
import re
from dataclasses import replace

import numpy as np
import pydicom
from pypdf import PdfReader
from sources.scanner import slices

from genunet.sources.synthetic import draw_exam
from genunet.workstation.models import AuditEvent, Patient, Retraction, Role, State, StoredFile
from genunet.workstation.patients import changes


def test_a_retracted_report_stays_with_its_patient_and_frees_the_exam(
    clinician, signed_in, desk_for, new_study, patient
):
    scan = draw_exam(spacing_mm=2.5).exam.reference
    study = new_study(headers=slices(replace(scan, voxels=scan.voxels.astype(np.int16))))
    desk, viewer = desk_for(clinician, study).open(), signed_in(Role.VIEWER)
    desk.write("impression", "Meant for someone else")
    desk.sign()
    stale = re.search(r'name="last" value="(\d+)"', desk.page("retract"))[1]
    addendum = desk_for(clinician, study, 1).open()
    addendum.write("addendum", "An afterthought")
    addendum.sign()
    signed = pydicom.dcmread(io.BytesIO(desk.download("sr").content))

    def retract(reason, last):
        return clinician.post(desk.url("retract"), {"reason": reason, "last": last})

    last = study.reports.get(number=1).pk
    assert [retract(" ", last).status_code, retract("Why", stale).status_code] == [400, 409]
    url = retract("Misfiled <b>", last).url
    assert retract("Twice", last).status_code == 409
    study.refresh_from_db()
    assert study.state == State.CONFIRMED and url in desk.page()
    assert AuditEvent.objects.get(action="retracted a report").study_key == study.id

    other = Patient.objects.create(name="Synthetic, Other", hospital_id="SYN-2")
    changes.refile(study, other, study.date, changes.filing_of(study), clinician.user)
    theirs = desk.page() + viewer.get(f"/patients/{other.id}").text
    assert "someone else" not in desk.open().sections["impression"]["text"] and url not in theirs
    assert desk.client.get(desk.url("report-pdf")).status_code == 400
    changes.delete_exam(study, clinician.user)

    assert url in viewer.get(f"/patients/{patient.id}").text
    assert "Misfiled &lt;b&gt;" in viewer.get(url).text
    pdf = PdfReader(io.BytesIO(viewer.get(f"{url}/pdf").content))
    pages = [page.extract_text() for page in pdf.pages]
    assert all("RETRACTED by Test clinician" in page for page in pages)
    assert "afterthought" in pages[0] and "Meant for someone else" in pages[1]
    sr = pydicom.dcmread(io.BytesIO(viewer.get(f"{url}/sr").content))
    texts = [element.value for element in sr.iterall() if element.VR == "UT"]
    assert "Meant for someone else" in texts and any("Misfiled" in text for text in texts)
    assert sr.VerificationFlag == "UNVERIFIED" and "RETRACTED" in sr.SeriesDescription
    assert signed.SOPInstanceUID in [e.value for e in sr.PredecessorDocumentsSequence[0].iterall()]
    assert sr.SOPInstanceUID != signed.SOPInstanceUID
    patient.delete()
    assert not Retraction.objects.exists() and not StoredFile.objects.exists()
