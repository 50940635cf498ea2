"""A run's history, as a table and as curves."""

from pathlib import Path

from matplotlib.figure import Figure

from genunet.files import replacing, write_csv
from genunet.imaging.labels import Region
from genunet.training.trainer import Position

PANELS = {
    "Loss": ["loss"],
    "Held-out Dice": [f"dice_{region}" for region in Region],
    "Learning rate": ["learning_rate"],
    "Discriminator's running error": ["discriminator_error"],
    "Variance of generated maps": ["sample_variance"],
    "Branch's mean fusion weight": ["fusion_weight"],
}


def write_history(position: Position, folder: Path) -> None:
    columns = ["step", "minutes", *(name for names in PANELS.values() for name in names)]
    write_csv(folder / "history.csv", columns, position.history)
    figure = Figure(figsize=(12, 6.5), layout="constrained")
    panels = dict(zip(PANELS, figure.subplots(2, 3, sharex=True).flat, strict=True))
    for title, axes in panels.items():
        axes.set(title=title, xlabel="step")
        axes.grid(alpha=0.3)
        for name in PANELS[title]:
            if rows := [row for row in position.history if name in row]:
                label = name.removeprefix("dice_").replace("_", " ")
                axes.plot(
                    [r["step"] for r in rows], [r[name] for r in rows], ".-", ms=3, label=label
                )
        if len(axes.lines) > 1:
            axes.legend()
        elif not axes.lines:
            axes.text(0.5, 0.5, "not scored", ha="center", transform=axes.transAxes)
    if position.adversary_stopped_at is not None:
        axes = panels["Discriminator's running error"]
        axes.axvline(position.adversary_stopped_at, color="gray", ls="--", label="stop rule")
        axes.legend()
    with replacing(folder / "curves.png") as partial:
        figure.savefig(partial, dpi=100)
