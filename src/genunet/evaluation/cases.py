"""One case, from its files to its scores."""

from collections.abc import Mapping
from dataclasses import dataclass
from enum import StrEnum
from functools import partial
from pathlib import Path

from genunet.errors import InputError, cause_of
from genunet.evaluation.alignment import align
from genunet.evaluation.mask_reader import MaskReader
from genunet.evaluation.pairing import Pair
from genunet.evaluation.scores import Scores, score_labels, score_without_prediction
from genunet.imaging.labels import Region


class Status(StrEnum):
    SCORED = "scored"
    MISSING_PREDICTION = "missing_prediction"
    UNREADABLE_PREDICTION = "unreadable_prediction"
    UNREADABLE_REFERENCE = "unreadable_reference"


@dataclass(frozen=True)
class Case:
    name: str
    prediction: Path | None
    model: str | None  # where `segment` made the prediction
    runtime: str | None  # likewise
    reference: Path
    groups: Mapping[str, str]  # by column
    status: Status
    scores: Scores | None  # None only where the reference is unreadable
    note: str | None


def score_case(
    pair: Pair,
    groups: Mapping[str, str],
    predictions: MaskReader,
    references: MaskReader,
    tolerance_mm: float,
) -> Case:
    mask = pair.prediction
    path, model, runtime = (mask.path, mask.model, mask.runtime) if mask else (None, None, None)
    case = partial(Case, pair.name, path, model, runtime, pair.reference.path, groups)
    try:
        reference = references.read(pair.reference).canonical()
    except (InputError, MemoryError) as error:
        note = f"left out, since the reference is unreadable: {cause_of(error)}"
        return case(Status.UNREADABLE_REFERENCE, None, note)
    if pair.prediction is None:
        note = "counted as a miss, since there is no prediction"
        return case(Status.MISSING_PREDICTION, score_without_prediction(reference), note)
    try:
        labels, resampling = align(predictions.read(pair.prediction), reference.grid)
    except (InputError, MemoryError) as error:
        note = f"counted as a miss, since the prediction is unusable: {cause_of(error)}"
        return case(Status.UNREADABLE_PREDICTION, score_without_prediction(reference), note)
    assessable = pair.prediction.scheme.regions if pair.prediction.scheme else tuple(Region)
    lacking = " and ".join(region.short for region in Region if region not in assessable)
    notes = [resampling, lacking and f"{lacking} not assessable, so scored as missed"]
    scores = score_labels(labels, reference, tolerance_mm, assessable)
    return case(Status.SCORED, scores, "; ".join(filter(None, notes)) or None)
