"""Checking every labelled case, and caching it as the network will see it."""

import hashlib
import json
import os
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy import ndimage

from genunet.errors import DataProblems, InputError, cause_of
from genunet.files import replacing, write_json
from genunet.imaging.exam import Sequence
from genunet.imaging.labels import CLASSES, Labels, LabelScheme, Region
from genunet.imaging.pieces import connected_pieces
from genunet.imaging.resampling import resample
from genunet.imaging.volume import Box, Mask, Volume, bounding_box
from genunet.preprocessing import prepare as preprocessing
from genunet.preprocessing.prepare import Prepared
from genunet.sources.archives import content_hash
from genunet.sources.exam_files import ExamFiles
from genunet.sources.label_files import LabelFile, label_files
from genunet.sources.layouts import find_exams
from genunet.sources.names import patient_of
from genunet.sources.walk import absolute

SET_ASIDE_FOLDERS = {"val", "valid", "validation", "test", "testing", "imagests", "imagesval"}
MAX_THREADS = 8
POINTS_PER_TISSUE = 100
MIN_LABELS_IN_BRAIN = 0.9


class Piece(NamedTuple):
    voxels: int
    point: list[int]  # its voxel nearest to its middle


@dataclass(frozen=True)
class Case:
    """A cached case. Arrays are mapped from disk, with axes (slice, row, column).

    They are copied on writing, because torch takes no read-only array.
    """

    name: str
    patient: str
    cache: Path  # without a suffix; its name is a hash of everything that went in

    @property
    def is_cached(self) -> bool:
        return all(
            self.cache.with_suffix(s).exists() for s in (".json", ".image.npy", ".labels.npy")
        )

    @property
    def image(self) -> NDArray[np.float16]:
        return np.load(self.cache.with_suffix(".image.npy"), mmap_mode="c")

    @property
    def labels(self) -> Labels:
        return np.load(self.cache.with_suffix(".labels.npy"), mmap_mode="c")

    @cached_property
    def facts(self) -> dict[str, Any]:
        """`counts` and sample `points` by tissue, and the `image_hash` that reveals copies."""
        return json.loads(self.cache.with_suffix(".json").read_bytes())

    @cached_property
    def shape(self) -> tuple[int, ...]:
        return self.labels.shape

    @cached_property
    def tumor_box(self) -> Box:
        """Holds every labelled voxel."""
        return (bounding_box(self.labels.T > 0) or (slice(0, 1),) * 3)[::-1]

    @cached_property
    def pieces(self) -> list[list[Piece]]:
        """The connected pieces of each tumor region."""
        labels, corner = self.labels[self.tumor_box], [side.start for side in self.tumor_box]
        return [list(_pieces(region.mask(labels), corner)) for region in Region]


def _pieces(mask: Mask, corner: list[int]) -> Iterator[Piece]:
    for indices in ndimage.value_indices(connected_pieces(mask)[0], ignore_value=0).values():
        voxels = np.transpose(indices) + corner
        nearest = np.square(voxels - voxels.mean(0)).sum(1).argmin()
        yield Piece(len(voxels), voxels[nearest].tolist())


def find_labelled(data: Path) -> tuple[list[ExamFiles], list[ExamFiles]]:
    """The exams to train on, and those that the data set itself keeps for testing."""
    depth = len(absolute(data).parts)
    used: list[ExamFiles] = []
    aside: list[ExamFiles] = []
    for exam in find_exams([data]):
        folders = {part.lower() for part in exam.folder.parts[depth:]}
        (aside if folders & SET_ASIDE_FOLDERS else used).append(exam)
    if not used:
        raise InputError(f"no training cases found in {data}")
    return used, aside


def check_and_cache(
    exams: list[ExamFiles],
    scheme: LabelScheme | None,
    spacing_mm: float,
    folder: Path,
    advance: Callable[[], None],
    trust_names: bool = False,
) -> list[Case]:
    """Raise one error that lists every faulty case."""
    folder.mkdir(exist_ok=True)
    # The option's reach depends on the whole tree. Without it each file is looked up alone, so
    # that a faulty dataset.json is one problem among the others.
    paths = [path for exam in exams for path in exam.labels] if scheme else []
    files = {file.path: file for file in label_files(paths, scheme)}

    def attempt(exam: ExamFiles) -> Case | str:
        try:
            _check_complete(exam)
            label_file = files.get(exam.labels[0]) or label_files(exam.labels)[0]
            return _cached(exam, label_file, spacing_mm, folder, trust_names)
        except (InputError, OSError, MemoryError, ModuleNotFoundError) as error:
            return f"  {exam.name}: {cause_of(error)}"

    outcomes = []
    with ThreadPoolExecutor(min(os.cpu_count() or 1, MAX_THREADS)) as pool:
        for outcome in pool.map(attempt, exams):
            outcomes.append(outcome)
            advance()
    if problems := [outcome for outcome in outcomes if isinstance(outcome, str)]:
        raise DataProblems(f"{len(problems)} of {len(exams)} cases cannot be used:", problems)
    return [outcome for outcome in outcomes if isinstance(outcome, Case)]


