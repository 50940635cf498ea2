"""One exam: prepare, predict, describe. The steps can be called apart."""

import threading
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any

from genunet import __version__
from genunet.errors import UsageError
from genunet.imaging.exam import Sequence
from genunet.imaging.volume import Volume
from genunet.measurement.lesions import find_lesions, total_volumes_ml
from genunet.preprocessing.prepare import Prepared, prepare
from genunet.results.preview import draw_preview
from genunet.results.result import Result
from genunet.runtime.choice import Runtime, open_runtime
from genunet.runtime.model_folder import GRAPH, ModelFolder
from genunet.segmentation.outline import Outline, outline
from genunet.sources.exam_files import ExamFiles
from genunet.sources.layouts import exam_from_files, find_exams

PathLike = str | Path


class Segmenter:
    """Keeps a model loaded. One segmenter may serve several threads."""

    def __init__(
        self, model: PathLike | None = None, *, device: str = "auto", bf16: bool = True
    ) -> None:
        self.model = ModelFolder.open(model)
        self._one_at_a_time = threading.Lock()
        loader = ThreadPoolExecutor(1)  # the first exam is read meanwhile
        self._loading = loader.submit(open_runtime, self.model, device, bf16)
        loader.shutdown(wait=False)

    @property
    def runtime(self) -> Runtime:
        return self._loading.result()

    def segment(self, path: PathLike | None = None, **files: PathLike) -> Result:
        """Segment the exam in a folder, or the files named as t1=, t1ce=, t2= and flair=."""
        return self.segment_files(_one_exam(path, files))

    def segment_files(self, exam: ExamFiles, inputs: dict[str, Any] | None = None) -> Result:
        """`inputs` are the exam's hashes, where the caller has them already."""
        inputs = inputs or exam.hashes()
        prepared = self.prepare(exam)
        return describe(exam.name, prepared, self.predict(prepared), self.provenance(inputs))

    def prepare(self, exam: ExamFiles) -> Prepared:
        return prepare(exam.read(), self.model.spacing_mm)

    def predict(self, prepared: Prepared) -> Outline:
        with self._one_at_a_time:  # a pass uses every core, and its memory is reused
            probabilities = self.runtime.predict(prepared.image.voxels.T).T
            return outline(
                Volume(probabilities, prepared.image.affine), prepared.brain, prepared.source
            )

    def provenance(self, inputs: dict[str, Any]) -> dict[str, Any]:
        """All that a result depends on. While it stays the same, so does the result."""
        return {
            "inputs": inputs,
            "model": {
                "sha256": self.model.hashes[GRAPH],
                "form": self.model.form.value,
                "runtime": self.runtime.name,
            },
            "genunet_version": __version__,
        }


def segment(
    path: PathLike | None = None,
    *,
    model: PathLike | None = None,
    device: str = "auto",
    bf16: bool = True,
    **files: PathLike,
) -> Result:
    """Segment one exam. Nothing is written until `Result.save`."""
    exam = _one_exam(path, files)
    return Segmenter(model, device=device, bf16=bf16).segment_files(exam)


def describe(name: str, prepared: Prepared, found: Outline, provenance: dict[str, Any]) -> Result:
    """Measure and draw labels, whether the model made them or someone corrected them."""
    volumes_ml, lesions = total_volumes_ml(found.labels), find_lesions(found.labels, prepared.brain)
    warnings = list(prepared.warnings)
    images = {s: prepared.sequence(s) for s in (Sequence.T1CE, Sequence.FLAIR)}
    return Result(
        name=name,
        labels=found.labels,
        volumes_ml=volumes_ml,
        lesions=lesions,
        removed_specks_ml=[round(mm3 / 1000, 3) for mm3 in found.removed_mm3],
        warnings=warnings,
        preview_png=draw_preview(name, images, found.labels, volumes_ml, lesions, warnings),
        provenance=provenance,
    )


def _one_exam(path: PathLike | None, files: dict[str, PathLike]) -> ExamFiles:
    if (path is None) == (not files):
        raise UsageError("give either an exam's folder, or its files as t1=, t1ce=, t2= and flair=")
    if path is None:
        return exam_from_files(files)
    exams = find_exams([Path(path)])
    if len(exams) != 1:
        advice = "; segment_cohort takes several" if exams else ""
        raise UsageError(f"{path} holds {len(exams)} exams{advice}")
    return exams[0]
