"""An evaluation as files."""

from collections.abc import Iterator, Mapping
from dataclasses import asdict, fields
from pathlib import Path
from typing import Any

from genunet import __version__
from genunet.errors import UsageError
from genunet.evaluation.cases import Case
from genunet.evaluation.paper_scores import PaperScores
from genunet.evaluation.plot import draw_scores
from genunet.evaluation.report import Evaluation
from genunet.evaluation.scores import RegionScores
from genunet.evaluation.summary import Estimate, Summary
from genunet.files import (
    keep_aside,
    make_output_folder,
    read_versioned,
    replacing,
    write_csv,
    write_json,
)
from genunet.imaging.labels import Region

FORMAT = "genunet-evaluation"
FORMAT_VERSION = 1
DECIMALS = 6  # in the CSV files; the JSON is not rounded
SUMMARY_COLUMNS = (
    *("column", "group", "cases", "region", "score"),
    *("mean", "mean_low", "mean_high", "median", "median_low", "median_high", "count"),
)


def save(evaluation: Evaluation, folder: Path) -> None:
    make_output_folder(folder)
    if not _is_ours(folder / "evaluation.json"):
        for name in ("scores.csv", "summary.csv", "evaluation.json", "scores.png"):
            if (folder / name).is_file():
                keep_aside(folder / name)
    case_rows = map(_case_row, evaluation.cases)
    write_csv(folder / "scores.csv", _case_columns(evaluation), map(_rounded, case_rows))
    write_csv(folder / "summary.csv", SUMMARY_COLUMNS, map(_rounded, _summary_rows(evaluation)))
    write_json(folder / "evaluation.json", _document(evaluation))
    with replacing(folder / "scores.png") as partial:
        draw_scores(evaluation, partial)


def _is_ours(path: Path) -> bool:
    try:
        return bool(read_versioned(path, FORMAT, FORMAT_VERSION))
    except UsageError:
        return False


def _document(evaluation: Evaluation) -> dict[str, Any]:
    return {
        "format": FORMAT,
        "format_version": FORMAT_VERSION,
        "genunet_version": __version__,
        "conventions": evaluation.conventions,
        **asdict(evaluation, dict_factory=lambda items: {k: _plain(v) for k, v in items}),
    }


def _plain(value: Any) -> Any:
    if isinstance(value, list):
        return [_plain(item) for item in value]
    return str(value) if isinstance(value, Path) else value


def _case_columns(evaluation: Evaluation) -> list[str]:
    return [
        "case",
        "status",
        *(f"group_{column}" for column in evaluation.groups),
        *(f"{region}_{field.name}" for field in fields(RegionScores) for region in Region),
        *(f"paper_{field.name}" for field in fields(PaperScores)),
        "model",
        "runtime",
        "note",
    ]


def _case_row(case: Case) -> dict[str, Any]:
    parts: dict[str, Mapping[str, Any]] = {"group": case.groups}
    if case.scores:
        parts |= {region.value: asdict(scores) for region, scores in case.scores.regions.items()}
        parts["paper"] = asdict(case.scores.paper)
    cells = {f"{part}_{key}": cell for part, row in parts.items() for key, cell in row.items()}
    return {
        "case": case.name,
        "status": case.status,
        "model": case.model,
        "runtime": case.runtime,
        "note": case.note,
    } | cells


def _summary_rows(evaluation: Evaluation) -> Iterator[dict[str, Any]]:
    for column, groups in [("all", {"all": evaluation.summary}), *evaluation.groups.items()]:
        for group, summary in groups.items():
            for row in _score_rows(summary):
                yield {"column": column, "group": group, "cases": summary.cases, **row}


def _score_rows(summary: Summary) -> Iterator[dict[str, Any]]:
    for region in Region:
        for score, estimate in summary.regions[region].items():
            yield {"region": region, "score": score, **_estimate_cells(estimate)}
        for score, count in summary.counts[region].items():
            yield {"region": region, "score": score, "count": count}
    for score, estimate in summary.paper.items():
        yield {"score": f"paper_{score}", **_estimate_cells(estimate)}


def _estimate_cells(estimate: Estimate) -> dict[str, float | None]:
    cells: dict[str, float | None] = {"mean": estimate.mean, "median": estimate.median}
    cells["mean_low"], cells["mean_high"] = estimate.mean_interval or (None, None)
    cells["median_low"], cells["median_high"] = estimate.median_interval or (None, None)
    return cells


def _rounded(row: dict[str, Any]) -> dict[str, Any]:
    return {key: round(c, DECIMALS) if isinstance(c, float) else c for key, c in row.items()}
