"""Train our network and its peers for the same wall time, and score them along the way.

Usage: peer_training.py TRAINING VALIDATION OUT [--minutes M]    (needs the train extra)
Each first tries three learning rates for an eighth of that time, and keeps the one with the least
training loss. Give the run a core or a GPU to itself. The same command resumes it.
"""

import argparse
import json
import shutil
from pathlib import Path

import numpy as np
from network_speed import OURS, PEERS

from genunet.training.cases import check_and_cache, find_labelled
from genunet.training.fitting import fit
from genunet.training.hardware import has_fast_bf16, training_device
from genunet.training.holdout import mean_dice
from genunet.training.review import Watching
from genunet.training.settings import combine
from genunet.training.trained import load_trained

SHARED = {"data": {"patch": 64}, "optimizer": {"kind": "muon", "freeze_norm_after": 0.4}}
UNFROZEN = ("nnunet",)  # it diverges once its batch norm freezes
RATES = (0.002, 0.005, 0.0125)
SCORED_FIFTHS = (1, 2, 5)  # a run saves its checkpoint at each fifth


def train(folder, cases, *layers, report=print):
    names, settings = [case.name for case in cases], combine(SHARED, *layers)
    return fit(folder, settings, cases, names, watching=Watching(curves=False), report=report)


def try_rates(folder, cases, network, minutes):
    """The later trials take as many steps as the first, so that all see the same batches."""
    losses, budget = {}, {"minutes": minutes}
    for rate in RATES:
        layer = {"budget": budget, "optimizer": {"learning_rate": rate, "freeze_norm_after": 1}}
        position = train(folder / f"rate-{rate}", cases, network, layer).position
        budget = {"steps": position.step}
        steps = np.diff([0, *(row["step"] for row in position.history)])
        by_step = np.repeat([row["loss"] for row in position.history], steps)
        losses[rate] = float(by_step[position.step // 2 :].mean())
    return losses


def train_with_snapshots(folder, cases, network, rate, minutes):
    def keep_snapshot(line):
        print(line)
        percent = line.partition("%")[0].strip()
        fifth = int(percent) // 20 if percent.isdigit() else 0
        if fifth in SCORED_FIFTHS and not (snapshot := folder / f"fifth-{fifth}").exists():
            saved = load_trained(folder / "run").position
            if saved.seconds >= 60 * minutes * fifth / 5:
                shutil.copytree(folder / "run", snapshot)

    layer = {"budget": {"minutes": minutes}, "optimizer": {"learning_rate": rate}}
    if network["network"].get("architecture") in UNFROZEN:
        layer["optimizer"]["freeze_norm_after"] = 1
    train(folder / "run", cases, network, layer, report=keep_snapshot)


def score(snapshot, cases):
    trained, device = load_trained(snapshot), training_device("auto")
    network, bf16 = trained.network.to(device), has_fast_bf16(device)
    dice = {case.name: mean_dice(network, trained.form, [case], 1.0, bf16) for case in cases}
    return {"minutes": trained.position.seconds / 60, "steps": trained.position.step, "dice": dice}


def main(training, validation, out, minutes):
    out.mkdir(exist_ok=True)
    training, validation = (
        check_and_cache(find_labelled(data)[0], None, 1.0, out / "cache", lambda: None)
        for data in (training, validation)
    )
    for index, (name, network) in enumerate(({OURS: {}} | PEERS).items()):
        folder, network = out / str(index), {"network": network}
        if (folder / "scores.json").exists():
            continue
        losses = try_rates(folder, training, network, minutes / 8)
        rate = min(losses, key=losses.get)
        train_with_snapshots(folder, training, network, rate, minutes)
        curve = [score(folder / f"fifth-{fifth}", validation) for fifth in SCORED_FIFTHS]
        record = {"name": name, "losses": losses, "rate": rate, "curve": curve}
        (folder / "scores.json").write_text(json.dumps(record))


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    for name in ("training", "validation", "out"):
        parser.add_argument(name, type=Path)
    parser.add_argument("--minutes", type=float, default=20)
    main(**vars(parser.parse_args()))
