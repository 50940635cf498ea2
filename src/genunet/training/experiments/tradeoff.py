"""Accuracy against time: of one pass, and of training."""

from itertools import cycle
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from genunet.imaging.labels import Region
from genunet.training.checkpoint import read_checkpoint
from genunet.training.experiments.lines import Line
from genunet.training.experiments.plan import OWN_FORM
from genunet.training.experiments.records import by_region
from genunet.training.run_folder import RunFolder

MARKERS = "os^vDPX<>*"  # so that color is not all that tells the rows apart


def draw_tradeoff(title: str, lines: list[Line], records: list[dict[str, Any]]) -> Figure:
    figure = Figure(figsize=(11, 4.4), layout="constrained")
    inference, training = figure.subplots(1, 2, sharey=True)
    timed = all(record["ms"] for record in records)
    for index, (line, record, marker) in enumerate(zip(lines, records, cycle(MARKERS))):
        style = {"color": f"C{index}", "marker": marker}
        cost = record["ms"] if timed else record["parameters"] / 1e6
        dice = np.mean([record[key] for key in by_region("dice")])
        inference.plot(cost, dice, ls="", ms=8, alpha=0.85, label=line.name, **style)
        if record["training_seconds"] and line.trials[0].form == OWN_FORM:
            _learning_curve(training, line, record["training_seconds"], style)
    _frame(inference, "Test cases", "One pass (ms)" if timed else "Parameters (millions)")
    _frame(training, "Held-out training cases", "Training (s of the CPU or GPU, evenly by step)")
    inference.set_ylabel("Dice, mean of WT, TC and ET")
    figure.suptitle(title, x=0.01, ha="left", fontweight="bold")
    figure.legend(loc="outside right center", frameon=False, fontsize=9)
    return figure


def _learning_curve(axes: Axes, line: Line, seconds: float, style: dict[str, Any]) -> None:
    curves = []
    for trial in line.trials:
        position = read_checkpoint(RunFolder(trial.run.folder).checkpoint)[1]
        keys = [f"dice_{region}" for region in Region]
        curves.append(
            [
                (row["step"] / position.step * seconds, np.mean([row[key] for key in keys]))
                for row in position.history
                if keys[0] in row
            ]
        )
    if all(curves):
        axes.plot(*np.mean(curves, axis=0).T, ms=5, lw=1.2, **style)


def _frame(axes: Axes, title: str, cost: str) -> None:
    axes.set_title(title, loc="left", fontsize=10)
    axes.set_xlabel(cost)
    axes.set_xlim(0, 1.05 * axes.get_xlim()[1])
    axes.grid(color="#e4e4e4")
    axes.spines[["top", "right"]].set_visible(False)
