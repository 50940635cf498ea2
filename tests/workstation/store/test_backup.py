import gzip
import random
from concurrent.futures import ThreadPoolExecutor

import pytest
from django.apps import apps
from django.contrib.sessions.models import Session
from django.db import connection
from django.test import override_settings

from genunet.errors import GenunetError, InputError, LaterFormatError, UsageError
from genunet.workstation.access import audit, links
from genunet.workstation.models import AuditEvent, OneTimeLink, User
from genunet.workstation.store import archive, backup, files, schema

MIGRATION = """
from django.db import migrations
class Migration(migrations.Migration):
    dependencies = {}
    operations = [migrations.RunSQL({!r})]
"""


@pytest.fixture
def path(tmp_path):
    return tmp_path / "workstation.backup"


def everything():
    """As the models read it, which a backup does not use."""
    models = set(apps.get_app_config("workstation").get_models()) - {OneTimeLink}
    return {m: sorted(m.objects.values(), key=lambda row: row[m._meta.pk.attname]) for m in models}


def empty_out():
    with connection.constraint_checks_disabled():
        for table in schema.own_tables():
            schema.run(f"DELETE FROM {table}")


def test_everything_crosses_to_the_other_kind_of_database(database, study, signed_in, blank, path):
    user = signed_in(name="𠀀 O'Test \\ %s \u2028").user
    audit.record(user, "viewed", study)
    links.issue(user)
    files.put(study, "large", random.Random(0).randbytes(2**21 + 1))
    study.confidence = 0.1 + 0.2
    study.save()
    before = everything()
    backup.back_up(path)

    blank("sqlite" if database else "mariadb")
    backup.restore(path)
    assert everything() == before
    assert not Session.objects.exists() and not OneTimeLink.objects.exists()
    assert User.objects.create(username="next").id > user.id
    with pytest.raises(UsageError, match="already has"):
        backup.restore(path)


def test_a_backup_is_of_one_moment_and_blocks_no_writer(clinician, path, monkeypatch):
    def write_meanwhile():
        audit.record(User.objects.create(username="late"), "signed in")
        connection.close()

    def write(*arguments, original=archive.write):
        with ThreadPoolExecutor() as pool:
            pool.submit(write_meanwhile).result()
        original(*arguments)

    monkeypatch.setattr(archive, "write", write)
    counts = backup.back_up(path)
    assert (counts["workstation_user"], counts["workstation_auditevent"]) == (1, 0)
    assert (User.objects.count(), AuditEvent.objects.count()) == (2, 1)


def test_a_damaged_backup_restores_nothing(clinician, patient, path):
    audit.record(clinician.user, "viewed", patient)
    backup.back_up(path)
    good, chance = path.read_bytes(), random.Random(0)
    text = gzip.decompress(good)
    empty_out()
    places = [chance.randrange(10, len(good)) for _ in range(4)] + [len(good) - 5]
    cut = [good[:place] for place in (0, *places)]
    flipped = [good[:p] + bytes([good[p] ^ 0x55]) + good[p + 1 :] for p in places]
    edited = [text.replace(b"SYN-1", b"SYN-2"), text[: text.rindex(b"{")], text + text, b"[]\n"]
    for content in [*cut, *flipped, *map(gzip.compress, edited), text]:
        path.write_bytes(content)
        with pytest.raises(InputError, match="damaged"):
            backup.restore(path)
        assert schema.is_empty() and not AuditEvent.objects.exists()

    for old, new in {b'version": 1': b'version": 2', b'ions": [': b'ions": ["9", '}.items():
        path.write_bytes(gzip.compress(text.replace(old, new, 1).replace(b", ]", b"]", 1)))
        with pytest.raises(LaterFormatError):
            backup.restore(path)
    path.write_bytes(good)
    assert backup.restore(path)["workstation_patient"] == 1


def test_a_backup_replaces_only_a_backup_and_never_by_nothing(clinician, path):
    path.write_text("notes")
    with pytest.raises(UsageError, match="not a backup"):
        backup.back_up(path)
    path.unlink()
    assert backup.back_up(path) == backup.back_up(path)
    empty_out()
    with pytest.raises(UsageError, match="nothing to back up"):
        backup.back_up(path)


def test_a_full_disk_is_told_with_the_file_and_spares_the_last_backup(clinician, path, monkeypatch):
    def fail(_):
        raise OSError(28, "No space left on device")

    backup.back_up(path)
    good = path.read_bytes()
    monkeypatch.setattr(archive.os, "fsync", fail)
    with pytest.raises(GenunetError, match=f"{path.name}: No space left"):
        backup.back_up(path)
    assert path.read_bytes() == good


def test_a_later_release_restores_an_earlier_ones_backup(blank, path, tmp_path, monkeypatch):
    def release(name, *statements):
        (package := tmp_path / name).mkdir()
        (package / "__init__.py").touch()
        for number, statement in enumerate(statements, 1):
            earlier = [("workstation", f"000{number - 1}")] if number > 1 else []
            (package / f"000{number}.py").write_text(MIGRATION.format(earlier, statement))
        return override_settings(
            MIGRATION_MODULES={"workstation": name}, INSTALLED_APPS=["genunet.workstation"]
        )

    first = "CREATE TABLE workstation_user (old integer)"
    second = "ALTER TABLE workstation_user RENAME COLUMN old TO new"
    earlier, later = release("earlier", first), release("later", first, second)
    monkeypatch.syspath_prepend(tmp_path)
    blank("sqlite")
    with earlier:
        schema.migrate()
        schema.run("INSERT INTO workstation_user VALUES (7)")
    with later:
        backup.back_up(path)  # of tables that this release has not upgraded yet
        blank("sqlite")
        backup.restore(path)
        assert schema.run("SELECT new FROM workstation_user") == [(7,)]
