"""One exam: prepare, predict, describe. The steps can be called apart."""

import threading
from collections.abc import Collection, Iterable
from concurrent.futures import ThreadPoolExecutor
from copy import deepcopy
from dataclasses import replace
from functools import cache, partial
from pathlib import Path
from typing import Any

from genunet import __version__
from genunet.errors import InputError, UsageError
from genunet.imaging.exam import Exam, Sequence
from genunet.imaging.labels import Region, Tissue
from genunet.imaging.volume import Volume
from genunet.pipeline import extras as extra
from genunet.pipeline.blas import one_blas_thread
from genunet.pipeline.description import describe, with_dicom
from genunet.pipeline.extras import Extra, extras_named
from genunet.preprocessing.prepare import Prepared, prepare
from genunet.results.result import Result
from genunet.runtime import brain_model
from genunet.runtime.choice import Runtime, open_runtime
from genunet.runtime.forms import choose_form
from genunet.runtime.model_folder import ModelFolder
from genunet.runtime.precision import Precision
from genunet.segmentation.coverage import judge_tumor_coverage
from genunet.segmentation.flips import average_over_flips
from genunet.segmentation.outline import LIKELY, Outline, outline
from genunet.segmentation.support import assessable_regions
from genunet.sources.exam_files import ExamFiles
from genunet.sources.layouts import exam_from_files, find_exams

PathLike = str | Path


class Segmenter:
    """Keeps a model loaded. One segmenter may serve several threads."""

    def __init__(
        self,
        model: PathLike | None = None,
        *,
        prune: str | None = None,
        device: str = "auto",
        precision: str = "auto",
        trust_names: bool = False,
    ) -> None:
        """`prune` is a form or "auto"; `form_reason` then tells what "auto" went by."""
        self.model, self.trust_names = ModelFolder.open(model), trust_names
        self.form, self.form_reason = choose_form(self.model, prune)
        self._one_at_a_time = threading.Lock()  # a pass uses every core
        self._precision = Precision.named(precision)
        self._open = cache(partial(open_runtime, self.model, self.form, device))
        loader = ThreadPoolExecutor(1)  # the first exam is read meanwhile
        self._loading = loader.submit(self._open, self._precision)
        loader.shutdown(wait=False)

    @property
    def runtime(self) -> Runtime:
        return self._loading.result()

    def runtime_for(self, sequences: Collection[Sequence]) -> Runtime:
        """With a sequence missing int8 costs too much Dice, so it has to be asked for."""
        unasked = self.runtime.precision is Precision.INT8 and self._precision is Precision.AUTO
        return self._open(Precision.FP32) if unasked and _any_missing(sequences) else self.runtime

    def segment(
        self, path: PathLike | None = None, *, save: Iterable[str] = (), **files: PathLike | None
    ) -> Result:
        """Segment the exam at a path, or the files named as t1=, t1ce=, t2= and flair=."""
        return self.segment_files(_one_exam(path, files), extras_named(save))

    @one_blas_thread()
    def segment_files(self, files: ExamFiles, extras: Collection[Extra] = ()) -> Result:
        inputs = files.hashes()
        regions = self._regions(files.sequences)
        exam = files.read()
        prepared = self.prepare(exam)
        volumes = extra.aligned_images(exam, prepared) if Extra.ALIGNED in extras else {}
        del exam  # its memory serves the network
        if Extra.BRAIN_MASK in extras:
            volumes |= extra.brain_mask(prepared)
        found = self.predict(prepared, regions)
        if Extra.PROBABILITIES in extras:
            volumes |= extra.probability_maps(found, prepared)
        if Extra.UNCERTAINTY in extras:
            volumes[Extra.UNCERTAINTY.value] = self.uncertainty(prepared, found)
        provenance = self.provenance(prepared.sequences, extras)
        result = replace(
            describe(files.name, prepared, found),
            extra_volumes=volumes,
            transforms=prepared.transforms if Extra.TRANSFORMS in extras else {},
            provenance={"inputs": inputs, "source_id": files.source_id, **provenance},
            source_folder=files.folder,
        )
        return with_dicom(result, files) if files.is_dicom else result

    @one_blas_thread()
    def prepare(self, exam: Exam) -> Prepared:
        return prepare(exam, self.model.spacing_mm, self.trust_names)

    @one_blas_thread()
    def predict(self, prepared: Prepared, regions: tuple[Region, ...] = ()) -> Outline:
        """By default, of the regions that the exam's sequences support."""
        regions = regions or self._regions(prepared.sequences)
        probabilities = self._probabilities(prepared)
        found = outline(probabilities, prepared.brain, prepared.source, regions)
        tumor = probabilities.voxels[..., Tissue.BACKGROUND] < LIKELY
        quality = deepcopy(prepared.quality)
        in_brain = Volume(tumor & prepared.brain.voxels, prepared.brain.affine)
        judge_tumor_coverage(in_brain, prepared.blind, found.labels, quality)
        return replace(found, quality=quality, probabilities=probabilities)

    @one_blas_thread()
    def uncertainty(self, prepared: Prepared, found: Outline) -> Volume:
        """Of an outline from `predict`, whose passes are not made again."""
        maps = found.probabilities
        assert maps is not None
        if not _any_missing(prepared.sequences):
            maps = self._over_flips(Volume(maps.voxels.copy("F"), maps.affine), prepared)
        return extra.uncertainty_map(maps, prepared, found.regions)

    def provenance(
        self, sequences: Collection[Sequence], extras: Collection[Extra]
    ) -> dict[str, Any]:
        """All that a result depends on, besides its inputs."""
        return {
            "model": {
                "sha256": self.model.sha256,
                "form": self.form.value,
                "runtime": self.runtime_for(sequences).name,
                "brain_extractor_sha256": brain_model.bundled().sha256,
            },
            "options": {"trust_names": self.trust_names, "save": sorted(map(str, extras))},
            "genunet_version": __version__,
        }

    def _regions(self, sequences: Collection[Sequence]) -> tuple[Region, ...]:
        missing = [s.display for s in Sequence if s not in sequences]
        if missing and not self.model.serves_subsets:
            raise InputError(
                f"missing sequence: no {' or '.join(missing)}; this model needs all four"
            )
        return assessable_regions(sequences)

    def _probabilities(self, prepared: Prepared) -> Volume:
        with self._one_at_a_time:
            maps = self.runtime_for(prepared.sequences).predict(prepared.image.voxels.T)
        plain = Volume(maps.T, prepared.image.affine)
        # With a sequence missing the model is less steady, and averaging is worth its time.
        return self._over_flips(plain, prepared) if _any_missing(prepared.sequences) else plain

    def _over_flips(self, plain: Volume, prepared: Prepared) -> Volume:
        """In place."""
        if self.model.serves_mirrored:
            predict = self.runtime_for(prepared.sequences).predict
            with self._one_at_a_time:
                average_over_flips(plain.voxels.T, predict, prepared.image.voxels.T)
        return plain


