"""A run's history, as a table and as curves."""

import math
from pathlib import Path

from matplotlib.axes import Axes
from matplotlib.figure import Figure

from genunet.files import replacing, write_csv
from genunet.imaging.labels import Region
from genunet.training.checkpoint import Position

COLUMNS = 3
PANELS = {
    "Loss": ["loss"],
    "Held-out Dice": [f"dice_{region}" for region in Region],
    "Learning rate": ["learning_rate"],
    "Discriminator": ["discriminator_accuracy", "discriminator_error"],
    "KL divergence": ["kl"],
    "Variance of generated maps": ["sample_variance"],
    "Branch's mean fusion weight": ["fusion_weight"],
}


def write_history(position: Position, folder: Path) -> None:
    """A cell is empty where the run had no such figure."""
    known = ["step", "minutes", "form", *(name for names in PANELS.values() for name in names)]
    columns = dict.fromkeys([*known, *(name for row in position.history for name in row)])
    write_csv(folder / "history.csv", list(columns), position.history)


def draw_curves(position: Position, folder: Path) -> None:
    logged = {name for row in position.history for name in row}
    titles = [title for title, names in PANELS.items() if logged.intersection(names)]
    rows = math.ceil(len(titles) / COLUMNS)
    figure = Figure(figsize=(12, 3.25 * rows), layout="constrained")
    for place, title in enumerate(titles, 1):
        axes = figure.add_subplot(rows, COLUMNS, place, title=title, xlabel="step")
        _draw_panel(axes, position, PANELS[title])
    with replacing(folder / "curves.png") as partial:
        figure.savefig(partial, dpi=100)


def _draw_panel(axes: Axes, position: Position, names: list[str]) -> None:
    axes.grid(alpha=0.3)
    for name in names:
        rows = [row for row in position.history if name in row]
        label = name.removeprefix("dice_").replace("_", " ")
        axes.plot([r["step"] for r in rows], [r[name] for r in rows], ".-", ms=3, label=label)
    if "discriminator_error" in names and position.adversary_stopped_at is not None:
        axes.axvline(position.adversary_stopped_at, color="gray", ls="--", label="stop rule")
    if "loss" in names:
        for form, step in position.pruned_at.items():
            axes.axvline(step, color="gray", ls=":", label=f"pruned to {form}")
    if len(axes.lines) > 1:
        axes.legend()
