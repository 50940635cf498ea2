"""`compare`, and what it gives."""

import datetime
from collections.abc import Iterable
from dataclasses import dataclass, field, replace
from functools import cache, partial
from pathlib import Path
from typing import Any

from genunet.errors import InputError, UsageError
from genunet.evaluation.mask_reader import MaskReader
from genunet.files import make_output_folder, read_versioned, replacing, write_csv, write_json
from genunet.measurement.change.comparison import Comparison, compare_visits
from genunet.measurement.change.survey import Disease
from genunet.measurement.change.visits import register_visit
from genunet.pipeline.blas import one_blas_thread
from genunet.pipeline.comparison.given import Given, VisitFiles, day_of, find_visits
from genunet.pipeline.comparison.outlines import Outlined, outline_visit
from genunet.pipeline.segmenter import Segmenter
from genunet.progress import Progress, no_progress
from genunet.results.comparison import records
from genunet.results.comparison.figure import draw_comparison

JSON, TABLE, FIGURE = "comparison.json", "comparison.csv", "comparison.png"


@dataclass(frozen=True, eq=False)
class FollowUp:
    comparison: Comparison = field(repr=False)
    figure_png: bytes = field(repr=False)
    file_warnings: list[str]  # they may name files, so they are not saved

    def summary(self) -> dict[str, Any]:
        return records.as_json(self.comparison)

    def save(self, folder: str | Path) -> None:
        """Write comparison.json, comparison.csv and comparison.png."""
        check_output(folder := Path(folder))
        rows = records.table_rows(self.comparison)
        write_csv(folder / TABLE, list(rows[0]), rows)
        with replacing(folder / FIGURE) as draft:
            draft.write_bytes(self.figure_png)
        write_json(folder / JSON, self.summary())


def check_output(folder: Path) -> None:
    """Refuse a folder that cannot be written, or whose comparison is not ours to replace."""
    make_output_folder(folder)
    if (folder / JSON).exists():
        read_versioned(folder / JSON, records.FORMAT, records.VERSION)


@one_blas_thread()
def compare(
    visits: Iterable[VisitFiles | str | Path] | str | Path,
    *,
    baseline: str | datetime.date | None = None,
    disease: str | None = None,
    labels: str | None = None,
    model: str | Path | None = None,
    device: str = "auto",
    precision: str = "auto",
    trust_names: bool = False,
    progress: Progress = no_progress,
) -> FollowUp:
    """Compare one patient's visits. Nothing is written until `FollowUp.save`."""
    kind = _disease_named(disease) if disease else None
    found = find_visits([visits] if isinstance(visits, str | Path) else visits)
    start = _baseline_among(found, baseline) if baseline else None
    masks = MaskReader([given.mask for given in found if given.mask], labels, predicted=False)
    segmenter = cache(
        partial(Segmenter, model, device=device, precision=precision, trust_names=trust_names)
    )
    outlined = []
    with progress("Reading visits", len(found)) as advance:
        for given in found:
            try:
                outlined.append(outline_visit(given, masks, segmenter, trust_names))
            except InputError as error:
                raise InputError(f"the visit of {given.day}: {error}") from error
            advance()
    return _compared(_with_repeats_noted(outlined, found), start, kind)


def _compared(outlined: list[Outlined], start: int | None, disease: Disease | None) -> FollowUp:
    heads = {each.visit: each.heads for each in outlined}
    register = partial(register_visit, head_of=lambda visit, sequence: heads[visit][sequence])
    baseline = None if start is None else outlined[start].visit
    comparison = compare_visits(heads, register, baseline, disease)
    figure = draw_comparison(comparison, {each.visit: each.pictures for each in outlined})
    warnings = [f"{each.visit.day}: {text}" for each in outlined for text in each.file_warnings]
    return FollowUp(comparison, figure, warnings)


def _with_repeats_noted(outlined: list[Outlined], found: list[Given]) -> list[Outlined]:
    first_days: dict[str, datetime.date] = {}
    noted = []
    for each, given in zip(outlined, found, strict=True):
        days = {
            first_days.setdefault(str(scan), given.day) for scan in given.files.hashes().values()
        }
        repeats = [f"it has a scan that the visit of {day} has too" for day in days - {given.day}]
        warnings = (*each.visit.warnings, *sorted(repeats))
        noted.append(replace(each, visit=replace(each.visit, warnings=warnings)))
    return noted


def _baseline_among(found: list[Given], baseline: str | datetime.date) -> int:
    days, day = [given.day for given in found], day_of(baseline)
    if day not in days:
        raise UsageError(f"no visit is dated {day}; choose among {', '.join(map(str, days))}")
    return days.index(day)


def _disease_named(name: str) -> Disease:
    letters = "".join(filter(str.isalpha, name.lower()))
    for disease in Disease:
        if letters == disease.replace("-", ""):
            return disease
    raise UsageError(f"there is no disease '{name}'; choose {' or '.join(Disease)}")
