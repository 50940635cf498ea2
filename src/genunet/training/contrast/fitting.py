"""Logistic regression, and how often the check is right on subjects that it has not seen."""

from collections import defaultdict
from collections.abc import Iterator
from itertools import combinations

import numpy as np
from numpy.typing import NDArray
from scipy.optimize import minimize
from scipy.special import log_softmax

from genunet.imaging.exam import Sequence
from genunet.preprocessing.contrast import PAIRS, WARN_SHARE, Classifier, stop_odds
from genunet.preprocessing.contrast_features import image_features, pair_features
from genunet.training.contrast.examples import Example

PENALTY = 2.0
FOLDS = 6


def fit(examples: list[Example]) -> Classifier:
    alone = [
        (image_features(image), list(Sequence).index(sequence))
        for example in examples
        for sequence, image in example.images.items()
    ]
    paired = [
        (pair_features(example.images[a], example.images[b]), index)
        for example in examples
        for index, (a, b) in enumerate(PAIRS)
        if a in example.images and b in example.images
    ]
    return Classifier(_regress(alone, len(Sequence)), _regress(paired, len(PAIRS)))


def _regress(rows: list[tuple[NDArray[np.float64], int]], classes: int) -> NDArray[np.float64]:
    features = np.array([row for row, _ in rows])
    wanted = np.eye(classes)[[label for _, label in rows]]
    mean, spread = features.mean(0), features.std(0)
    design = np.column_stack([(features - mean) / spread, np.ones(len(rows))])

    def loss(flat: NDArray[np.float64]) -> tuple[float, NDArray[np.float64]]:
        logs = log_softmax(design @ flat.reshape(-1, classes), axis=1)
        gradient = (design.T @ (np.exp(logs) - wanted)).ravel() + PENALTY * flat
        return PENALTY / 2 * flat @ flat - (logs * wanted).sum(), gradient

    start = np.zeros(design.shape[1] * classes)
    weights = minimize(loss, start, jac=True, method="L-BFGS-B").x.reshape(-1, classes)
    weights[:-1] /= spread[:, None]
    weights[-1] -= mean @ weights[:-1]
    return weights


def cross_validate(examples: list[Example]) -> Iterator[str]:
    subjects = sorted({example.subject for example in examples})
    strengths: dict[str, list[float]] = defaultdict(list)  # above 1, the exam is stopped
    for fold in range(FOLDS):
        left_out = set(subjects[fold::FOLDS])
        classifier = fit([e for e in examples if e.subject not in left_out])
        for example in (e for e in examples if e.subject in left_out):
            for trial, naming in _trials(list(example.images)):
                images = {name: example.images[real] for name, real in naming.items()}
                reading, odds = classifier.best_reading(images)
                strengths[trial].append(odds / stop_odds(reading))
    for trial, values in sorted(strengths.items()):
        stopped, noticed = (sum(v > limit for v in values) for limit in (1, WARN_SHARE))
        yield f"{trial}: of {len(values)}, {stopped} stopped, {noticed - stopped} more warned of"


def _trials(present: list[Sequence]) -> Iterator[tuple[str, dict[Sequence, Sequence]]]:
    """Each gives, for a name, the sequence that is passed under it."""
    for count in range(1, len(present) + 1):
        for subset in combinations(present, count):
            yield f"{count} rightly named", {s: s for s in subset}
    for a, b in combinations(present, 2):
        yield f"{a.display} and {b.display} swapped", {s: s for s in present} | {a: b, b: a}
    if len(present) == len(Sequence):
        for name, real in PAIRS:
            if name is Sequence.T1CE:
                others = {s: s for s in present if s is not real}
                yield f"{real.display} passed as the T1ce", others | {name: real}
