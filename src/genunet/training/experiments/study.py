"""A study's folder: the recipe and the cases that all its runs share."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any, Self

import filelock

from genunet.errors import InputError, UsageError
from genunet.evaluation.pairing import some_of
from genunet.files import make_output_folder, read_versioned, write_json
from genunet.imaging.labels import LabelScheme
from genunet.progress import Progress
from genunet.sources.exam_files import ExamFiles
from genunet.training.cases import Case, check_and_cache, find_labelled, remarks
from genunet.training.experiments.grouping import Groups, named_groups, overlaid
from genunet.training.experiments.references import cache_references
from genunet.training.settings import Settings, combine, flattened

FORMAT, FORMAT_VERSION = "genunet-experiment", 1
RECORD = "experiment.json"


@dataclass(frozen=True)
class DataSet:
    path: Path
    scheme: LabelScheme | None = None
    groups: Path | None = None
    trust_names: bool = False


@dataclass(frozen=True)
class Study:
    path: Path
    recipe: Settings
    training: list[Case]
    testing: list[Case]  # those that the data set itself keeps aside; there may be none
    groups: Groups
    named_groups: Groups  # as the names alone show them
    design: Mapping[str, Any] = field(default_factory=dict)  # seeds, folds and cross_validate

    @classmethod
    def open(cls, path: Path, layers: Sequence[Mapping[str, Any]] = ()) -> Self:
        """Refuses `layers` of settings that differ from those that the study began with."""
        if not (path / RECORD).exists():
            raise UsageError(f"{path} holds no experiment")
        record = read_versioned(path / RECORD, FORMAT, FORMAT_VERSION)
        recipe = combine(record["settings"])
        before = dict(flattened(recipe))
        if changed := [
            f"{key} was {before[key]}, not {value}"
            for key, value in flattened(combine(record["settings"], *layers))
            if value != before[key]
        ]:
            raise _another_study(path, f"other settings ({'; '.join(changed)})")
        training, testing = (
            [Case(c["name"], c["patient"], path / "cache" / c["cache"]) for c in record[part]]
            for part in ("training", "testing")
        )
        groups, design = record["groups"], record.get("design", {})
        named = record.get("named_groups", groups)
        return cls(path, recipe, training, testing, groups, named, design)

    @classmethod
    def begin(
        cls,
        path: Path,
        layers: Sequence[Mapping[str, Any]],
        data: DataSet,
        progress: Progress,
        report: Callable[[str], None],
    ) -> Self:
        """Check and cache the cases, and start the study or find it as it was left."""
        recipe = cls.open(path, layers).recipe if (path / RECORD).exists() else combine(*layers)
        if recipe.budget.minutes:
            raise UsageError("rows must get the same steps, so budget.minutes cannot be used")
        recipe.check_from_scratch()
        used, aside = find_labelled(data.path)
        exams = used + aside
        named = named_groups(exams)
        groups = overlaid(named, data.groups, report) if data.groups else named
        make_output_folder(path)
        with filelock.FileLock(path / ".lock"):
            cases = _cached(exams, data, recipe.data.spacing_mm, path / "cache", progress)
            for remark in remarks(cases):
                report(remark)
            study = cls(path, recipe, cases[: len(used)], cases[len(used) :], groups, named)
            if (path / RECORD).exists():
                before = cls.open(path, layers)
                before._check_same_cases(study.training, study.testing)
                groups = groups if data.groups else before.groups
                study = replace(study, groups=groups, design=before.design)
            study._check_test_cases_unseen()
            study._write()
        return study

    def design_with(self, given: Mapping[str, Any]) -> dict[str, Any]:
        """Seeds may be added, but other folds would give the same tables other cases."""
        for key in given.keys() & self.design.keys() - {"seeds"}:
            if (before := self.design[key]) != given[key]:
                raise _another_study(self.path, f"{key} = {before}, not {given[key]}")
        return {**self.design, **given}

    def remember(self, design: Mapping[str, Any]) -> None:
        """Keep the most seeds, so that no later call shrinks a table unasked."""
        with filelock.FileLock(self.path / ".lock"):
            stored = self.open(self.path)
            seeds = max(design["seeds"], stored.design.get("seeds", 1))
            replace(stored, design={**stored.design, **design, "seeds": seeds})._write()

    def regrouped(self, table: Path, report: Callable[[str], None]) -> Self:
        with filelock.FileLock(self.path / ".lock"):
            study = replace(self.open(self.path), groups=overlaid(self.named_groups, table, report))
            study._write()
        return study

    def _write(self) -> None:
        def listed(cases: list[Case]) -> list[dict[str, str]]:
            return [{"name": c.name, "patient": c.patient, "cache": c.cache.name} for c in cases]

        record = {
            "format": FORMAT,
            "format_version": FORMAT_VERSION,
            "settings": self.recipe.model_dump(mode="json"),
            "training": listed(self.training),
            "testing": listed(self.testing),
            "groups": self.groups,
            "named_groups": self.named_groups,
            "design": self.design,
        }
        write_json(self.path / RECORD, record)

    def _check_same_cases(self, training: list[Case], testing: list[Case]) -> None:
        changed = {*training} ^ {*self.training} | {*testing} ^ {*self.testing}
        if names := sorted({case.name for case in changed}):
            raise _another_study(self.path, f"other cases or labels ({some_of(names)})")

    def _check_test_cases_unseen(self) -> None:
        def marks(case: Case) -> set[str]:
            return {case.patient, case.facts["image_hash"]}

        seen = set().union(*map(marks, self.training))
        if names := [case.name for case in self.testing if marks(case) & seen]:
            raise InputError(
                f"the patient or scans of these test cases are also among the training cases, "
                f"which would flatter every score: {some_of(names)}"
            )


def _cached(
    exams: list[ExamFiles], data: DataSet, spacing_mm: float, folder: Path, progress: Progress
) -> list[Case]:
    with progress("Checking cases", len(exams)) as advance:
        cases = check_and_cache(exams, data.scheme, spacing_mm, folder, advance, data.trust_names)
    with progress("Preparing cases for scoring", len(exams)) as advance:
        cache_references(exams, cases, data.scheme, spacing_mm, advance)
    return cases


def _another_study(path: Path, difference: str) -> UsageError:
    return UsageError(f"{path} holds an experiment with {difference}; give a new folder with -o")
