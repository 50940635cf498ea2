"""Scoring a folder of predictions against a folder of references."""

import math
import os
from collections import defaultdict
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from genunet.errors import InputError, UsageError
from genunet.evaluation.cases import Case, score_case
from genunet.evaluation.conventions import DEFAULT_TOLERANCE_MM
from genunet.evaluation.groups import UNKNOWN, group_cases
from genunet.evaluation.mask_reader import MaskReader
from genunet.evaluation.pairing import Pair, pair_masks, some_of
from genunet.evaluation.report import Evaluation
from genunet.evaluation.summary import Summary, summarize
from genunet.imaging.labels import LabelScheme
from genunet.progress import Progress, no_progress

MOST_DEFAULT_WORKERS = 8  # each holds a case in memory

MIXED = {"model": "so the summary fits none", "runtime": "whose outlines differ a little"}


def evaluate(
    predictions: str | Path,
    reference: str | Path,
    *,
    labels: LabelScheme | str | None = None,
    prediction_labels: LabelScheme | str | None = None,
    groups: str | Path | None = None,
    by: str | Sequence[str] = (),
    tolerance_mm: float = DEFAULT_TOLERANCE_MM,
    workers: int | None = None,
    progress: Progress | None = None,
) -> Evaluation:
    """Score predicted masks against reference masks, each given as a folder or a file.

    `labels` and `prediction_labels` name the schemes where the layouts do not. `groups` is a CSV
    file with a case column, and `by` picks its columns. `tolerance_mm` is that of surface Dice.
    """
    _check_numbers(tolerance_mm, workers)
    pairs, without_reference = pair_masks(Path(predictions), Path(reference))
    grouping = group_cases(
        pairs, None if groups is None else Path(groups), [by] if isinstance(by, str) else by
    )
    predicted = [pair.prediction for pair in pairs if pair.prediction]
    readers = (
        MaskReader(predicted, prediction_labels, predicted=True),
        MaskReader([pair.reference for pair in pairs], labels, predicted=False),
    )

    def score(pair: Pair) -> Case:
        return score_case(pair, grouping.cases[pair.name], *readers, tolerance_mm)

    cases = []
    with (
        (progress or no_progress)("Scoring", len(pairs)) as advance,
        ThreadPoolExecutor(workers or min(os.cpu_count() or 1, MOST_DEFAULT_WORKERS)) as pool,
    ):
        for case in pool.map(score, pairs):
            cases.append(case)
            advance()
    if not (scores := [case.scores for case in cases if case.scores]):
        raise InputError(f"no case could be scored; {cases[0].name} was {cases[0].note}")
    return Evaluation(
        cases=cases,
        summary=summarize(scores),
        groups={column: _by_group(cases, column) for column in grouping.columns},
        without_reference=without_reference,
        warnings=[*grouping.warnings, *(w for maker in MIXED for w in _mixed(cases, maker))],
        tolerance_mm=tolerance_mm,
    )


def _check_numbers(tolerance_mm: float, workers: int | None) -> None:
    if not 0 <= tolerance_mm < math.inf:
        raise UsageError(f"the tolerance must be 0 mm or more, not {tolerance_mm}")
    if workers is not None and workers < 1:
        raise UsageError(f"there must be at least one worker, not {workers}")


def _mixed(cases: list[Case], maker: str) -> list[str]:
    made = defaultdict(list)
    for case in cases:
        if name := getattr(case, maker):
            made[name].append(case.name)
    if len(made) < 2:
        return []
    shares = "; ".join(f"{model} made {some_of(names)}" for model, names in made.items())
    return [f"the predictions come from {len(made)} {maker}s, {MIXED[maker]}: {shares}"]


def _by_group(cases: list[Case], column: str) -> dict[str, Summary]:
    members = defaultdict(list)
    for case in cases:
        if case.scores:
            members[case.groups[column]].append(case.scores)
    names = sorted(members, key=lambda name: (name == UNKNOWN, name.casefold()))
    return {name: summarize(members[name]) for name in names}
