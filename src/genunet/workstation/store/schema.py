"""Making and upgrading the tables, in a database that is ours and no one else's."""

from collections.abc import Collection, Iterator
from contextlib import contextmanager
from typing import Any

from django.apps import apps
from django.core.management import call_command
from django.db import connection
from django.db.migrations.executor import MigrationExecutor
from django.db.migrations.loader import MigrationLoader

from genunet.errors import LaterFormatError, UsageError

APP = "workstation"
MARK = "genunet"  # an empty table, made before any other
LOCK = "CONCAT('genunet-', LEFT(SHA2(DATABASE(), 256), 32))"


def migrate() -> None:
    with exclusively():
        upgrade()


@contextmanager
def exclusively() -> Iterator[None]:
    """Make other workstations wait. SQLite has only one, which holds its folder's lock."""
    if connection.vendor == "sqlite":
        yield
        return
    while not run(f"SELECT GET_LOCK({LOCK}, 10)")[0][0]:
        pass
    try:
        yield
    finally:
        run(f"SELECT RELEASE_LOCK({LOCK})")


def upgrade() -> None:
    check_ours()
    executor = MigrationExecutor(connection)
    if not executor.migration_plan(executor.loader.graph.leaf_nodes()):
        return
    if is_empty():
        _start_over()  # MySQL cannot roll back a first start that was killed midway
    call_command("migrate", verbosity=0)


def rebuild(migrations: Collection[str]) -> None:
    """Give an empty workstation the tables of the release that had these migrations."""
    if sorted(migrations) != applied_migrations():
        _start_over()
        call_command("migrate", APP, max(migrations), verbosity=0)


def check_ours() -> None:
    tables = connection.introspection.table_names(include_views=True)
    if tables and MARK not in tables:
        raise UsageError(
            "this database holds another program's tables; give genunet an empty one of its own"
        )
    if not set(applied_migrations()) <= known_migrations():
        raise LaterFormatError("a later genunet has upgraded this database; upgrade to use it")


def applied_migrations() -> list[str]:
    applied = MigrationExecutor(connection).recorder.applied_migrations()
    return sorted(name for app, name in applied if app == APP)


def known_migrations() -> set[str]:
    return {name for app, name in MigrationLoader(None).graph.nodes if app == APP}


def own_tables() -> list[str]:
    return [name for name in connection.introspection.table_names() if name.startswith(f"{APP}_")]


def is_empty() -> bool:
    """Whatever is worth keeping belongs to a user or to a patient."""
    roots = {f"{APP}_user", f"{APP}_patient"}.intersection(own_tables())
    return not any(run(f"SELECT 1 FROM {table} LIMIT 1") for table in roots)


def run(statement: str) -> list[tuple[Any, ...]]:
    with connection.cursor() as cursor:
        cursor.execute(statement)
        return list(cursor.fetchall())


def _start_over() -> None:
    if connection.vendor == "mysql":  # any script, compared and sorted as SQLite does
        run("ALTER DATABASE CHARACTER SET utf8mb4 COLLATE utf8mb4_bin")
    run(f"CREATE TABLE IF NOT EXISTS {MARK} (id integer PRIMARY KEY)")
    tables = [model._meta.db_table for model in apps.get_models(include_auto_created=True)]
    with connection.constraint_checks_disabled():
        # The record of migrations goes first, so that a kill here too leads back here.
        for table in dict.fromkeys(["django_migrations", *tables, *own_tables()]):
            run(f"DROP TABLE IF EXISTS {connection.ops.quote_name(table)}")
