"""A comparison as the rows of a table, and as JSON."""

from typing import Any

from genunet import __version__
from genunet.imaging.labels import Region
from genunet.measurement.change.assessment import Assessment
from genunet.measurement.change.comparison import Comparison, Row
from genunet.measurement.change.rano import MEASURES, PRODUCTS
from genunet.measurement.change.survey import Focus
from genunet.measurement.change.tracks import Event, Track
from genunet.results.comparison.sentences import sentences
from genunet.results.result import INTENDED_USE

FORMAT, VERSION = "genunet-comparison", 1
Record = dict[str, Any]


def table_rows(comparison: Comparison) -> list[Record]:
    """One for each visit. A cell is None where its value is not known."""
    return [_cells(comparison, row) | {"format_version": VERSION} for row in comparison.rows]


def as_json(comparison: Comparison) -> Record:
    return {
        "format": FORMAT,
        "format_version": VERSION,
        "baseline": comparison.baseline.visit.day.isoformat(),
        "disease": comparison.disease.value,
        "visits": [_visit(comparison, row) for row in comparison.rows],
        "lesions": [_lesion(track) for track in comparison.tracks],
        "intended_use": INTENDED_USE,
        "genunet_version": __version__,
    }


def _cells(comparison: Comparison, row: Row) -> Record:
    visit, assessment = row.visit, row.assessment or Assessment()
    new = [track for track in row.tracks or () if track.events.get(visit) is Event.NEW]
    return {
        "date": visit.day.isoformat(),
        "days_from_baseline": (visit.day - comparison.baseline.visit.day).days,
        "is_baseline": row is comparison.baseline,
        "outline_confirmed": visit.confirmed,
        "registration_score": round(row.registration.score, 2) if row.registration else None,
        **{name: cell for region in Region for name, cell in _volume_cells(row, region).items()},
        "new_lesions": len(new) if row.assessment and row.tracks is not None else None,
        "disease": comparison.disease.value,
        **_rano_cells(assessment),
    }


def _volume_cells(row: Row, region: Region) -> Record:
    course = row.volumes.get(region)
    return {
        f"{region}_ml": row.visit.volume_ml(region),
        f"{region}_from_baseline_percent": course and course.from_baseline.percent,
        f"{region}_from_nadir_percent": course and course.from_nadir.percent,
        f"{region}_nadir_date": course and course.from_nadir.since.day.isoformat(),
    }


def _rano_cells(assessment: Assessment) -> Record:
    reading, category = assessment.reading, assessment.category
    cells: Record = {"category": category and category.value}
    for measure in MEASURES:
        name, unit = ("products", "mm2") if measure is PRODUCTS else ("target_volume", "ml")
        course = reading.courses.get(measure) if reading else None
        cells |= {
            f"{name}_{unit}": course and float(course.from_baseline.after),
            f"{name}_from_baseline_percent": course and course.from_baseline.percent,
            f"{name}_from_nadir_percent": course and course.from_nadir.percent,
            f"category_by_{name}": reading and reading.category_by(measure).value,
        }
    return cells | {
        "response_sustained": assessment.sustained if category and category.is_response else None,
        "notes": " ".join([*assessment.reasons, *assessment.cautions]),
    }


def _visit(comparison: Comparison, row: Row) -> Record:
    return _cells(comparison, row) | {
        "sequences": list(row.visit.sequences),
        "to_baseline_ras_mm": row.placed.to_baseline.tolist() if row.placed else None,
        "sentences": sentences(comparison, row),
        "warnings": list(row.visit.warnings),
    }


def _lesion(track: Track) -> Record:
    events = track.events
    visits = [
        {"date": visit.day.isoformat(), "event": events.get(visit), "foci": list(map(_focus, foci))}
        for visit, foci in track.foci.items()
    ]
    return {"name": track.name, "disease": track.disease.value, "visits": visits}


def _focus(focus: Focus) -> Record:
    return {name: value for name, value in vars(focus).items() if name != "cells"}
