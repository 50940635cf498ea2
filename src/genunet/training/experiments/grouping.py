"""Each case's grade and collection: from the user's table, and else from BraTS's names."""

from collections.abc import Callable, Mapping
from pathlib import Path
from typing import TypeAlias

from genunet.errors import UsageError
from genunet.evaluation.groups import UNKNOWN, listed_groups, shown_groups
from genunet.evaluation.mask_files import MaskFile
from genunet.evaluation.pairing import Pair, some_of
from genunet.sources.exam_files import ExamFiles

Groups: TypeAlias = Mapping[str, Mapping[str, str]]  # by case, then by column

COLUMNS = ("grade", "collection")


def named_groups(exams: list[ExamFiles]) -> Groups:
    return {
        e.name: shown_groups(Pair(e.name, None, MaskFile(e.labels[0], e.folder))) for e in exams
    }


def overlaid(named: Groups, table: Path, report: Callable[[str], None]) -> Groups:
    pairs = [Pair(name, None, MaskFile(Path(name), Path(name))) for name in named]
    columns, listed = listed_groups(pairs, table)
    if not {*columns} & {*COLUMNS}:
        raise UsageError(f"{table} needs a column 'grade' or 'collection'")
    if unlisted := some_of([name for name in named if name not in listed]):
        report(f"{table.name} does not list {unlisted}; they are grouped by their names.")
    spellings: dict[str, str] = {}  # the table's "hgg" joins the folders' "HGG"

    def group(name: str, column: str) -> str:
        text = listed.get(name, {}).get(column) or named[name].get(column, UNKNOWN)
        return spellings.setdefault(text.casefold(), text)

    return {name: {column: group(name, column) for column in COLUMNS} for name in named}
