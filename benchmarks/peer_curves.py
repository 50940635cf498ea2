"""The table and the picture of what peer_training.py scored. Run it on a quiet machine.

Usage: peer_curves.py OUT EXAM_FOLDER PICTURE
"""

import json
import sys
from pathlib import Path

import numpy as np
from matplotlib.figure import Figure
from network_speed import pass_seconds

from genunet.evaluation.intervals import around, margins_of_mean


def dice_of(point):
    """(case, region)"""
    return np.array([list(scores.values()) for _, scores in sorted(point["dice"].items())])


def lead(ours, theirs):
    gains = (dice_of(ours) - dice_of(theirs)).mean(1)
    low, high = around(gains.mean(), margins_of_mean(gains))
    return f"{gains.mean():+.3f} ({low:+.3f} to {high:+.3f})"


def print_table(records):
    ours = records[0]["curve"]
    for record in records:
        last = record["curve"][-1]
        regions = " / ".join(f"{mean:.3f}" for mean in dice_of(last).mean(0))
        print(f"{record['name']}: losses {record['losses']}, {last['steps']} steps, {regions}")
        for own, point in zip(ours, record["curve"], strict=True):
            print(f"  {point['minutes']:.1f} min: {dice_of(point).mean():.3f}", end="")
            print(f", ours leads by {lead(own, point)}, and its end by {lead(own, last)}")


def draw(records, seconds, picture):
    figure = Figure(figsize=(9, 3.6), layout="constrained")
    training, inference = figure.subplots(1, 2, sharey=True)
    for record, marker in zip(records, "os^", strict=True):
        dice = [dice_of(point).mean() for point in record["curve"]]
        minutes = [point["minutes"] for point in record["curve"]]
        training.plot(minutes, dice, marker=marker, label=record["name"])
        inference.plot(seconds[record["name"]], dice[-1], marker=marker, ms=8)
    for axes, cost in ((training, "Training (minutes)"), (inference, "One pass (seconds)")):
        axes.set(xlabel=cost, xlim=(0, None), ylim=(0, 1))
        axes.grid(color="#e4e4e4")
        axes.spines[["top", "right"]].set_visible(False)
    training.set_ylabel("Dice, mean of WT, TC and ET")
    training.legend(frameon=False, loc="upper left")
    figure.savefig(picture, dpi=100)


def main(out, exam, picture):
    records = [json.loads(file.read_text()) for file in sorted(out.glob("*/scores.json"))]
    print_table(records)
    draw(records, next(iter(pass_seconds(exam).values())), picture)


if __name__ == "__main__":
    main(*map(Path, sys.argv[1:]))