def remarks(cases: list[Case]) -> Iterator[str]:
    """What is worth a look, though it does not keep a case out."""
    first_with_image: dict[str, Case] = {}
    for case in cases:
        yield from (f"{case.name}: {warning}" for warning in case.facts["warnings"])
        if not any(case.facts["counts"][1:]):
            yield f"{case.name}: its labels hold no tumor"
        if (first := first_with_image.setdefault(case.facts["image_hash"], case)) is not case:
            labels = "the same" if first.facts["counts"] == case.facts["counts"] else "other"
            yield f"{case.name}: the same scans as {first.name}, with {labels} labels"


def _check_complete(exam: ExamFiles) -> None:
    if exam.problem:
        raise InputError(exam.problem)
    faults = []
    if missing := [s.display for s in Sequence if s not in exam.sequences]:
        faults.append(f"missing sequence: no {' or '.join(missing)} (training needs all four)")
    if len(exam.labels) != 1:
        names = ", ".join(path.name for path in exam.labels) or "none"
        faults.append(f"one label file is needed, such as CASE_seg.nii.gz; found {names}")
    if faults:
        raise InputError("; ".join(faults))


def _cached(
    exam: ExamFiles, label_file: LabelFile, spacing_mm: float, folder: Path, trust_names: bool
) -> Case:
    schemes = [s and dict(s.tissues) for s in (*label_file.layout, None, label_file.option)]
    inputs = [
        preprocessing.VERSION,
        spacing_mm,
        exam.hashes(),
        content_hash(label_file.path),
        schemes,
    ]
    key = hashlib.sha256(json.dumps([exam.name, inputs]).encode()).hexdigest()[:32]
    case = Case(exam.name, patient_of(exam.case), folder / key)
    if case.is_cached:
        return case
    truth = label_file.read()
    prepared = preprocessing.prepare(exam.read(), spacing_mm, trust_names)
    image = prepared.image.voxels.T.astype(np.float16)
    labels = _on_working_grid(truth, prepared, label_file.path.name).T
    for suffix, array in ((".image.npy", image), (".labels.npy", labels)):
        with replacing(case.cache.with_suffix(suffix)) as partial:
            np.save(partial, array)
    facts = _facts(image, labels, prepared.brain.voxels.T)
    write_json(case.cache.with_suffix(".json"), facts | {"warnings": prepared.quality.warnings})
    return case


def _on_working_grid(truth: Volume, prepared: Prepared, name: str) -> Labels:
    if not truth.oriented_like(prepared.source.affine).grid.matches(prepared.source):
        raise InputError(f"{name} does not lie on the T1ce's grid")
    grid = prepared.image.grid
    shares = [resample(Volume(truth.voxels == t, truth.affine), grid).voxels for t in CLASSES][1:]
    tumor = np.sum(shares, axis=0) > 0.5
    labels = np.zeros(grid.shape, np.uint8, order="F")
    labels[tumor] = 1 + np.argmax([share[tumor] for share in shares], axis=0)
    total_mm3 = np.count_nonzero(truth.voxels) * truth.grid.voxel_mm3
    inside_mm3 = sum(float(share[prepared.brain.voxels].sum()) for share in shares) * grid.voxel_mm3
    if inside_mm3 < MIN_LABELS_IN_BRAIN * total_mm3:
        raise InputError(f"{1 - inside_mm3 / total_mm3:.0%} of {name}'s tumor is outside the brain")
    return labels


def _facts(image: NDArray[np.float16], labels: Labels, brain: NDArray[np.bool_]) -> dict[str, Any]:
    rng = np.random.default_rng(0)
    counts, points = [], []
    for tissue in CLASSES:
        found = np.flatnonzero((labels == tissue) & brain)
        chosen = rng.choice(found, min(len(found), POINTS_PER_TISSUE), replace=False)
        counts.append(len(found))
        points.append(np.transpose(np.unravel_index(chosen, labels.shape)).tolist())
    return {
        "counts": counts,
        "points": points,
        "image_hash": hashlib.sha256(image.data).hexdigest(),
    }
