"""Putting cases into groups: by the user's table, or by what BraTS paths and names show."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from genunet.errors import UsageError
from genunet.evaluation.groups_file import read_groups, tidy
from genunet.evaluation.pairing import Pair, some_of

UNKNOWN = "(unknown)"
MOST_GROUPS = 12  # a column with more, such as an age, splits the cases only on request

_COLLECTIONS = {
    r"brats(?:20)?(1[7-9]|2[01])_": r"BraTS20\1",
    r"brats-([a-z]{3})-\d": r"BraTS-\1",
    r"brats_(2013)_pat": r"BraTS\1",
    r"brats_(tcia)_pat": r"BraTS-\1",
}


@dataclass(frozen=True)
class Grouping:
    cases: dict[str, dict[str, str]]  # by case, then by each column that splits the summary
    columns: list[str]
    warnings: list[str]


def group_cases(pairs: list[Pair], table: Path | None, by: Sequence[str]) -> Grouping:
    warnings: list[str] = []
    if table is None:
        columns = ["grade", "collection"]
        known = {pair.name: shown_groups(pair) for pair in pairs}
    else:
        columns, known = listed_groups(pairs, table)
        if unlisted := some_of([pair.name for pair in pairs if pair.name not in known]):
            warnings.append(f"{table.name} does not list {unlisted}; their group is {UNKNOWN}")
    values = {
        column: {pair.name: known.get(pair.name, {}).get(column) or UNKNOWN for pair in pairs}
        for column in columns
    }
    chosen = list(dict.fromkeys(tidy(column).casefold() for column in by))
    if absent := [column for column in chosen if column not in columns]:
        where = f"{table} has" if table else "without --groups there are"
        raise UsageError(f"there is no column '{absent[0]}'; {where} {', '.join(columns)}")
    chosen = chosen or [c for c in columns if 1 < len(set(values[c].values())) <= MOST_GROUPS]
    cases = {pair.name: {column: values[column][pair.name] for column in chosen} for pair in pairs}
    return Grouping(cases, chosen, warnings)


def listed_groups(pairs: list[Pair], path: Path) -> tuple[list[str], dict[str, dict[str, str]]]:
    """The table's columns, and the groups of the cases that it lists."""
    table = read_groups(path)
    known = {
        pair.name: table.cases[listed[0]]
        for pair in pairs
        if (listed := [name for name in pair.known_as if name in table.cases])
    }
    if not known:
        raise UsageError(
            f"{path} lists none of the cases: it has {some_of(list(table.cases)) or 'no rows'}, "
            f"while the reference has {some_of([pair.name for pair in pairs])}"
        )
    return table.columns, known


def shown_groups(pair: Pair) -> dict[str, str]:
    groups = {}
    for folder in pair.reference.path.parent.parts:
        if folder.upper() in ("HGG", "LGG"):
            groups["grade"] = folder.upper()
    for pattern, collection in _COLLECTIONS.items():
        for name in (pair.reference.path.name, pair.reference.place.name):
            if found := re.match(pattern, name.upper(), re.IGNORECASE):
                groups["collection"] = found.expand(collection)
    return groups
