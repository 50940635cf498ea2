"""What an evaluation found."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

from genunet.evaluation import conventions
from genunet.evaluation.cases import Case, Status
from genunet.evaluation.summary import Summary


@dataclass(frozen=True)
class Evaluation:
    cases: Sequence[Case]  # one for each reference, by name
    summary: Summary
    groups: Mapping[str, Mapping[str, Summary]]  # by column, then by its value
    without_reference: Sequence[Path]  # predictions that were not scored
    warnings: Sequence[str]
    tolerance_mm: float

    @property
    def unreadable(self) -> list[Case]:
        faults = (Status.UNREADABLE_PREDICTION, Status.UNREADABLE_REFERENCE)
        return [case for case in self.cases if case.status in faults]

    @property
    def conventions(self) -> dict[str, str]:
        return conventions.describe(self.tolerance_mm)

    @property
    def headline(self) -> str:
        """How many cases the summary holds, and what became of those without two good masks."""
        fates = {
            Status.MISSING_PREDICTION: "without a prediction",
            Status.UNREADABLE_PREDICTION: "with an unusable prediction",
            Status.UNREADABLE_REFERENCE: "more left out for an unreadable reference",
        }
        statuses = [case.status for case in self.cases]
        total = f"{self.summary.cases} case{'s' if self.summary.cases > 1 else ''}"
        parts = [f"{statuses.count(s)} {fate}" for s, fate in fates.items() if s in statuses]
        if len(models := {case.model for case in self.cases} - {None}) > 1:
            parts.append(f"{len(models)} models mixed")
        return ", ".join([total, *parts])

    def save(self, folder: str | Path) -> None:
        """Write scores.csv, summary.csv, evaluation.json and scores.png."""
        from genunet.evaluation.export import save

        save(self, Path(folder))
