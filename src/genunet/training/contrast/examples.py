"""Correctly named exams, sampled as the contrast check samples them."""

from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from genunet.imaging.exam import Exam, Sequence
from genunet.imaging.resampling import overlap_weights
from genunet.imaging.volume import Mask, Voxels
from genunet.preprocessing.contrast_features import Probe, Samples
from genunet.preprocessing.intensity import normalize
from genunet.preprocessing.prepare import prepare
from genunet.sources.layouts import find_exams
from genunet.sources.names import parse_name
from genunet.sources.volume_files import read_volume, stem_of
from genunet.training.appearance import NO_SIGNAL

DEGRADED_COPIES = 2
CUT_SHORT_SHARE = 0.25


@dataclass(frozen=True, eq=False)
class Example:
    subject: str
    images: dict[Sequence, Samples]


def from_cases(folder: Path) -> Iterator[Example]:
    for files in find_exams([folder]):
        yield from _examples(files.read())


def from_heads(folder: Path) -> Iterator[Example]:
    for mask in sorted(folder.glob("*_brain.nii.gz")):
        image = mask.with_name(mask.name.replace("_brain", ""))
        named = parse_name(stem_of(image) or "")
        if named and isinstance(named.role, Sequence):
            volumes = {named.role: read_volume(image).volume}
            yield from _examples(Exam(named.case, volumes, brain_mask=read_volume(mask).volume))


def _examples(exam: Exam) -> Iterator[Example]:
    prepared = prepare(exam, trust_names=True)
    brain = prepared.brain.voxels
    probe, rng = Probe(brain, 1.0), np.random.default_rng(list(exam.name.encode()))
    images = {sequence: prepared.sequence(sequence).voxels for sequence in exam.volumes}
    yield Example(exam.name, {s: probe.sample(v, prepared.blind[s]) for s, v in images.items()})
    for _ in range(DEGRADED_COPIES):
        samples = {}
        for sequence, image in images.items():
            blind = prepared.blind[sequence] | _beyond_view(brain, rng)
            samples[sequence] = probe.sample(_degraded(image, blind, brain, rng), blind)
        yield Example(exam.name, samples)


def _beyond_view(brain: Mask, rng: np.random.Generator) -> Mask:
    beyond = np.zeros_like(brain)
    if rng.random() < CUT_SHORT_SHARE:
        slices = np.moveaxis(beyond, rng.choice(3, p=[0.2, 0.2, 0.6]), 0)[:: rng.choice([-1, 1])]
        slices[: int(rng.uniform(0.15, 0.4) * len(slices))] = True
    return beyond & brain


def _degraded(image: Voxels, blind: Mask, brain: Mask, rng: np.random.Generator) -> Voxels:
    """With noise, shading from one side, and thick slices."""
    slices = image.T - NO_SIGNAL + rng.uniform(0, 0.25) * rng.standard_normal(image.T.shape, "f")
    for axis in np.ix_(*(np.linspace(-1, 1, n, dtype="f") for n in slices.shape)):
        slices *= 1 + rng.uniform(-0.12, 0.12) * axis
    count, thickness = len(slices), rng.uniform(1, 6)
    centers = np.arange(0, count + thickness, thickness)
    blur = overlap_weights(np.arange(count) / thickness, 1, len(centers))
    blur = blur @ overlap_weights(centers, thickness, count)
    result = np.empty_like(image)
    normalize(np.tensordot(blur, slices * brain.T, 1).T * ~blind, brain, "image", out=result)
    return result
