"""Clearing what was deleted out of SQLite's files. A MySQL server looks after its own.

SQLite overwrites a deleted row, but not the stale copies that balancing its trees left in other
pages. VACUUM would rewrite every image too, so only the tables that hold users' text are rebuilt.
"""

from django.db import connection, transaction

from genunet.workstation.models import MaskVersion, Patient, Report, Retraction, Study

WITH_TEXT = (Patient, Study, MaskVersion, Report, Retraction)


def erase_deleted() -> None:
    if connection.vendor != "sqlite":
        return
    with connection.cursor() as cursor:
        cursor.execute("PRAGMA temp_store=MEMORY")
        with connection.constraint_checks_disabled(), transaction.atomic():
            for table in (model._meta.db_table for model in WITH_TEXT):
                cursor.execute(f"CREATE TEMP TABLE kept AS SELECT * FROM {table}")
                cursor.execute(f"DELETE FROM {table}")
                cursor.execute(f"INSERT INTO {table} SELECT * FROM kept")
                cursor.execute("DROP TABLE kept")
        cursor.execute("PRAGMA wal_checkpoint(TRUNCATE)")
