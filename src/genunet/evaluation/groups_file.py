"""Reading the table that puts cases into groups."""

from dataclasses import dataclass
from pathlib import Path

from genunet.errors import UsageError
from genunet.sources.tables import read_table, tidy

CASE_COLUMNS = ("case", "exam", "subject", "patient", "id", "name")  # the likeliest first


@dataclass(frozen=True)
class GroupTable:
    columns: list[str]  # in lower case
    cases: dict[str, dict[str, str]]  # by the case's name in lower case, then by column


def read_groups(path: Path) -> GroupTable:
    keys = [rf"{word}(?:[ _-]?(?:id|name))?" for word in CASE_COLUMNS]
    table = read_table(path, keys, "a 'case' column and one more, such as 'case,grade'")
    columns = [name for name in table.columns if name != table.key]
    cases: dict[str, dict[str, str]] = {}
    spellings: dict[tuple[str, str], str] = {}  # "hgg" joins an earlier "HGG"
    for line, row in table.rows:
        cells = {column: tidy(cell) for column, cell in row.items()}
        groups = {c: spellings.setdefault((c, cells[c].casefold()), cells[c]) for c in columns}
        case = cells[table.key]
        if case and cases.setdefault(case.casefold(), groups) != groups:
            raise UsageError(f"{path}, line {line}: {case} is listed again with other groups")
    return GroupTable(columns, cases)
