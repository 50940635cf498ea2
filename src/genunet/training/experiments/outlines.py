"""Every row's outlines side by side, on the same slices, like the paper's Figures 7 to 15."""

import textwrap

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.lines import Line2D

from genunet.imaging.labels import Labels, Region, Tissue
from genunet.results.preview import COLORS, REGION_NAMES
from genunet.training.cases import Case
from genunet.training.experiments.lines import Line
from genunet.training.experiments.references import Reference
from genunet.training.experiments.scoring import read_scores

CASES = 6
PANEL_INCHES = 1.7
REGION_COLORS = {
    region: tuple(part / 255 for part in COLORS[tissue])
    for region, tissue in zip(Region, (Tissue.EDEMA, Tissue.CORE, Tissue.ENHANCING), strict=True)
}


def draw_outlines(lines: list[Line]) -> Figure:
    """The lines share their cases. The first seed is shown."""
    cases = _shown_cases(lines[0])
    size = PANEL_INCHES * (len(lines) + 1) + 0.3, PANEL_INCHES * 1.2 * len(cases) + 0.9
    figure = Figure(figsize=size, layout="constrained")
    grid = figure.subplots(len(cases), len(lines) + 1, squeeze=False)
    for case, (first, *others) in zip(cases, grid, strict=True):
        reference = Reference.of(case)
        _panel(first, reference, reference.cut(reference.labels.voxels), "")
        first.set_ylabel(case.name[-28:], fontsize=7, parse_math=False)
        for line, axes in zip(lines, others, strict=True):
            dice = line.scores[0][case.name]["dice_wt"]
            _panel(axes, reference, _slice(line, case), f"{dice:.2f}")
    for axes, title in zip(grid[0], ["Reference", *(line.name for line in lines)], strict=True):
        axes.set_title(textwrap.fill(title, 20), fontsize=9, parse_math=False)
    keys = [Line2D([], [], c=REGION_COLORS[r], label=REGION_NAMES[r]) for r in Region]
    figure.legend(
        handles=keys,
        loc="outside lower center",
        ncols=len(keys),
        frameon=False,
        fontsize=8,
        title="FLAIR, axial. Numbers: whole-tumor Dice of the whole case",
        title_fontsize=8,
    )
    return figure


def _shown_cases(line: Line) -> list[Case]:
    """From the smallest tumor to the largest, whatever the scores."""
    by_name = {case.name: case for trial in line.trials for case in trial.run.split.testing}
    names = sorted(line.cases, key=lambda name: line.scores[0][name]["reference_ml_wt"])
    places = np.unique(np.linspace(0, len(names) - 1, CASES).round().astype(int))
    return [by_name[names[place]] for place in places]


def _slice(line: Line, case: Case) -> Labels:
    trial = next(trial for trial in line.trials if case in trial.run.split.testing)
    with np.load(trial.slices) as slices:
        return slices[f"arr_{list(read_scores(trial)['cases']).index(case.name)}"]


def _panel(axes: Axes, reference: Reference, labels: Labels, note: str) -> None:
    flair, (across, down, _) = reference.flair, reference.labels.grid.spacing
    axes.imshow(flair, "gray", vmax=np.quantile(flair, 0.999), aspect=down / across)
    for region, color in REGION_COLORS.items():
        if (mask := region.mask(labels)).any():
            axes.contour(mask, [0.5], colors=[color], linewidths=0.8)
    rows, columns = np.nonzero(flair != flair[0, 0])
    if len(rows):
        axes.set(xlim=(columns.min() - 3, columns.max() + 3), ylim=(rows.max() + 3, rows.min() - 3))
    axes.text(0.02, 0.02, note, color="white", fontsize=8, transform=axes.transAxes)
    axes.set(xticks=[], yticks=[], facecolor="black")
