"""Whether ordering exams by confidence orders them by true Dice, on clean and degraded copies.

Usage: confidence.py BRATS_FOLDER [MODEL]
True Dice is the mean over the regions that are assessable.
"""

import sys
from dataclasses import replace
from pathlib import Path

import numpy as np
from labelled import labelled_exams, region_dice
from scipy import ndimage, stats

import genunet
from genunet.imaging.exam import Sequence
from genunet.pipeline.description import describe


def typical(voxels):
    return np.median(voxels[voxels > 0])


def noisy(voxels, rng):
    return np.abs(voxels + 0.25 * typical(voxels) * rng.standard_normal(voxels.shape, "f"))


def thick_slices(voxels, rng):
    return ndimage.uniform_filter1d(voxels, 11, axis=2)


def shaded(voxels, rng):
    return (
        voxels * np.linspace(0.4, 1.6, len(voxels), dtype="f")[:: rng.choice([-1, 1]), None, None]
    )


def ghosted(voxels, rng):
    return voxels + 0.35 * np.roll(voxels, rng.integers(15, 40), axis=1)


def each(change):
    def degrade(exam, rng):
        return {
            s: replace(v, voxels=change(v.voxels.astype("f"), rng) * (v.voxels > 0))
            for s, v in exam.volumes.items()
        }

    return degrade


def only(*sequences):
    return lambda exam, rng: {s: exam.volumes[s] for s in sequences}


VARIANTS = {
    "clean": only(*Sequence),
    "noise": each(noisy),
    "11 mm slices": each(thick_slices),
    "shading": each(shaded),
    "ghosts": each(ghosted),
    "T1ce and T2": only(Sequence.T1CE, Sequence.T2),
    "FLAIR alone": only(Sequence.FLAIR),
}


def main(folder, model=None):
    segmenter, rng = genunet.Segmenter(model), np.random.default_rng(0)
    rows, stopped = [], 0
    for exam, truth in labelled_exams(folder):
        for variant, degrade in VARIANTS.items():
            try:
                prepared = segmenter.prepare(replace(exam, volumes=degrade(exam, rng)))
            except genunet.InputError as error:
                print(f"{exam.name}, {variant}, stopped: {error}", file=sys.stderr)
                stopped += 1
                continue
            found = segmenter.predict(prepared)
            dice = np.mean(region_dice(found.labels, truth, found.regions))
            rows.append((variant, describe(exam.name, prepared, found).confidence, dice))
    variants, confidence, dice = map(np.array, zip(*rows, strict=True))
    for name, chosen in [("all", variants != ""), *((v, variants == v) for v in VARIANTS)]:
        rho = stats.spearmanr(confidence[chosen], dice[chosen]).statistic
        print(f"{name}: {chosen.sum()} exams, Dice {dice[chosen].mean():.2f}, Spearman {rho:.2f}")
    for quarter, chosen in enumerate(np.array_split(np.argsort(confidence), 4), 1):
        print(
            f"quarter {quarter}: confidence {confidence[chosen].min():.2f} to "
            f"{confidence[chosen].max():.2f}, Dice {dice[chosen].mean():.2f}, "
            f"{(dice[chosen] < 0.6).sum()} under 0.6"
        )
    print(f"{stopped} stopped with a cause")


if __name__ == "__main__":
    main(Path(sys.argv[1]), *sys.argv[2:])
