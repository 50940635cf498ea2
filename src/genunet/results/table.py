"""cohort.csv: one row for each exam, failed or not."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from genunet.files import keep_aside, sha256_of, write_csv
from genunet.imaging.labels import Region

TABLE, SEAL = "cohort.csv", ".cohort.sha256"
COLUMNS = [
    "exam",
    "status",
    *(f"{r}_ml" for r in Region),
    "lesions",
    "side",
    "longest_mm",
    "perpendicular_mm",
    "confidence",
    "sequences",
    "runtime",
    "warnings",
    "error",
]


@dataclass(frozen=True)
class Outcome:
    """How one exam of a cohort ended: with a summary, or with an error."""

    name: str
    summary: Mapping[str, Any] | None = field(default=None, repr=False)
    error: str | None = None
    unchanged: bool = False  # an earlier run's result still holds
    kept_aside: tuple[Path, ...] = ()  # the user's edits, or another exam's result of this name


def remove_table(folder: Path) -> None:
    """A table that is not as we wrote it is the user's work, and is renamed instead."""
    table, seal = folder / TABLE, folder / SEAL
    if table.is_file() and not (seal.is_file() and seal.read_bytes() == sha256_of(table).encode()):
        keep_aside(table)
    table.unlink(missing_ok=True)
    seal.unlink(missing_ok=True)


def write_table(folder: Path, outcomes: Iterable[Outcome]) -> None:
    write_csv(folder / TABLE, COLUMNS, map(_row, sorted(outcomes, key=lambda o: o.name)))
    (folder / SEAL).write_text(sha256_of(folder / TABLE))


def _row(outcome: Outcome) -> dict[str, Any]:
    if (summary := outcome.summary) is None:
        return {"exam": outcome.name, "status": "failed", "error": outcome.error}
    largest = summary["lesions"][0] if summary["lesions"] else {"side": None, "diameters": {}}
    diameters = largest["diameters"].get(Region.WHOLE_TUMOR) or {}
    return {
        "exam": outcome.name,
        "status": "done",
        **{f"{region}_ml": volume for region, volume in summary["volumes_ml"].items()},
        "lesions": len(summary["lesions"]),
        "side": largest["side"],
        "longest_mm": diameters.get("longest_mm"),
        "perpendicular_mm": diameters.get("perpendicular_mm"),
        "confidence": summary["confidence"],
        "sequences": " ".join(summary["sequences"]),
        "runtime": summary["model"].get("runtime"),
        "warnings": " | ".join(summary["warnings"]),
    }
