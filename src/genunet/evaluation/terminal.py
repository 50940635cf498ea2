"""An evaluation as tables for a terminal."""

from collections.abc import Iterator, Mapping

from rich import box
from rich.console import Console
from rich.table import Column, Table
from rich.text import Text

from genunet.evaluation.conventions import PAPER_SCORES, REGION_SCORES
from genunet.evaluation.report import Evaluation
from genunet.evaluation.summary import COUNTS, Estimate, Summary
from genunet.evaluation.text import printable
from genunet.imaging.labels import Region

REGIONS = [region.short for region in Region]


def show(evaluation: Evaluation, console: Console) -> None:
    """The long list comes first, so that the summary and the faults stay on the screen."""
    console.print(_cases(evaluation), "")
    for topic, convention in evaluation.conventions.items():
        console.print(Text(f"{topic.capitalize()}. {convention}", style="dim"))
    for column, groups in evaluation.groups.items():
        console.print(_groups(column, groups))
    console.print(_scores(evaluation), _counts(evaluation.summary), "")
    for remark in _remarks(evaluation):
        console.print(Text(printable(remark), style="yellow"), soft_wrap=True)


def _cases(evaluation: Evaluation) -> Table:
    keys = ("dice", "hd95_mm")
    headers = [f"{REGION_SCORES[key].split()[0]}\n{region}" for key in keys for region in REGIONS]
    table = _table("By case", "Case", *headers)
    for case in evaluation.cases:
        regions = list(case.scores.regions.values()) if case.scores else []
        cells = [_number(getattr(scores, key), key) for key in keys for scores in regions]
        table.add_row(Text(printable(case.name)), *(cells or ["-"] * len(headers)))
    return table


def _groups(column: str, groups: Mapping[str, Summary]) -> Table:
    headers = ("Cases", "Region", "Mean Dice", "95% interval", "Median\nHD95", "Missed")
    table = _table(f"By {column}", "Group", *headers)
    for group, summary in groups.items():
        lead = [Text(printable(group)), Text(str(summary.cases))]
        for region, scores in summary.regions.items():
            dice = _estimate(scores["dice"], "dice")[:2]
            hd95 = _number(scores["hd95_mm"].median, "hd95_mm")
            table.add_row(*lead, region.short, *dice, hd95, str(summary.counts[region]["misses"]))
            lead = [Text(), Text()]
    return table


def _scores(evaluation: Evaluation) -> Table:
    headers = ("", "Mean", "95% interval", "Median", "95% interval")
    table = _table(evaluation.headline, "Score", *headers)
    for key, title in REGION_SCORES.items():
        for row, (region, scores) in enumerate(evaluation.summary.regions.items()):
            table.add_row("" if row else title, region.short, *_estimate(scores[key], key))
    table.add_section()
    for key, title in PAPER_SCORES.items():
        table.add_row(f"Paper's {title}", "", *_estimate(evaluation.summary.paper[key], key, 4))
    return table


def _counts(summary: Summary) -> Table:
    table = _table("Counts", "", *REGIONS)
    for key, title in COUNTS.items():
        table.add_row(title, *(str(counts[key]) for counts in summary.counts.values()))
    return table


def _remarks(evaluation: Evaluation) -> Iterator[str]:
    yield from (f"{case.name}: {case.note}" for case in evaluation.cases if case.note)
    yield from (f"{path}: no reference, so not scored" for path in evaluation.without_reference)
    yield from evaluation.warnings


def _table(title: str, first: str, *headers: str) -> Table:
    return Table(
        Column(first, overflow="fold"),
        *(Column(header, justify="right", overflow="fold") for header in headers),
        title=Text(f"\n{printable(title)}", style="bold"),
        title_justify="left",
        box=box.SIMPLE_HEAD,
        show_edge=False,
        pad_edge=False,
        collapse_padding=True,
    )


def _estimate(estimate: Estimate, key: str, decimals: int = 3) -> list[str]:
    cells = []
    for center, interval in (
        (estimate.mean, estimate.mean_interval),
        (estimate.median, estimate.median_interval),
    ):
        ends = [_number(end, key, decimals) for end in interval or ()]
        cells += [_number(center, key, decimals), "-".join(ends) or "-"]
    return cells


def _number(value: float, key: str, decimals: int = 3) -> str:
    return f"{value:.{1 if key.endswith('_mm') else decimals}f}"
