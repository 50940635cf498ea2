import pytest
from django.test import Client

from genunet.workstation.models import Role, User


@pytest.fixture
def browser(database):
    """Makes a client that has not signed in."""
    return lambda address="127.0.0.1", **options: Client(
        headers={"host": "127.0.0.1"}, REMOTE_ADDR=address, **options
    )


@pytest.fixture
def password():
    return "quiet river 77 ö"


@pytest.fixture
def reader(database, password):
    user = User(username="reader", full_name="Test Reader", role=Role.CLINICIAN)
    user.set_password(password)
    user.save()
    return user


@pytest.fixture
def sign_in(password):
    return lambda client, username="reader", password=password, query="": client.post(
        f"/sign-in{query}", {"username": username, "password": password}
    )


@pytest.fixture
def choose(password):
    """Fills in a form for a new password, at a path or a one-time link."""

    def fill_in(client, path, password=password, **fields):
        if token := path.partition("#")[2]:
            path, fields = "/welcome/password", fields | {"token": token}
        return client.post(path, {"new_password1": password, "new_password2": password, **fields})

    return fill_in


@pytest.fixture
def is_live(browser):
    def opens(link):
        page = browser().post("/welcome/password", {"token": link.partition("#")[2]})
        return {200: True, 410: False}[page.status_code]

    return opens


@pytest.fixture
def is_in():
    return lambda client: client.get("/account").status_code == 200
