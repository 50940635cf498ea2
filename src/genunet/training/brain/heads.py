"""Heads with their brain masks, and stripped brains with their tumors, on cubic voxels."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np
import torch
from torch import Tensor

from genunet.errors import InputError
from genunet.imaging.resampling import resample, with_spacing
from genunet.imaging.volume import Grid, Volume, bounding_box
from genunet.preprocessing.brain_input import SPACING_MM
from genunet.sources.exam_files import ExamFiles
from genunet.sources.volume_files import read_volume

MASK_SUFFIX = "_brain.nii.gz"
SEQUENCE_NAMES = {"t1c": "t1ce", "t1cse": "t1ce"}


@dataclass(frozen=True)
class Head:
    """Tensors run to the right, the front and the top. The brain's median intensity is 1."""

    subject: str
    sequence: str
    image: Tensor
    brain: Tensor

    @property
    def name(self) -> str:
        return f"{self.subject}_{self.sequence}"


@dataclass(frozen=True)
class Donor:
    """A skull-stripped case, on the scale of `Head`."""

    images: dict[str, Tensor]
    brain: Tensor
    tumor: Tensor


def head_files(folder: Path) -> list[tuple[Path, Path]]:
    """Each SUBJECT_SEQUENCE.nii.gz, with its SUBJECT_SEQUENCE_brain.nii.gz."""
    masks = sorted(folder.glob(f"*_*{MASK_SUFFIX}"))
    if not masks:
        raise InputError(f"{folder} has no brain masks named SUBJECT_SEQUENCE{MASK_SUFFIX}")
    return [(m.with_name(m.name.removesuffix(MASK_SUFFIX) + ".nii.gz"), m) for m in masks]


def read_head(image_file: Path, mask_file: Path) -> Head:
    subject, _, sequence = mask_file.name.removesuffix(MASK_SUFFIX).rpartition("_")
    image, mask = read_volume(image_file).volume, read_volume(mask_file).volume
    grid = with_spacing(image.canonical().grid, SPACING_MM)
    brain = _on_grid(Volume(mask.voxels > 0, mask.affine), grid)
    if not (brain > 0.5).any():
        raise InputError(f"{mask_file.name} marks nothing in {image_file.name}")
    scaled = _scaled(_on_grid(image, grid), brain)
    return Head(subject, SEQUENCE_NAMES.get(sequence, sequence), scaled, brain)


def read_donor(files: ExamFiles) -> Donor:
    if len(files.labels) != 1:
        raise InputError(f"{files.name} needs one label file, such as CASE_seg.nii.gz")
    exam, labels = files.read(), read_volume(files.labels[0]).volume
    inside = Volume(exam.reference.voxels > 0, exam.reference.affine).canonical()
    box = bounding_box(inside.voxels, margin=8)
    if box is None or not labels.voxels.any():
        raise InputError(f"{files.name} has no brain or no tumor")
    grid = with_spacing(inside.grid.crop(box), SPACING_MM)
    brain = _on_grid(inside, grid)
    images = {s.value: _scaled(_on_grid(v, grid), brain).half() for s, v in exam.volumes.items()}
    tumor = _on_grid(Volume(labels.voxels > 0, labels.affine), grid)
    return Donor(images, brain.half(), tumor.half())


def _on_grid(volume: Volume, grid: Grid) -> Tensor:
    return torch.from_numpy(np.ascontiguousarray(resample(volume, grid).voxels))


def _scaled(image: Tensor, brain: Tensor) -> Tensor:
    return (image / image[(brain > 0.5) & (image > 0)].median()).clamp(0, 12)
