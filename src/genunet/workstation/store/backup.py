"""Copying a whole workstation to a file and back.

It works on tables rather than models, so that it serves the tables of every release.
"""

from collections import Counter
from collections.abc import Generator, Iterator
from contextlib import closing, contextmanager
from pathlib import Path
from typing import Any

from django.db import DataError, IntegrityError, connection, transaction
from django.utils import timezone
from pymysql.cursors import SSCursor

from genunet import __version__
from genunet.errors import InputError, LaterFormatError, UsageError
from genunet.files import make_output_folder
from genunet.workstation.store import archive, schema

PASSING = {"workstation_onetimelink", "workstation_wrongpassword"}  # as are Django's sessions
BATCH_BYTES = 2**20


def back_up(path: Path) -> Counter[str]:
    """Write the database as it is at one moment, while others go on. Gives each table's rows."""
    archive.check_replaceable(path)
    counts: Counter[str] = Counter()
    with _snapshot():
        schema.check_ours()
        if schema.is_empty():
            raise UsageError("there is nothing to back up: this workstation has no user or patient")
        make_output_folder(path.parent)
        header = {
            "genunet": __version__,
            "created": timezone.now().isoformat(),
            "migrations": schema.applied_migrations(),
        }
        with closing(_records(counts)) as records:
            archive.write(path, header, records)
    return counts


def restore(path: Path) -> Counter[str]:
    """Fill an empty workstation, wholly or not at all. Gives each table's rows."""
    with closing(archive.read(path)) as records, schema.exclusively():
        migrations = _migrations(path, next(records)[0])
        schema.check_ours()
        if not schema.is_empty():
            raise UsageError(
                "this workstation already has users or patients; restore into a new folder "
                "or an empty database"
            )
        schema.upgrade()
        schema.rebuild(migrations)
        try:
            with connection.constraint_checks_disabled(), transaction.atomic():
                counts = _load(path, records)
                connection.check_constraints(list(counts))
        except (DataError, IntegrityError):  # whose messages quote the row
            for _ in records:  # damage, if that is the cause, is told as such
                pass
            raise InputError(f"{path} holds a row that this database refuses") from None
        schema.upgrade()
    return counts


@contextmanager
def _snapshot() -> Iterator[None]:
    """Not Django's transaction, which would block SQLite's writers and see MySQL's."""
    if connection.vendor == "mysql":
        schema.run("SET TRANSACTION ISOLATION LEVEL REPEATABLE READ")
    schema.run("BEGIN")
    try:
        yield
    finally:
        connection.rollback()


def _columns() -> dict[str, list[Any]]:
    with connection.cursor() as cursor:
        describe = connection.introspection.get_table_description
        return {t: describe(cursor, t) for t in schema.own_tables() if t not in PASSING}


def _records(counts: Counter[str]) -> Generator[Any, None, None]:
    quote = connection.ops.quote_name
    for table, columns in _columns().items():
        yield {"table": table, "columns": [column.name for column in columns]}
        # MariaDB alone has a type for UUIDs. It reads them without dashes too.
        values = [
            f"REPLACE({quote(c.name)}, '-', '')" if _is_uuid(c) else quote(c.name) for c in columns
        ]
        unbuffered = [SSCursor] if connection.vendor == "mysql" else []
        with (
            connection.wrap_database_errors,
            closing(connection.connection.cursor(*unbuffered)) as rows,
        ):
            rows.execute(f"SELECT {', '.join(values)} FROM {quote(table)}")
            for row in rows:
                counts[table] += 1
                yield row


def _is_uuid(column: Any) -> bool:
    return getattr(column, "data_type", None) == "uuid"


def _migrations(path: Path, header: dict[str, Any]) -> list[str]:
    migrations, known = header.get("migrations"), schema.known_migrations()
    if not isinstance(migrations, list) or (known and not migrations):
        raise archive.damaged(path)
    if not set(map(str, migrations)) <= known:
        raise LaterFormatError.of(path)
    return migrations


def _load(path: Path, records: Iterator[tuple[Any, int]]) -> Counter[str]:
    counts: Counter[str] = Counter()
    awaited = {table: {c.name for c in columns} for table, columns in _columns().items()}
    quote = connection.ops.quote_name
    try:
        with connection.cursor() as cursor:
            for heading, rows in _batches(records):
                table, columns = heading["table"], heading["columns"]
                if table not in counts:
                    if set(columns) != awaited.pop(table):
                        raise archive.damaged(path)
                    cursor.execute(f"DELETE FROM {quote(table)}")
                names, gaps = ", ".join(map(quote, columns)), ", ".join(["%s"] * len(columns))
                cursor.executemany(f"INSERT INTO {quote(table)} ({names}) VALUES ({gaps})", rows)
                counts[table] += len(rows)
    except (KeyError, TypeError, ValueError, OverflowError):
        raise archive.damaged(path) from None
    if awaited:
        raise archive.damaged(path)
    return counts


def _batches(records: Iterator[tuple[Any, int]]) -> Iterator[tuple[Any, list[list[Any]]]]:
    """Each table's heading with its rows, at least once and in portions of bounded size."""
    rows: list[list[Any]] = []
    heading, total = None, 0
    for record, size in records:
        if isinstance(record, dict):
            if heading:
                yield heading, rows
            heading, rows, total = record, [], 0
            continue
        if not heading or len(record) != len(heading["columns"]):
            raise ValueError("a row that fits no table")
        rows.append([archive.stored_value(value) for value in record])
        if (total := total + size) > BATCH_BYTES:
            yield heading, rows
            rows, total = [], 0
    yield heading, rows
