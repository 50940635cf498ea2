import re
from datetime import timedelta
from urllib.parse import urljoin

import pytest
from databases import sqlite_only
from django.contrib.sessions.models import Session
from django.db.models import F
from django.utils import timezone

from genunet.errors import UsageError
from genunet.workstation.access import links, sessions, throttle
from genunet.workstation.models import AuditEvent, OneTimeLink, Role, User, WrongPassword

JSON = {"accept": "application/json"}


def test_the_first_link_makes_one_admin_and_is_then_worthless(browser, choose, is_in):
    path, of_other_workstation = links.issue(None), links.issue(None)
    assert path.partition("#")[2] not in str(list(OneTimeLink.objects.values()))
    client, person = browser(), {"username": " Chief ", "full_name": "测试 𠀀 Admin"}
    assert client.get(path).status_code == 200
    for weak in ("short", "password123", "20260304123", person["full_name"]):
        assert choose(client, path, weak, **person).status_code == 200
    assert not User.objects.exists()

    choose(client, path, **person)
    admin = User.objects.get()
    assert (admin.username, admin.full_name, admin.is_admin) == ("chief", "测试 𠀀 Admin", True)
    assert is_in(client)
    for spent in (path, of_other_workstation, links.issue(None), "/welcome#guess"):
        assert choose(browser(), spent, username="second", full_name="x").status_code == 410


@sqlite_only
def test_a_browser_sends_the_token_in_no_address_or_header(browser, reader, open_page, password):
    link, page, requests = links.issue(reader), open_page(browser(), "/sign-in"), []
    page.on("request", lambda request: requests.append(request))
    page.goto(urljoin(page.url, link))
    for typed in ("short", password):
        page.fill("[name=new_password1]", typed)
        page.fill("[name=new_password2]", typed)
        with page.expect_navigation():
            page.click("button.primary")
    page.get_by_text("Sign out").wait_for()
    sent = str([(request.url.partition("#")[0], request.headers) for request in requests])
    assert "referer" in sent and link.partition("#")[2] not in sent


def test_links_expire_and_are_spent_once(is_live, reader):
    replaced, path = links.issue(reader), links.issue(reader)
    assert (is_live(replaced), is_live(path)) == (False, True)
    link = OneTimeLink.objects.get()
    OneTimeLink.objects.update(expires=F("expires") - links.LIFETIME)
    assert not is_live(path)
    assert [links.spend(link), links.spend(link)] == [True, False]


def test_the_owner_gets_a_link_for_the_admin_or_a_named_user(signed_in, reader):
    assert links.issue_to_owner(None)[0] is None
    admin = signed_in(Role.ADMIN).user
    assert (links.issue_to_owner(None)[0], links.issue_to_owner("READER")[0]) == (admin, reader)
    signed_in(Role.ADMIN)
    for name in (None, "nobody"):
        with pytest.raises(UsageError, match=admin.username):
            links.issue_to_owner(name)


def test_signing_in_leads_only_to_our_own_pages(browser, reader, sign_in, is_in):
    client = browser()
    for wanted, reached in {
        "/account": "/account",
        "//elsewhere.invalid": "/",
        "https://elsewhere.invalid/": "/",
        "/%5Celsewhere.invalid": "/",
        "users": "/",
    }.items():
        assert sign_in(client, "Reader ", query=f"?next={wanted}").url == reached
    assert is_in(client)
    client.post("/sign-out")
    assert not is_in(client)


def test_guesses_are_throttled_but_lock_out_no_known_browser(browser, reader, sign_in):
    sign_in(known := browser())
    known.post("/sign-out")
    guesses = [sign_in(browser(f"10.0.0.{n}"), password="guess").status_code for n in range(7)]
    assert guesses == [200] * 5 + [429] * 2
    assert sign_in(browser()).status_code == 429
    assert sign_in(known).status_code == 302

    assert [sign_in(known, password="guess").status_code for _ in range(6)] == [200] * 5 + [429]
    WrongPassword.objects.update(time=F("time") - throttle.WINDOW)
    assert sign_in(browser()).status_code == 302


def test_one_address_cannot_try_every_account(browser, reader, sign_in):
    guesses = [sign_in(browser("10.0.0.1"), f"secret{n}").status_code for n in range(21)]
    assert guesses == [200] * 20 + [429]
    assert sign_in(browser("10.0.0.2")).status_code == 302
    assert "secret" not in str([*AuditEvent.objects.values(), *WrongPassword.objects.values()])


def test_a_new_password_needs_the_old_and_ends_other_sessions(
    browser, reader, sign_in, choose, is_in, password
):
    sign_in(here := browser())
    sign_in(there := browser())
    choose(here, "/account", "another long one", old_password="guess")
    assert is_in(there)
    choose(here, "/account", "another long one", old_password=password)
    assert (is_in(here), is_in(there)) == (True, False)
    assert sign_in(there, password="another long one").status_code == 302


def test_work_keeps_a_session_alive_and_polling_does_not(clinician, monkeypatch, is_in):
    monkeypatch.setattr(sessions, "RENEW_SECONDS", -1)
    Session.objects.update(expire_date=(soon := timezone.now() + timedelta(minutes=1)))
    clinician.get("/account", headers=JSON)
    assert Session.objects.get().expire_date == soon
    clinician.get("/account")
    left = Session.objects.get().expire_date - timezone.now()
    assert timedelta(minutes=55) < left <= timedelta(hours=1)
    Session.objects.update(expire_date=timezone.now())
    assert not is_in(clinician)


def test_an_open_page_can_save_once_its_own_user_is_back(browser, reader, password):
    def sign_in(name):
        client.post("/sign-in", {"username": name, "password": password}, headers=proof())

    def proof():
        token = re.search(r'csrf-token" content="(\w+)', client.get("/sign-in").text)[1]
        return JSON | {"x-csrftoken": token}

    User.objects.create(username="other", password=reader.password)
    client = browser(enforce_csrf_checks=True)
    sign_in("reader")
    of_page = proof()
    Session.objects.all().delete()
    assert client.post("/account", headers=of_page).status_code == 401
    sign_in("other")
    assert client.post("/account", headers=of_page).status_code == 403
    sign_in("reader")
    assert client.post("/account", headers=of_page).status_code == 200
