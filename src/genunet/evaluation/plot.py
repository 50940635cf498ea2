"""An evaluation as a picture: every case as a dot, with the mean's interval and the median."""

import textwrap
import warnings
from collections.abc import Mapping
from pathlib import Path

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.font_manager import FontProperties
from matplotlib.lines import Line2D

from genunet.evaluation.conventions import HD95_OF_A_MISS_MM, REGION_SCORES
from genunet.evaluation.groups import MOST_GROUPS
from genunet.evaluation.report import Evaluation
from genunet.evaluation.scores import Outcome, RegionScores
from genunet.evaluation.summary import Estimate, Summary
from genunet.evaluation.text import printable
from genunet.imaging.labels import Region

OVERVIEW = (
    ("dice", "surface_dice", "lesion_dice"),
    ("hd95_mm", "sensitivity", "precision"),
)
MOST_GROUP_ROWS = 4
# Safe for color blindness.
COLORS = dict(zip(Region, ("#0072b2", "#009e73", "#d55e00"), strict=True))
INK = "#222222"


def draw_scores(evaluation: Evaluation, path: Path) -> None:
    columns = [c for c, groups in evaluation.groups.items() if len(groups) <= MOST_GROUPS]
    columns = columns[:MOST_GROUP_ROWS]
    rows = len(OVERVIEW) + len(columns)
    figure = Figure(figsize=(11, 2.7 * rows + 1.2), layout="constrained")
    cells = figure.add_gridspec(rows, len(OVERVIEW[0]), hspace=0.08)
    for row, keys in enumerate(OVERVIEW):
        for place, key in enumerate(keys):
            _overview(figure.add_subplot(cells[row, place]), evaluation, key)
    for row, column in enumerate(columns, len(OVERVIEW)):
        _by_group(figure.add_subplot(cells[row, :]), evaluation, column)
    _annotate(figure, evaluation)
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing")  # the tables hold such names in full
        figure.savefig(path, format="png", dpi=130, backend="agg")


def _overview(axes: Axes, evaluation: Evaluation, key: str) -> None:
    ticks = []
    for position, region in enumerate(Region):
        rows = [case.scores.regions[region] for case in evaluation.cases if case.scores]
        estimate = evaluation.summary.regions[region][key]
        _strip(axes, position, 1, rows, key, estimate, COLORS[region])
        mean = f"{estimate.mean:.1f}" if key.endswith("_mm") else f"{estimate.mean:.3f}"
        ticks.append(f"{region.short}\nmean {mean}")
    _frame(axes, REGION_SCORES[key], ticks, key)


def _by_group(axes: Axes, evaluation: Evaluation, column: str) -> None:
    groups: Mapping[str, Summary] = evaluation.groups[column]
    width = 0.8 / len(Region)
    for position, (group, summary) in enumerate(groups.items()):
        cases = [c.scores for c in evaluation.cases if c.scores and c.groups[column] == group]
        for offset, region in enumerate(Region, -1):
            rows = [scores.regions[region] for scores in cases]
            estimate = summary.regions[region]["dice"]
            _strip(axes, position + offset * width, width, rows, "dice", estimate, COLORS[region])
    letters = 110 // len(groups)
    ticks = [f"{_short(group, letters)}\nn = {summary.cases}" for group, summary in groups.items()]
    _frame(axes, f"Dice by {_short(column, 60)}", ticks, "dice")


def _strip(
    axes: Axes,
    center: float,
    width: float,
    rows: list[RegionScores],
    key: str,
    estimate: Estimate,
    color: str,
) -> None:
    values = np.array([getattr(row, key) for row in rows])
    missed = np.array([row.outcome is Outcome.MISS for row in rows])
    spread = np.arange(len(rows)) * 0.618 % 1  # even at any count, and the same in every panel
    xs = center + width * (0.4 * spread - 0.3)
    size = 22 if len(rows) < 100 else 8
    axes.scatter(xs[~missed], values[~missed], size, color, alpha=0.6, linewidths=0)
    axes.scatter(xs[missed], values[missed], size, color, marker="x", linewidths=1.2)
    axes.hlines(estimate.median, center - 0.33 * width, center + 0.13 * width, INK, linewidth=1.2)
    beside = center + 0.24 * width
    if estimate.mean_interval:
        axes.vlines(beside, *estimate.mean_interval, INK, linewidth=1.2)
    axes.plot(beside, estimate.mean, "D", color=INK, markersize=4)


def _frame(axes: Axes, title: str, ticks: list[str], key: str) -> None:
    axes.set_title(title, loc="left", fontsize=11, fontweight="bold", parse_math=False)
    axes.set_xticks(range(len(ticks)), ticks, parse_math=False)
    axes.set_xlim(-0.5, len(ticks) - 0.5)
    if key.endswith("_mm"):
        axes.set_yscale("symlog", linthresh=1, linscale=0.4)
        marks = [0, 1, 3, 10, 30, 100, round(HD95_OF_A_MISS_MM)]
        axes.set_yticks(marks, [str(mark) for mark in marks])
        axes.set_ylim(-0.3, max(500, 1.3 * axes.dataLim.ymax))
    else:
        axes.set_ylim(-0.04, 1.04)
    axes.tick_params(length=0, labelsize=9)
    axes.grid(axis="y", color="#e4e4e4")
    axes.set_axisbelow(True)
    axes.spines[:].set_visible(False)


def _annotate(figure: Figure, evaluation: Evaluation) -> None:
    keys = [
        *(Line2D([], [], c=COLORS[r], marker="o", ls="", label=r.short) for r in Region),
        Line2D([], [], c=INK, marker="x", ls="", label="missed"),
        Line2D([], [], c=INK, label="median"),
        Line2D([], [], c=INK, marker="D", ms=4, ls="", label="mean, with its 95% interval"),
    ]
    legend = figure.legend(
        handles=keys, loc="outside upper left", ncols=len(keys), frameon=False, fontsize=9
    )
    legend.set_title(evaluation.headline, prop=FontProperties(size=13, weight="bold"))
    legend.set_alignment("left")
    topics = ("empty masks", "no prediction", "surfaces", "lesions", "intervals")
    footer = textwrap.fill(" ".join(evaluation.conventions[topic] for topic in topics), 185)
    figure.supxlabel(footer, x=0.01, ha="left", fontsize=7.5, color="#555555")


def _short(text: str, letters: int) -> str:
    text = printable(text)
    return text if len(text) <= letters else text[: letters - 1] + "…"
