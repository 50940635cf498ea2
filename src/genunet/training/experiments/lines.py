"""A table's lines: scores by seed and case, and their differences from a baseline."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any, NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from genunet.evaluation.conventions import LEAST_CASES
from genunet.evaluation.groups import UNKNOWN
from genunet.evaluation.intervals import Margins, around, margins_of_mean
from genunet.training.experiments.plan import Plan, Trial
from genunet.training.experiments.scoring import read_scores
from genunet.training.experiments.tables import DOMAIN_SHIFT, Published, Table


class Difference(NamedTuple):
    mean: float
    low: float | None  # the 95% interval; None for fewer than LEAST_CASES
    high: float | None


@dataclass(frozen=True, eq=False)
class Line:
    name: str
    trials: list[Trial]
    scores: list[dict[str, dict[str, Any]]]  # by seed, case and score
    published: Published | None = None
    baseline: "Line | None" = None

    @classmethod
    def of(cls, name: str, trials: list[list[Trial]]) -> Self:
        """`trials` are by seed, then by split."""
        scores = [
            {case: row for trial in of_seed for case, row in read_scores(trial)["cases"].items()}
            for of_seed in trials
        ]
        return cls(name, [trial for of_seed in trials for trial in of_seed], scores)

    @property
    def cases(self) -> list[str]:
        return sorted(self.scores[0])

    @property
    def is_paired(self) -> bool:
        return self.baseline is not None and self.baseline.cases == self.cases

    def values(self, score: str) -> NDArray[np.float64]:
        """By seed and case."""
        return np.array([[of_seed[case][score] for case in self.cases] for of_seed in self.scores])

    def only(self, name: str, keep: Callable[[str], bool], baseline: "Line | None" = None) -> Self:
        scores = [{c: row for c, row in of_seed.items() if keep(c)} for of_seed in self.scores]
        baseline = baseline if baseline and baseline.cases else None
        return replace(self, name=name, scores=scores, baseline=baseline)

    def difference(self, score: str) -> Difference | None:
        """Its interval adds up how much the cases differ and how much the seeds do."""
        if self.baseline is None:
            return None
        ours, theirs = self.values(score), self.baseline.values(score)
        mean = float(ours.mean() - theirs.mean())
        if min(ours.shape[1], theirs.shape[1]) < LEAST_CASES:
            return Difference(mean, None, None)
        if self.is_paired:
            parts = [margins_of_mean((ours - theirs).mean(0))]
        else:
            subtracted = Margins(*reversed(margins_of_mean(theirs.mean(0))))
            parts = [margins_of_mean(ours.mean(0)), subtracted]
        if len(ours) > 1:
            parts.append(margins_of_mean(ours.mean(1) - theirs.mean(1)))
        return Difference(mean, *around(mean, *parts))


def lines_of(plan: Plan, table: Table) -> list[Line]:
    if table.name == DOMAIN_SHIFT:
        return [line for line in _domain_lines(plan, table) if line.cases]
    lines: list[Line] = []
    for row in table.rows:
        line = Line.of(row.name, plan.trials(row, plan.splits))
        lines.append(replace(line, published=row.published, baseline=lines[0] if lines else None))
    return lines


def _domain_lines(plan: Plan, table: Table) -> list[Line]:
    (row,) = table.rows
    folds = Line.of("All cases, over folds", plan.trials(row, plan.fold_splits))
    lines = [folds, *_grade_lines(plan, folds)]
    if not plan.transfer_splits:
        return lines
    african, other = plan.is_african, lambda case: not plan.is_african(case)
    elsewhere = folds.only("Other collections, over folds", other)
    seen = folds.only("BraTS-Africa, over folds", african, elsewhere)
    transfer = Line.of("", plan.trials(row, plan.transfer_splits))
    at_home = transfer.only("Trained without Africa: other collections' test cases", other)
    return [
        *lines,
        elsewhere,
        seen,
        transfer.only("Trained without Africa: the same cases", seen.cases.__contains__, seen),
        at_home,
        transfer.only("Trained without Africa: all of BraTS-Africa", african, at_home),
    ]


def _grade_lines(plan: Plan, folds: Line) -> list[Line]:
    grades = {case: plan.study.groups[case].get("grade", UNKNOWN) for case in folds.cases}
    lines: list[Line] = []
    if len(set(grades.values())) == 1:
        return lines
    for grade in sorted(set(grades.values()) - {UNKNOWN}):
        cases = {case for case in grades if grades[case] == grade}
        first = lines[0] if lines else None
        lines.append(folds.only(f"Grade {grade}, over folds", cases.__contains__, first))
    return lines
