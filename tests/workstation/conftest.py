"""A test that asks for `database`, or for a fixture that does, runs on SQLite and on MariaDB."""

import atexit
import shutil
import tempfile
import threading
import uuid
from datetime import date
from functools import cache, partial
from pathlib import Path

import pytest
from django.apps import apps
from django.conf import settings
from django.db import connection
from django.test import Client
from servers import MariaDb, use_database

from genunet.sources.synthetic import draw_exam
from genunet.workstation.site import Site
from genunet.workstation.store.schema import migrate

FOLDER = Path(tempfile.mkdtemp())
atexit.register(shutil.rmtree, FOLDER, ignore_errors=True)
Site(FOLDER).configure()  # before any test module imports the models
settings.PASSWORD_HASHERS = ["django.contrib.auth.hashers.MD5PasswordHasher"]  # quick

from genunet.workstation.intake.segmenting import segment_study  # noqa: E402
from genunet.workstation.models import Patient, Role, User  # noqa: E402
from genunet.workstation.store.studies import add_study  # noqa: E402


@pytest.fixture(scope="session")
def mariadb(tmp_path_factory):
    if not MariaDb.program:
        pytest.skip("MariaDB is not installed")
    server = MariaDb(tmp_path_factory.mktemp("mariadb"))
    yield server
    server.kill()


@pytest.fixture(scope="session")
def database_urls():
    return {}


@pytest.fixture(params=["sqlite", "mariadb"])
def database(request, database_urls):
    """The URL, None for SQLite, of an empty database that the models now use."""
    kind, fresh = request.param, request.param not in database_urls
    if fresh:
        server = request.getfixturevalue("mariadb") if kind == "mariadb" else None
        database_urls[kind] = server and server.new_database()
    use_database(database_urls[kind], FOLDER)
    if fresh:
        migrate()
    with connection.constraint_checks_disabled(), connection.cursor() as cursor:
        for model in apps.get_models():
            cursor.execute(f"DELETE FROM {model._meta.db_table}")
    return database_urls[kind]


@pytest.fixture(params=["sqlite", "mariadb"])
def unused_url(request):
    """For a real server: the URL of a database without tables, or None for SQLite."""
    return request.getfixturevalue("mariadb").new_database() if request.param == "mariadb" else None


@pytest.fixture
def signed_in(database):
    """Makes a client of a new user, who is its `user`."""

    def sign_in(role=Role.CLINICIAN, name=None):
        name = name or f"Test {role.label.lower()}"
        client = Client(headers={"host": "127.0.0.1"})
        client.user = User.objects.create(username=uuid.uuid4().hex, full_name=name, role=role)
        client.force_login(client.user)
        return client

    return sign_in


@pytest.fixture
def clinician(signed_in):
    return signed_in()


@pytest.fixture
def patient(database):
    return Patient.objects.create(
        name="Synthetic, Test", hospital_id="SYN-1", birth_date=date(1970, 1, 2)
    )


@cache
def small_exam():
    return draw_exam(spacing_mm=2.5).exam


class Remembering:
    """The real segmenter, which does each step once for each exam."""

    memory = {}  # noqa: RUF012

    def __init__(self, segmenter, exam):
        self.segmenter, self.exam = segmenter, exam

    def __getattr__(self, step):
        def remembered(*arguments):
            if (self.exam, step) not in self.memory:
                self.memory[self.exam, step] = getattr(self.segmenter, step)(*arguments)
            return self.memory[self.exam, step]

        return remembered


@pytest.fixture
def remembering(segmenter):
    return partial(Remembering, segmenter)


@pytest.fixture
def new_study(patient, remembering):
    """Makes a stored and segmented exam. The same `Exam` object again costs little."""

    def make(exam=None, day=date(2026, 3, 4), headers=(), patient=patient):
        exam = exam or small_exam()
        study = add_study(patient, exam, day, uuid.uuid4().hex, None, headers)
        segment_study(study, remembering(exam))
        return study

    return make


@pytest.fixture
def study(new_study):
    return new_study()


@pytest.fixture(scope="session")
def chromium():
    from playwright.sync_api import sync_playwright

    if not (program := shutil.which("chromium")):
        pytest.skip("Chromium is not installed")
    with pytest.MonkeyPatch.context() as patch, sync_playwright() as playwright:
        patch.setenv("DJANGO_ALLOW_ASYNC_UNSAFE", "1")  # Playwright runs a loop in this thread
        flags = ["--use-angle=swiftshader", "--enable-unsafe-swiftshader"]  # WebGL without a GPU
        flags.append("--disable-accelerated-2d-canvas")  # which that GPU would only slow down
        yield playwright.chromium.launch(executable_path=program, args=flags)


@pytest.fixture(scope="session")
def live_url():
    """This process's workstation, served by threads."""
    from django.core.wsgi import get_wsgi_application
    from waitress import create_server

    server = create_server(get_wsgi_application(), host="127.0.0.1", port=0)
    threading.Thread(target=server.run, daemon=True).start()
    return f"http://127.0.0.1:{server.effective_port}"


@pytest.fixture
def open_page(chromium, live_url):
    """Opens a path as a client's user. A script's error or an outside request fails the test."""
    contexts, faults = [], []

    def open_as(client, path, width=1280, height=720):
        context = chromium.new_context(viewport={"width": width, "height": height})
        contexts.append(context)
        cookies = client.cookies.items()
        context.add_cookies([{"name": n, "value": c.value, "url": live_url} for n, c in cookies])
        ours = (live_url, "data:", "blob:")
        context.on("request", lambda r: r.url.startswith(ours) or faults.append(r.url))
        page = context.new_page()
        page.on("pageerror", faults.append)
        page.goto(live_url + path)
        return page

    yield open_as
    for context in contexts:
        context.close()
    assert not faults
