"""What the follow-up page shows of a comparison."""

from dataclasses import replace
from typing import Any

import numpy as np
from django.http import QueryDict
from numpy.typing import NDArray

from genunet.imaging.exam import Sequence
from genunet.imaging.labels import Region
from genunet.measurement.change.arithmetic import LEFT_TO_A_CLINICIAN, diameters
from genunet.measurement.change.comparison import Comparison, Row, mismatches, poor_fits
from genunet.measurement.change.tracks import Track
from genunet.results.comparison.sentences import lesion_events, standing, volume_text
from genunet.results.comparison.views import key_visits, main_place, nadir_of, place_of
from genunet.results.preview import REGION_NAMES
from genunet.workstation.followup.chart import chart
from genunet.workstation.followup.history import History
from genunet.workstation.followup.outdated import outdated_exams

MOST_TILES = 3
MOST_LESIONS = 40
Context = dict[str, Any]


def context_of(history: History, comparison: Comparison, asked: QueryDict) -> Context:
    """`asked` may name a `visit`, those to `show`, and a `sequence`. What is gone is ignored."""
    rows = comparison.rows
    after = {row.visit.key: row for row in comparison.since_baseline[1:]}
    current = after.get(asked.get("visit", ""), rows[-1])
    outdated = {str(key) for key in outdated_exams(history)}
    until_then = replace(comparison, rows=rows[: rows.index(current) + 1])
    return {
        "comparison": comparison,
        "current": current,
        "misfiled": [exam for exam in history.counted if exam.contradictions],
        "nadir": nadir_of(comparison, current),
        "events": list(lesion_events(current)),
        "mismatches": mismatches(rows),
        "poor_fits": poor_fits(rows),
        "left_to_a_clinician": LEFT_TO_A_CLINICIAN,
        "measured": REGION_NAMES[comparison.disease.region],
        "chart": chart(comparison),
        "visits": [_visit(history, comparison, row, outdated) for row in rows],
        "start": _jump(main_place(until_then)),
        **_tiles(history, comparison, key_visits(until_then), asked),
        **_lesions(comparison, current),
    }


def _visit(history: History, comparison: Comparison, row: Row, outdated: set[str]) -> Context:
    return {
        "row": row,
        "version": history.versions.get(row.visit.key),
        "volumes": [volume_text(row.visit.volume_ml(region)) for region in Region],
        "course": row.volumes.get(comparison.disease.region),
        "standing": standing(comparison, row),
        "is_outdated": row.visit.key in outdated,
    }


def _tiles(history: History, comparison: Comparison, usual: list[Row], asked: QueryDict) -> Context:
    placed = {row.visit.key: row for row in comparison.rows if row.placed}
    shown = [placed[key] for key in asked.getlist("show") if key in placed][:MOST_TILES] or usual
    offered = [s for s in Sequence if any(s in row.visit.sequences for row in placed.values())]
    if not offered:
        return {}
    wanted = next((s for s in offered if s == asked.get("sequence")), None)
    wanted = wanted or comparison.disease.sequence_among(offered)

    def sequence_of(row: Row) -> Sequence:
        has = row.visit.sequences
        return wanted if wanted in has else comparison.disease.sequence_among(has)

    tiles = [(row, sequence_of(row), history.versions[row.visit.key]) for row in shown]
    return {"tiles": tiles, "placed": placed.values(), "sequences": offered, "sequence": wanted}


def _lesions(comparison: Comparison, current: Row) -> Context:
    matched = [row for row in comparison.rows if row.tracks is not None]
    reading = current.assessment.reading if current.assessment else None
    targets = {(t.disease, t.numbers[0]) for t in reading.targets} if reading else set()
    tracks = sorted(comparison.tracks, key=_is_never_measurable)
    lesions = [
        {
            "name": track.name,
            "is_target": (track.disease, track.numbers[0]) in targets,
            "side": next(focus.side for foci in track.foci.values() for focus in foci),
            "cells": [_cell(track, row) for row in matched],
        }
        for track in tracks[:MOST_LESIONS]
    ]
    return {"matched": matched, "lesions": lesions, "unlisted": len(tracks) - len(lesions)}


def _is_never_measurable(track: Track) -> bool:
    return not any(focus.measurable for foci in track.foci.values() for focus in foci)


def _cell(track: Track, row: Row) -> Context:
    cell = {"assessable": row.visit in track.foci, "event": track.events.get(row.visit)}
    if not (largest := track.largest(row.visit)):
        return cell
    foci = track.foci[row.visit]
    return cell | {
        "jump": _jump(place_of(track, row)),
        "lesions": track.lesions(row.visit),
        "diameters": diameters(largest),
        "measurable": largest.measurable,
        "pieces": len(foci),
        "volume": volume_text(sum(focus.volume_ml for focus in foci)),
    }


def _jump(place: NDArray[np.float64] | None) -> str:
    return "" if place is None else ",".join(f"{mm:.1f}" for mm in place)
