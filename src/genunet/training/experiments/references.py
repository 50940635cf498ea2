"""What scoring needs beside a cached case: its brain, its place, and its labels as they came."""

from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Self

import numpy as np

from genunet.files import replacing
from genunet.imaging.exam import Sequence
from genunet.imaging.labels import Labels, LabelScheme
from genunet.imaging.resampling import resample
from genunet.imaging.volume import Volume, Voxels
from genunet.pipeline.blas import one_blas_thread
from genunet.preprocessing.prepare import prepare
from genunet.results.planes import AXIAL
from genunet.sources.exam_files import ExamFiles
from genunet.sources.label_files import LabelFile, label_files
from genunet.training.cases import Case


@dataclass(frozen=True, eq=False)
class Reference:
    brain: Volume  # on the grid of the case's image
    labels: Volume  # canonical, at their own resolution
    level: int  # the axial slice with the most tumor
    flair: Voxels  # on that slice

    @classmethod
    def of(cls, case: Case) -> Self:
        with np.load(_path(case)) as saved:
            brain = Volume(saved["brain"], saved["brain_affine"])
            labels = Volume(saved["labels"], saved["labels_affine"])
            return cls(brain, labels, int(saved["level"]), saved["flair"])

    def cut(self, labels: Labels) -> Labels:
        """The same slice of labels that lie on this one's grid."""
        return AXIAL.cut(labels, np.full(3, self.level))


@one_blas_thread()
def cache_references(
    exams: list[ExamFiles],
    cases: list[Case],
    scheme: LabelScheme | None,
    spacing_mm: float,
    advance: Callable[[], None],
) -> None:
    files = {file.path: file for file in label_files([e.labels[0] for e in exams], scheme)}
    for exam, case in zip(exams, cases, strict=True):
        if not _path(case).exists():
            _cache(exam, files[exam.labels[0]], spacing_mm, _path(case))
        advance()


def _cache(files: ExamFiles, label_file: LabelFile, spacing_mm: float, path: Path) -> None:
    exam, labels = files.read(), label_file.read().canonical()
    prepared = prepare(exam, spacing_mm, trust_names=True)  # they were checked with the case
    level = int(np.count_nonzero(labels.voxels, axis=(0, 1)).argmax())
    rows, columns, _ = labels.grid.shape
    plane = labels.grid.crop((slice(0, rows), slice(0, columns), slice(level, level + 1)))
    flair = exam.volumes[Sequence.FLAIR].moved(prepared.transforms[Sequence.FLAIR])
    with replacing(path) as partial:
        np.savez_compressed(
            partial,
            brain=prepared.brain.voxels,
            brain_affine=prepared.brain.affine,
            labels=labels.voxels,
            labels_affine=labels.affine,
            level=level,
            flair=np.nan_to_num(AXIAL.cut(resample(flair, plane).voxels, np.zeros(3, int))),
        )


def _path(case: Case) -> Path:
    return case.cache.with_suffix(".reference.npz")
