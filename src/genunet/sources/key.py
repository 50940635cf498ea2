"""The private key file: the one place that ties pseudonyms to patients and their files."""

import tempfile
from collections import defaultdict
from collections.abc import Iterable
from pathlib import Path

from genunet.errors import LaterFormatError, UsageError
from genunet.files import keep_aside, make_output_folder, write_csv
from genunet.sources.exam_files import ExamFiles
from genunet.sources.tables import read_table

KEY_FILE = "private-key.csv"
VERSION = 1
COLUMNS = [
    "exam",
    "patient_name",
    "patient_id",
    "birth_date",
    "study_date",
    "source",
    "key_version",
]

Row = dict[str, str]


def write_key(out: Path, exams: Iterable[ExamFiles]) -> Path | None:
    """Add the exams that have pseudonyms to the key in `out`. Gives its path if there are any."""
    rows = [row for exam in exams for row in _rows(exam)]
    if not rows:
        return None
    make_output_folder(out)
    path = out / KEY_FILE
    earlier = _earlier_rows(path)
    # Keyed without the user's own columns, which are kept.
    merged = {tuple(row.get(column) for column in COLUMNS): row for row in (*rows, *earlier)}
    columns = list(dict.fromkeys([*COLUMNS, *(earlier[0] if earlier else ())]))
    by_visit = sorted(merged.values(), key=lambda r: [r.get(c, "") for c in COLUMNS[1:6]])
    with tempfile.TemporaryDirectory(prefix=".partial-", dir=out) as private:
        draft = Path(private, KEY_FILE)
        write_csv(draft, columns, by_visit)
        draft.chmod(0o600)
        draft.replace(path)
    return path


def sources_in_key(folder: Path) -> dict[str, list[Path]]:
    """Where each exam's files lie."""
    sources = defaultdict(list)
    for row in _read(folder / KEY_FILE):
        if row.get("source"):
            sources[row["exam"]].append(folder / row["source"])
    return sources


def _rows(exam: ExamFiles) -> list[Row]:
    if (who := exam.identity) is None:
        return []
    facts = [exam.name, who.patient_name, who.patient_id, who.birth_date, who.study_date]
    return [dict(zip(COLUMNS, [*facts, str(s), str(VERSION)], strict=True)) for s in who.sources]


def _read(path: Path) -> list[Row]:
    table = read_table(path, ["exam"], "an 'exam' column")
    table.check_version("key_version", VERSION)
    return [row for _, row in table.rows]


def _earlier_rows(path: Path) -> list[Row]:
    try:
        return _read(path) if path.exists() else []
    except LaterFormatError:
        raise
    except UsageError:  # it may be all that names the patients of earlier results
        keep_aside(path).chmod(0o600)
        return []
