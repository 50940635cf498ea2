import re
from datetime import timedelta

import pytest
from django.contrib.sessions.models import Session
from django.db.models import F

from genunet.workstation.access import audit
from genunet.workstation.models import AuditEvent, Role, User


@pytest.fixture
def admin(signed_in):
    return signed_in(Role.ADMIN)


def link_in(response):
    return re.search(r"/welcome#[\w-]+", response.text)[0]


def test_a_user_is_invited_promoted_deactivated_and_brought_back(
    admin, browser, choose, sign_in, is_in, is_live
):
    details = {"username": "Émile", "full_name": "<b>Test</b>", "role": Role.VIEWER}
    invitation = admin.post("/users", details)
    assert "<b>" not in invitation.text
    assert "welcome" not in str([session.get_decoded() for session in Session.objects.all()])
    assert "taken" in admin.post("/users", details | {"username": "ÉMILE"}).text
    assert link_in(
        admin.post("/users", details | {"username": "emile"})
    )  # another, in any database

    choose(client := browser(), link_in(invitation))
    page = f"/users/{User.objects.get(username='émile').id}"
    assert client.get("/users").status_code == 403
    admin.post(page, details | {"role": Role.ADMIN})
    assert client.get("/users").status_code == 200

    unused = link_in(admin.post(f"{page}/link"))
    admin.post(f"{page}/deactivate")
    assert sign_in(browser(), "émile").status_code == 200
    again = link_in(admin.post(f"{page}/link"))
    assert (is_in(client), is_live(unused)) == (False, False)
    choose(client, again)
    assert is_in(client)


def test_the_last_admin_who_can_sign_in_stays(admin, signed_in):
    page, demoted = f"/users/{admin.user.id}", {"full_name": "Test", "role": Role.VIEWER}
    admin.post("/users", {"username": "invited", "full_name": "Test", "role": Role.ADMIN})
    assert admin.post(page, demoted).status_code == 400
    assert admin.post(f"{page}/deactivate").status_code == 400
    assert admin.get("/users").status_code == 200
    signed_in(Role.ADMIN)
    assert admin.post(page, demoted).status_code == 302
    assert admin.get("/users").status_code == 403


def test_repeated_views_are_folded_and_changes_never(clinician, admin, patient):
    for _ in range(3):
        for user in (clinician.user, admin.user):
            audit.record(user, "viewed", patient)
            audit.record(user, "edited", patient)
    assert [AuditEvent.objects.filter(action=a).count() for a in ("viewed", "edited")] == [2, 6]
    AuditEvent.objects.update(time=F("time") - timedelta(minutes=6))
    audit.record(admin.user, "viewed", patient)
    assert AuditEvent.objects.filter(action="viewed").count() == 3


def test_the_trail_is_paged_filtered_and_forgets_deleted_names(admin, clinician, patient):
    AuditEvent.objects.bulk_create(
        AuditEvent(user=clinician.user, action="x", detail=f"<{n}>", patient_key=patient.id)
        for n in range(130)
    )
    audit.record(admin.user, "x", patient, "<130>")
    audit.record(clinician.user, "x", None, "<131>")

    def numbers(page):
        return [int(n) for n in re.findall(r"&lt;(\d+)&gt;", page)]

    first = admin.get("/audit", {"user": clinician.user.id, "patient": patient.id}).text
    older = re.search(r'href="([^"]+)">Older', first)[1].replace("&amp;", "&")
    last = admin.get(f"/audit{older}").text
    assert numbers(first) + numbers(last) == list(range(129, -1, -1))
    assert patient.name in last and ">Older" not in last

    patient.delete()
    page = admin.get("/audit").text
    assert patient.name not in page and numbers(page)[:2] == [131, 130]
    for query in ("patient=Name", "user=x", "user=99999999999999999999999", "before=-1"):
        assert admin.get(f"/audit?{query}").status_code == 400