def _any_missing(sequences: Collection[Sequence]) -> bool:
    return len(sequences) < len(Sequence)


def segment(
    path: PathLike | None = None,
    *,
    model: PathLike | None = None,
    prune: str | None = None,
    device: str = "auto",
    precision: str = "auto",
    trust_names: bool = False,
    save: Iterable[str] = (),
    **files: PathLike | None,
) -> Result:
    """Segment one exam. Nothing is written until `Result.save`."""
    segmenter = Segmenter(
        model, prune=prune, device=device, precision=precision, trust_names=trust_names
    )
    return segmenter.segment(path, save=save, **files)


def _one_exam(path: PathLike | None, named: dict[str, PathLike | None]) -> ExamFiles:
    if "labels" in named:
        raise UsageError("labels= belongs to Result.save and segment_cohort")
    for option in named.keys() & {"model", "prune", "device", "precision", "trust_names"}:
        raise UsageError(f"{option}= belongs to Segmenter(), not to its segment method")
    files = {role: file for role, file in named.items() if file is not None}
    if (path is None) == (not files):
        raise UsageError("give either an exam's path, or its files as t1=, t1ce=, t2= and flair=")
    if path is None:
        return exam_from_files(files)
    exams = find_exams([Path(path)])
    if len(exams) != 1:
        advice = "; segment_cohort takes several" if exams else ""
        raise UsageError(f"the path holds {len(exams)} exams{advice}")
    return exams[0]
