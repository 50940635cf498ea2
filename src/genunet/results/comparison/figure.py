"""The volume chart, above one axial slice of every visit as it lies on the baseline."""

import io
import textwrap
from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np
from matplotlib.axes import Axes
from matplotlib.colors import ListedColormap
from matplotlib.dates import AutoDateLocator, ConciseDateFormatter, date2num
from matplotlib.figure import Figure
from matplotlib.lines import Line2D

from genunet.imaging.exam import Sequence
from genunet.imaging.labels import Tissue
from genunet.imaging.resampling import resample
from genunet.imaging.volume import Grid, Volume
from genunet.measurement.change.comparison import Comparison, Row
from genunet.measurement.change.visits import Visit
from genunet.results.comparison.sentences import standing
from genunet.results.comparison.views import chart_lines, main_place
from genunet.results.planes import AXIAL, slice_labels
from genunet.results.preview import COLORS

COLUMNS = 5
BRIGHTEST = 2.2  # in a scan whose background is 0 and whose usual tissue is 1
GROUND, INK, DIM = "#0e1116", "#d3dae3", "#8c98a7"
FILL = ListedColormap(
    [(*np.divide(COLORS.get(t, (0, 0, 0)), 255), 0.35 * (t in COLORS)) for t in Tissue]
)
FOOTER = "Hollow points: outline not confirmed. For research; not a medical device."


@dataclass(frozen=True, eq=False)
class Pictures:
    """One visit's, in its own world."""

    scans: Mapping[Sequence, Volume]  # canonical, on one grid of cubic voxels
    labels: Volume


def draw_comparison(comparison: Comparison, pictures: Mapping[Visit, Pictures]) -> bytes:
    """A PNG."""
    columns = min(len(comparison.rows), COLUMNS)
    rows = -(-len(comparison.rows) // columns)
    figure = Figure((12, 3.8 + 3.8 * rows), facecolor=GROUND, layout="constrained")
    cells = figure.add_gridspec(1 + rows, columns)
    _chart(figure.add_subplot(cells[0, :], facecolor=GROUND), comparison)
    grid = _slice_grid(comparison, pictures[comparison.baseline.visit])
    for index, row in enumerate(comparison.rows):
        axes = figure.add_subplot(cells[1 + index // columns, index % columns])
        axes.set_axis_off()
        axes.set_title(_title(comparison, row), color=INK, fontsize=10)
        _panel(axes, comparison, row, pictures[row.visit], grid)
    figure.supxlabel(FOOTER, color=DIM, fontsize=9)
    figure.savefig(png := io.BytesIO(), format="png", dpi=110, backend="agg")
    return png.getvalue()


def _chart(axes: Axes, comparison: Comparison) -> None:
    lines = [line for line in chart_lines(comparison) if line.runs]
    for line in lines:
        for run in line.runs:
            days, volumes = date2num([row.visit.day for row, _ in run]), [ml for _, ml in run]
            faces = [line.color if row.visit.confirmed else GROUND for row, _ in run]
            axes.plot(days, volumes, color=line.color)
            axes.scatter(days, volumes, 45, faces, edgecolors=line.color, zorder=3, clip_on=False)
    axes.axvline(date2num(comparison.baseline.visit.day), color=DIM, linestyle=":")
    handles = [Line2D([], [], color=line.color, label=line.name) for line in lines]
    handles.append(Line2D([], [], color=DIM, linestyle=":", label="Baseline"))
    axes.legend(handles=handles, loc=(0, 1.02), ncols=len(handles), frameon=False, labelcolor=INK)
    axes.xaxis.set_major_locator(locator := AutoDateLocator())
    axes.xaxis.set_major_formatter(ConciseDateFormatter(locator))
    axes.set_ylim(bottom=0)
    axes.set_ylabel("Volume (mL)", color=INK)
    axes.tick_params(colors=INK)
    axes.spines[["left", "bottom"]].set_color(DIM)
    axes.spines[["top", "right"]].set_visible(False)


def _slice_grid(comparison: Comparison, baseline: Pictures) -> Grid:
    grid, place = next(iter(baseline.scans.values())).grid, main_place(comparison)
    k = grid.shape[2] // 2 if place is None else round(grid.to_indices(place)[2])
    return grid.crop((slice(0, grid.shape[0]), slice(0, grid.shape[1]), slice(k, k + 1)))


def _title(comparison: Comparison, row: Row) -> str:
    return "\n".join([str(row.visit.day), *textwrap.wrap(standing(comparison, row), 32)])


def _panel(axes: Axes, comparison: Comparison, row: Row, pictures: Pictures, grid: Grid) -> None:
    def write(x: float, y: float, text: str) -> None:
        axes.text(x, y, text, color=INK, ha="center", fontsize=9, transform=axes.transAxes)

    if not row.placed:
        write(0.5, 0.5, "Does not register\nto the baseline")
        return
    sequence = comparison.disease.sequence_among(pictures.scans)
    scan, pose, corner = pictures.scans[sequence], row.placed.to_baseline, np.zeros(3, int)
    pixels = AXIAL.cut(resample(scan.moved(pose), grid).voxels, corner)
    axes.imshow(pixels, "gray", vmin=0, vmax=BRIGHTEST)
    labels = slice_labels(pictures.labels.moved(pose), grid, AXIAL, corner, 1)
    axes.imshow(labels, FILL, vmin=0, vmax=len(Tissue) - 1, interpolation="nearest")
    write(-0.04, 0.5, AXIAL.left_mark)
    write(1.04, 0.5, AXIAL.right_mark)
    write(0.12, 0.02, sequence.display)
