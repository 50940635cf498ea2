"""What is slow to work out for a comparison, kept among an exam's files.

Scans and mask versions never change, and each name says which it came from, so none goes stale.
"""

import json
from collections.abc import Callable
from contextlib import suppress
from dataclasses import asdict
from functools import cache
from typing import Any

import numpy as np
from django.db import IntegrityError
from isal import igzip

from genunet.imaging.exam import Sequence
from genunet.imaging.volume import Grid
from genunet.measurement.change.survey import Burden, Disease, Focus, Survey, survey_outline
from genunet.measurement.change.visits import Registration, Visit, head_in, register_visit
from genunet.pipeline.blas import one_blas_thread
from genunet.preprocessing.registration.head import Head
from genunet.workstation.models import MaskVersion, StoredFile, Study
from genunet.workstation.store import files, masks, studies

VERSION = 2  # raise it when a stored form changes, or the same inputs would give another result


def kept(study: Study, name: str, make: Callable[[], bytes]) -> bytes:
    name = f"follow-up/{VERSION}/{name}"
    with suppress(StoredFile.DoesNotExist):
        return files.get(study, name)
    with one_blas_thread():
        content = make()
    with suppress(IntegrityError):  # another request was quicker, or the exam is deleted
        files.put(study, name, content)
    return content


def survey_of(version: MaskVersion) -> Survey:
    stored = _kept_json(version.study, f"survey/{version.number}", lambda: _survey(version))
    burdens = {Disease(name): _burden(burden) for name, burden in stored["burdens"].items()}
    return Survey(stored["volumes_ml"], burdens)


class Registrar:
    """Registers the visits whose keys are these exams' ids."""

    def __init__(self, exams: list[Study]) -> None:
        self.exams = {str(study.id): study for study in exams}
        self._head = cache(self._read_head)  # the baseline's serves them all

    def __call__(self, baseline: Visit, visit: Visit) -> Registration:
        return _registration(
            _kept_json(
                self.exams[visit.key],
                f"{baseline.key}/registration",
                lambda: register_visit(baseline, visit, self._head),
            )
        )

    def _read_head(self, visit: Visit, sequence: Sequence) -> Head:
        scan = files.get_volume(self.exams[visit.key], studies.view_name(sequence))
        return head_in(scan, sequence)


def _kept_json(study: Study, name: str, make: Callable[[], Any]) -> Any:
    def packed() -> bytes:
        return igzip.compress(json.dumps(asdict(make()), default=np.ndarray.tolist).encode())

    return json.loads(igzip.decompress(kept(study, name, packed)))


def _survey(version: MaskVersion) -> Survey:
    study = version.study
    measured = {d.sequence_among(study.sequences) for d in Disease if d.region in study.regions}
    aligned = {s: files.get_volume(study, studies.view_name(s)) for s in measured}
    scanned = {s: files.get_grid(study, studies.source_name(s)) for s in measured}
    labels, brain = masks.read_labels(version), studies.read_brain(study)
    return survey_outline(labels, study.regions, aligned, scanned, brain)


def _registration(stored: dict[str, Any]) -> Registration:
    return Registration(np.array(stored["to_baseline"]), stored["score"])


def _burden(stored: dict[str, Any]) -> Burden:
    seen = Grid(tuple(stored["seen"]["shape"]), np.array(stored["seen"]["affine"]))
    foci = [
        Focus(**focus | {"center_mm": tuple(focus["center_mm"]), "cells": np.array(focus["cells"])})
        for focus in stored["foci"]
    ]
    return Burden(Sequence(stored["sequence"]), stored["slice_mm"], seen, foci)
