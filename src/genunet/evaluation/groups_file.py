"""Reading the table that puts cases into groups, as spreadsheets save it."""

import csv
import io
import re
from dataclasses import dataclass
from pathlib import Path
from typing import TypeAlias

from genunet.errors import UsageError, cause_of

MAX_BYTES = 2**24
DELIMITERS = ",;\t|"
CASE_COLUMNS = ("case", "exam", "subject", "patient", "id", "name")  # the likeliest first

Rows: TypeAlias = list[tuple[int, list[str]]]  # each with its line number


@dataclass(frozen=True)
class GroupTable:
    columns: list[str]  # in lower case
    cases: dict[str, dict[str, str]]  # by the case's name in lower case, then by column


def read_groups(path: Path) -> GroupTable:
    try:
        header, case_column, rows = _find_header(_text(path), path)
    except csv.Error as error:
        raise UsageError(f"{path} is not a CSV table ({error}); check its quotes") from error
    columns = [name for i, name in enumerate(header) if name and i != case_column]
    if repeated := [name for name in columns if header.count(name) > 1]:
        raise UsageError(f"{path} has two columns named '{repeated[0]}'; rename one")
    cases: dict[str, dict[str, str]] = {}
    spellings: dict[tuple[str, str], str] = {}  # "hgg" joins an earlier "HGG"
    for line, untidy in rows:
        # Such a quote swallows the rows below it, and with them the rest of its own row.
        if untidy and "\n" in untidy[-1] and len(untidy) < len(header):
            raise UsageError(f"{path}, line {line}: a quote is not closed")
        cells = [tidy(cell) for cell in untidy]
        if any(cells[len(header) :]):
            raise UsageError(
                f"{path}, line {line}: there are more cells than the header's {len(header)}; "
                "put quotes around a cell that holds the separator"
            )
        cells += [""] * (len(header) - len(cells))
        groups = {
            column: spellings.setdefault((column, cell.casefold()), cell)
            for column, cell in zip(header, cells, strict=False)
            if column in columns
        }
        case = cells[case_column]
        if case and cases.setdefault(case.casefold(), groups) != groups:
            raise UsageError(f"{path}, line {line}: {case} is listed again with other groups")
    return GroupTable(columns, cases)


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


def _find_header(text: str, path: Path) -> tuple[list[str], int, Rows]:
    """The header, the index of its case column, and the rows below it."""
    readings = [_rows(text, delimiter) for delimiter in DELIMITERS]
    for word in CASE_COLUMNS:
        pattern = re.compile(rf"{word}(?:[ _-]?(?:id|name))?")
        for rows in readings:
            for start, (_, cells) in enumerate(rows):
                names = [tidy(cell).casefold() for cell in cells]
                fits = [i for i, name in enumerate(names) if pattern.fullmatch(name)]
                if fits and sum(map(bool, names)) > 1:
                    return names, fits[0], rows[start + 1 :]
    raise UsageError(
        f"{path} has no header with a 'case' column and one more, such as 'case,grade'"
    )


def _rows(text: str, delimiter: str) -> Rows:
    reader = csv.reader(io.StringIO(text), delimiter=delimiter, skipinitialspace=True)
    rows, line = [], 1
    for cells in reader:
        rows.append((line, cells))
        line = reader.line_num + 1
    return rows
