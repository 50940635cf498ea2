"""A run's folder: what it was started with, so that it resumes as the same run."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import filelock

from genunet.errors import UsageError
from genunet.files import make_output_folder, read_versioned, write_json
from genunet.sources.names import patient_of
from genunet.training.cases import Case
from genunet.training.settings import Settings, combine, flattened

FORMAT, FORMAT_VERSION = "genunet-run", 1


@dataclass(frozen=True)
class RunFolder:
    path: Path

    @property
    def checkpoint(self) -> Path:
        return self.path / "checkpoint.safetensors"

    @property
    def model(self) -> Path:
        return self.path / "model"

    @property
    def cache(self) -> Path:
        return self.path / "cache"

    @property
    def started(self) -> bool:
        return self.checkpoint.exists()

    @contextmanager
    def claimed(self) -> Iterator[None]:
        """Keep other trainings out, and clear what a killed one left half written."""
        make_output_folder(self.path)
        try:
            lock = filelock.FileLock(self.path / ".lock").acquire(blocking=False)
        except filelock.Timeout as error:
            raise UsageError(f"another training is running in {self.path}") from error
        with lock:
            for folder in (self.path, self.cache):
                for leftover in folder.glob(".partial-*.*"):
                    leftover.unlink()
            yield

    def read(self) -> dict[str, Any]:
        return read_versioned(self.path / "run.json", FORMAT, FORMAT_VERSION)

    def write(self, record: dict[str, Any]) -> None:
        header = {"format": FORMAT, "format_version": FORMAT_VERSION}
        write_json(self.path / "run.json", header | record)

    def training_cases(self) -> list[Case]:
        record = self.read()
        return [
            Case(name, patient_of(name), self.cache / record["cases"][name])
            for name in record["training_cases"]
        ]

    def check_same_settings(self, settings: Settings) -> None:
        """Only the budget may change on the way."""
        before = dict(flattened(combine(self.read()["settings"])))
        changed = [
            f"{key} was {before[key]}, not {value}"
            for key, value in flattened(settings)
            if value != before[key] and not key.startswith("budget.")
        ]
        if changed:
            raise self.another_run(f"other settings ({'; '.join(changed)})")

    def check_same_cases(self, cases: dict[str, str]) -> None:
        if changed := sorted({name for name, _ in cases.items() ^ self.read()["cases"].items()}):
            more = ", ..." if len(changed) > 5 else ""
            raise self.another_run(f"other cases or labels ({', '.join(changed[:5])}{more})")

    def another_run(self, difference: str) -> UsageError:
        return UsageError(f"{self.path} holds a run with {difference}; give a new folder with -o")
