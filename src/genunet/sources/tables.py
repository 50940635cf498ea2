"""Reading a CSV table as people and spreadsheets save it."""

import csv
import io
import re
from collections import Counter
from dataclasses import dataclass
from pathlib import Path
from typing import TypeAlias

from genunet.errors import LaterFormatError, UsageError, cause_of
from genunet.files import FORMULA_STARTS

MAX_BYTES = 2**26
DELIMITERS = ",;\t|"

Rows: TypeAlias = list[tuple[int, list[str]]]  # each with its line number


@dataclass(frozen=True)
class Table:
    path: Path
    columns: list[str]  # in lower case
    key: str  # the column by which the header was found
    rows: list[tuple[int, dict[str, str]]]  # each with its line number; none is empty

    def check_version(self, column: str, newest: int) -> None:
        """Each row carries the version, so that sorting the table cannot lose it."""
        for line, row in self.rows:
            if not (found := re.fullmatch(r"(\d{1,6})([.,]0*)?", row.get(column) or "1")):
                raise UsageError(f"{self.path}, line {line}: {column} must be {newest}, or empty")
            if int(found[1]) > newest:
                raise LaterFormatError.of(self.path)


def read_table(path: Path, keys: list[str], wanted: str) -> Table:
    """The header is the first row that has a column like one of `keys`, the likeliest first."""
    try:
        found = _find_header(_text(path), keys)
    except csv.Error as error:
        raise UsageError(f"{path} is not a CSV table ({error}); check its quotes") from error
    if not found:
        raise UsageError(f"{path} has no header with {wanted}")
    header, key, below = found
    columns = [name for name in header if name]
    if len(set(columns)) < len(columns):
        repeated = max(columns, key=Counter(columns).__getitem__)
        raise UsageError(f"{path} has two columns named '{repeated}'; rename one")
    rows = []
    for line, untidy in below:
        # Such a quote swallows the rows below it, and with them the rest of its own row.
        if untidy and "\n" in untidy[-1] and len(untidy) < len(header):
            raise UsageError(f"{path}, line {line}: a quote is not closed")
        cells = [_unguarded(cell.strip()) for cell in untidy]
        if any(cells[len(header) :]):
            raise UsageError(
                f"{path}, line {line}: there are more cells than the header's {len(header)}; "
                "put quotes around a cell that holds the separator"
            )
        if any(cells):
            row = dict(zip(header, cells, strict=False))
            rows.append((line, {column: row.get(column, "") for column in columns}))
    return Table(path, columns, key, rows)


def _unguarded(cell: str) -> str:
    """Without the mark that `write_csv` puts before what would run as a formula."""
    return cell[1:] if cell[:1] == "'" and cell[1:].startswith(FORMULA_STARTS) else cell


def tidy(cell: str) -> str:
    return " ".join(cell.split())


def _text(path: Path) -> str:
    try:
        if path.stat().st_size > MAX_BYTES:
            raise UsageError(f"{path} is larger than the limit of {MAX_BYTES >> 20} MB")
        return path.read_text("utf-8-sig")
    except OSError as error:
        raise UsageError(cause_of(error)) from error
    except UnicodeDecodeError as error:
        raise UsageError(f"{path} is not UTF-8 text; save it as 'CSV UTF-8'") from error


def _find_header(text: str, keys: list[str]) -> tuple[list[str], str, Rows] | None:
    """The header, its key column, and the rows below it."""
    readings = [_rows(text, delimiter) for delimiter in DELIMITERS]
    for pattern in map(re.compile, keys):
        for rows in readings:
            for start, (_, cells) in enumerate(rows):
                names = [tidy(cell).casefold() for cell in cells]
                fits = [name for name in names if pattern.fullmatch(name)]
                if fits and sum(map(bool, names)) > 1:
                    return names, fits[0], rows[start + 1 :]
    return None


def _rows(text: str, delimiter: str) -> Rows:
    reader = csv.reader(io.StringIO(text), delimiter=delimiter, skipinitialspace=True)
    rows, line = [], 1
    for cells in reader:
        rows.append((line, cells))
        line = reader.line_num + 1
    return rows
