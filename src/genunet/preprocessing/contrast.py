"""Checking each sequence's name against how its image looks, so that swapped files are caught."""

import json
from collections.abc import Mapping
from dataclasses import dataclass
from functools import cache
from itertools import combinations, permutations
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from genunet.imaging.exam import Sequence
from genunet.imaging.volume import Mask, Voxels
from genunet.preprocessing.checks import Quality
from genunet.preprocessing.contrast_features import Probe, Samples, image_features, pair_features

CLASSIFIER = Path(__file__).parents[1] / "models" / "contrast" / "classifier.json"
PAIRS = list(permutations(Sequence, 2))
# Log odds against the names, set on cross-validated training cases.
STOP_SWAPPED, STOP_MISNAMED = 3.0, 6.0
WARN_SHARE = 0.4  # of the odds that stop an exam


@dataclass(frozen=True, eq=False)
class Classifier:
    """Two logistic regressions; the last row of each is its bias."""

    of_images: NDArray[np.float64]  # (feature, sequence)
    of_pairs: NDArray[np.float64]  # (feature, pair of sequences)

    def best_reading(
        self, images: Mapping[Sequence, Samples]
    ) -> tuple[dict[Sequence, Sequence], float]:
        """What each named image most likely is, and the log odds of that over the names."""
        named = list(images)
        alone = {
            name: dict(zip(Sequence, _logits(image_features(image), self.of_images), strict=True))
            for name, image in images.items()
        }
        paired = {
            (a, b): dict(
                zip(PAIRS, _logits(pair_features(images[a], images[b]), self.of_pairs), strict=True)
            )
            for a, b in combinations(named, 2)
        }

        def evidence(reading: dict[Sequence, Sequence]) -> float:
            of_pairs = sum(row[reading[a], reading[b]] for (a, b), row in paired.items())
            # Each image is in several pairs, which are no independent witnesses.
            return sum(alone[n][reading[n]] for n in named) + of_pairs / max(len(named) - 1, 1)

        readings = [dict(zip(named, p, strict=True)) for p in permutations(Sequence, len(named))]
        best = max(readings, key=evidence)
        return best, evidence(best) - evidence({name: name for name in named})


def _logits(features: NDArray[np.float64], weights: NDArray[np.float64]) -> NDArray[np.float64]:
    return features @ weights[:-1] + weights[-1]


@cache
def _bundled() -> Classifier:
    content = json.loads(CLASSIFIER.read_bytes())
    return Classifier(np.array(content["of_images"]), np.array(content["of_pairs"]))


def check_contrast(
    images: Mapping[Sequence, Voxels],
    blind: Mapping[Sequence, Mask],
    brain: Mask,
    spacing_mm: float,
    quality: Quality,
) -> None:
    """Stop on a clear contradiction, and flag a lesser one."""
    probe = Probe(brain, spacing_mm)
    reading, odds = _bundled().best_reading(
        {s: probe.sample(v, blind[s]) for s, v in images.items()}
    )
    finding = ", and ".join(
        f"the image named {name.display} has the contrast of a {seen.display}"
        for name, seen in reading.items()
        if name is not seen
    )
    finding += "; correct the names, or pass --trust-names if they are right"
    quality.judge("contrast", 1 - odds / stop_odds(reading), finding, (0, 1 - WARN_SHARE))


def stop_odds(reading: Mapping[Sequence, Sequence]) -> float:
    """An unusual scan can pass for a sequence that the exam lacks; two rarely trade looks."""
    return STOP_SWAPPED if set(reading) == set(reading.values()) else STOP_MISNAMED
