from concurrent.futures import ThreadPoolExecutor

import pytest
from django.core.management import call_command
from django.db import connection
from django.db.migrations.recorder import MigrationRecorder

from genunet.errors import LaterFormatError, UsageError
from genunet.workstation.models import User
from genunet.workstation.store import schema

KINDS = ["sqlite", "mariadb"]


@pytest.mark.parametrize("kind", KINDS)
def test_a_first_start_that_was_cut_short_is_done_again(blank, kind):
    def die_at_the_users_table(execute, statement, *rest):
        result = execute(statement, *rest)
        if statement.startswith("CREATE TABLE") and "password" in statement:
            raise KeyboardInterrupt
        return result

    blank(kind)
    with pytest.raises(KeyboardInterrupt), connection.execute_wrapper(die_at_the_users_table):
        schema.migrate()
    schema.run("CREATE TABLE notes (id integer)")
    schema.migrate()
    User.objects.create(username="kept")
    schema.migrate()
    assert User.objects.count() == 1 and "notes" in connection.introspection.table_names()

    MigrationRecorder(connection).record_applied("workstation", "9999_of_a_later_release")
    with pytest.raises(LaterFormatError):
        schema.migrate()
    assert User.objects.count() == 1


def test_two_first_starts_at_once_on_a_latin1_database(blank, connect):
    def start(name):
        connect(url)
        schema.migrate()
        User.objects.create(username=name)
        connection.close()

    url = blank("mariadb")
    schema.run("ALTER DATABASE CHARACTER SET latin1")
    with ThreadPoolExecutor() as pool:
        list(pool.map(start, ["𠀀", "𠀁"]))
    assert sorted(User.objects.values_list("username", flat=True)) == ["𠀀", "𠀁"]


@pytest.mark.parametrize("kind", KINDS)
def test_another_programs_database_is_left_alone(blank, kind):
    blank(kind)
    schema.run("CREATE TABLE django_session (id integer)")
    with pytest.raises(UsageError, match="another program's"):
        schema.migrate()
    assert connection.introspection.table_names() == ["django_session"]


def test_the_migrations_give_the_models_tables(database):
    call_command("makemigrations", "--check", "--dry-run", verbosity=0)  # exits if they do not
    assert schema.applied_migrations() == sorted(schema.known_migrations()) != []
