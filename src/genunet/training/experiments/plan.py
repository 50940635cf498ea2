"""Which runs a table needs. Runs with the same settings and cases are one run."""

import hashlib
import json
import re
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

from genunet.errors import UsageError
from genunet.training.cases import Case
from genunet.training.data_settings import PAPER_AUGMENTATION
from genunet.training.experiments.study import Study
from genunet.training.experiments.tables import DOMAIN_SHIFT, USUAL, Row, Table
from genunet.training.settings import Settings, combine, flattened
from genunet.training.split import split_by_patient

OWN_FORM = "own"
AFRICAN_COLLECTION = re.compile(r"africa|\bssa\b", re.IGNORECASE)
USUAL_VALUES = {"loss.boundary_weight": 4.0, "data.small_lesion_share": 0.3} | {
    f"augmentation.{kind}": chance for kind, chance in PAPER_AUGMENTATION.items()
}


@dataclass(frozen=True)
class Split:
    training: tuple[Case, ...]
    held_out: tuple[Case, ...]  # every choice that a run makes is made on these
    testing: tuple[Case, ...]


@dataclass(frozen=True)
class Run:
    folder: Path
    settings: Settings
    split: Split
    changes: str  # how its settings differ from the recipe


@dataclass(frozen=True)
class Trial:
    """A run, scored in one form."""

    run: Run
    form: str  # a Form's value, "auto" or OWN_FORM

    @property
    def scores(self) -> Path:
        return self.run.folder / f"scores-{self.form}.json"

    @property
    def slices(self) -> Path:
        return self.run.folder / f"slices-{self.form}.npz"

    @property
    def finished(self) -> bool:
        return self.scores.exists()


@dataclass(frozen=True)
class Plan:
    study: Study
    seeds: int = 1
    folds: int = 3
    cross_validate: bool = False  # even where the data set has test cases

    def trials_of(self, table: Table) -> Iterator[Trial]:
        shifted = table.name == DOMAIN_SHIFT
        splits = self.fold_splits + self.transfer_splits if shifted else self.splits
        for row in table.rows:
            if row.form == "auto" or row.changes.get("pruning.auto"):
                _check_held_out(splits)
            for of_seed in self.trials(row, splits):
                yield from of_seed

    def trials(self, row: Row, splits: list[Split]) -> list[list[Trial]]:
        """By seed, then by split."""
        form = str(row.form or OWN_FORM)
        return [
            [Trial(self._run(row, seed, split), form) for split in splits]
            for seed in range(self.study.recipe.seed, self.study.recipe.seed + self.seeds)
        ]

    @property
    def uses_folds(self) -> bool:
        return self.cross_validate or not self.study.testing

    @cached_property
    def splits(self) -> list[Split]:
        if self.uses_folds:
            return self.fold_splits
        return [self._split(self.study.training, self.study.testing)]

    @cached_property
    def fold_splits(self) -> list[Split]:
        """Each training case is tested once, by a run that saw nothing of its patient."""
        folds, rest = [], self.study.training
        for left in range(self.folds, 1, -1):
            rest, fold = split_by_patient(rest, 1 / left, self.study.recipe.seed)
            if not fold:
                raise UsageError(f"there are too few patients for {self.folds} folds")
            folds.append(fold)
        return [
            self._split([case for case in self.study.training if case not in fold], fold)
            for fold in (*folds, rest)
        ]

    @cached_property
    def transfer_splits(self) -> list[Split]:
        """One that never trains on BraTS-Africa, where the data has both it and other cases."""
        cases = self.study.training
        african = [case for case in cases if self.is_african(case.name)]
        others = [case for case in cases if case not in african]
        return [self._split(others, african + self.study.testing)] if african and others else []

    def is_recipe(self, run: Run) -> bool:
        return run.settings == self.study.recipe.model_copy(update={"seed": run.settings.seed})

    def is_african(self, case: str) -> bool:
        return bool(AFRICAN_COLLECTION.search(self.study.groups[case].get("collection", "")))

    def _split(self, cases: list[Case], testing: list[Case]) -> Split:
        recipe = self.study.recipe
        training, held_out = split_by_patient(cases, recipe.data.holdout, recipe.seed)
        return Split(tuple(training), tuple(held_out), tuple(testing))

    def _run(self, row: Row, seed: int, split: Split) -> Run:
        recipe = dict(flattened(self.study.recipe))
        layer: dict[str, Any] = defaultdict(dict, seed=seed)
        for key, value in row.changes.items():
            section, name = key.split(".")
            layer[section][name] = (recipe[key] or USUAL_VALUES[key]) if value == USUAL else value
        settings = combine(self.study.recipe.model_dump(mode="json"), layer)
        # Only what differs from the recipe, so that a later release's new settings rename no run.
        changes = {key: value for key, value in flattened(settings) if value != recipe[key]}
        names = [sorted(case.name for case in part) for part in vars(split).values()]
        key = hashlib.sha256(json.dumps([changes, names], sort_keys=True).encode()).hexdigest()
        folder = self.study.path / "runs" / f"{settings.network.architecture}-{key[:12]}"
        return Run(folder, settings, split, ", ".join(f"{k} = {v}" for k, v in changes.items()))


def _check_held_out(splits: list[Split]) -> None:
    if not all(split.held_out for split in splits):
        raise UsageError(
            "automatic pruning decides on held-out training cases, and there are none; "
            "it needs more patients, or a data.holdout above 0"
        )
