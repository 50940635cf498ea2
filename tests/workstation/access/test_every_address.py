"""Walks every URL pattern, so a new view is covered without anyone remembering to add it."""

import re
import uuid

import pytest
from databases import sqlite_only
from django.db import connection
from django.test.utils import CaptureQueriesContext
from django.urls import get_resolver

from genunet.workstation.models import Role

pytestmark = sqlite_only

OPEN = {"sign-in", "welcome", "welcome/password"}
OWN_ACCOUNT = {"sign-out", "account"}
READ_BY_POST = {"patients"}  # a search, whose words must stay out of the address
FOR_ADMINS = ("users", "audit", "training-cases")
KEPT_RESULT = r'INSERT INTO "workstation_(storedfile|chunk)"'  # such as a registration, made once
JSON = {"accept": "application/json"}


def routes(patterns=None, prefix=""):
    for entry in get_resolver().url_patterns if patterns is None else patterns:
        route = prefix + str(entry.pattern)
        yield from routes(entry.url_patterns, route) if hasattr(entry, "url_patterns") else [route]


def path_of(route, **keys):
    def value(match):
        usual = {"uuid": uuid.uuid4(), "int": 1}.get(match[1], "x")
        return str(keys.get(match[2], usual))

    path = "/" + re.sub(r"<(?:(\w+):)?(\w+)>", value, route)
    assert get_resolver().resolve(path).route == route
    return path


@pytest.fixture
def paths(study):
    return {r: path_of(r, study_id=study.id, patient_id=study.patient_id) for r in routes()}


def test_nothing_is_shown_to_the_signed_out(browser):
    client = browser()
    for path in map(path_of, set(routes()) - OPEN):
        for send in (client.get, client.post):
            assert send(path).url.startswith("/sign-in"), path
            assert send(path, headers=JSON).status_code == 401, path


def test_every_post_needs_our_token_and_origin(signed_in):
    client = signed_in(Role.ADMIN)
    client.handler.enforce_csrf_checks = True
    token = re.search(r'csrf-token" content="(\w+)', client.get("/account").text)[1]
    elsewhere = {"x-csrftoken": token, "origin": "http://127.0.0.1:1"}
    for path in map(path_of, routes()):
        for headers in ({}, elsewhere):
            assert "another site" in client.post(path, headers=JSON | headers).json()["error"], path


def test_a_viewer_is_refused_every_change(signed_in, paths):
    viewer = signed_in(Role.VIEWER)
    for route in set(paths) - OPEN - OWN_ACCOUNT - READ_BY_POST:
        assert viewer.post(paths[route], headers=JSON).status_code in (403, 405), route


@pytest.mark.parametrize(("role", "methods"), [(Role.VIEWER, "GET POST"), (Role.ADMIN, "GET")])
def test_neither_a_viewer_nor_a_get_writes_anything(signed_in, paths, role, methods):
    client = signed_in(role)
    for route in set(paths) - {"sign-out"}:
        with CaptureQueriesContext(connection) as queries:
            for method in methods.split():
                response = client.generic(method, paths[route])
                assert response.status_code < 500, route
                assert response["Cache-Control"] == "no-store"
                assert "default-src 'self'" in response["Content-Security-Policy"]
        statements = "\n".join(query["sql"] for query in queries)
        statements = re.sub(KEPT_RESULT, "", statements)
        written = re.findall(r'^(?:INSERT.*? INTO|UPDATE|DELETE FROM) "(\w+)', statements, re.M)
        assert set(written) <= {"django_session", "workstation_auditevent"}, route


def test_a_clinician_is_kept_from_the_admins_pages(clinician):
    for path in (path_of(route) for route in routes() if route.startswith(FOR_ADMINS)):
        statuses = {clinician.get(path).status_code, clinician.post(path).status_code}
        assert statuses - {405} == {403}, path
