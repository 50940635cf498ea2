"""Drawing training patches. Every spatial change is one resampling of the cached case."""

import numpy as np
import torch
from numpy.typing import NDArray
from scipy.spatial.transform import Rotation
from torch import Tensor
from torch.nn import functional

from genunet.imaging.exam import Sequence
from genunet.imaging.labels import CLASSES
from genunet.training.cases import Case
from genunet.training.settings import Settings

MAX_TILT_DEGREES = 30
SCALE_RANGE = (0.75, 1.35)
WARP_MM = 5.0
DEVICE_MEMORY_SHARE = 0.25


class PatchSampler:
    def __init__(self, cases: list[Case], settings: Settings, device: torch.device) -> None:
        self.cases, self.device = cases, device
        self.data, self.chances = settings.data, settings.augmentation
        axis = torch.arange(self.data.patch, device=device) - (self.data.patch - 1) / 2
        self.offsets = torch.stack(torch.meshgrid(axis, axis, axis, indexing="ij"), -1)
        # A GPU keeps the cases that fit; on the CPU the system's file cache does that.
        self.kept: dict[Case, tuple[Tensor, Tensor]] = {}
        self.room = 0.0
        if device.type == "cuda":
            self.room = DEVICE_MEMORY_SHARE * torch.cuda.mem_get_info(device)[0]

    def draw(self, rng: np.random.Generator) -> tuple[Tensor, Tensor]:
        """A batch of images, and of soft labels with one channel for each tissue."""
        chosen = rng.choice(len(self.cases), self.data.batch)
        patches = torch.cat([self._patch(self.cases[index], rng) for index in chosen])
        image, tumor = patches[:, : len(Sequence)], patches[:, len(Sequence) :]
        return image, torch.cat([(1 - tumor.sum(1, keepdim=True)).clamp_(min=0), tumor], 1)

    def _patch(self, case: Case, rng: np.random.Generator) -> Tensor:
        image, labels = self._load(case)
        shape = np.array(labels.shape)
        matrix, center = self._pose(rng), self._center(case, shape, rng)
        points = self.offsets @ to_device(matrix.T, self.device) + to_device(center, self.device)
        if rng.random() < self.chances.warp:
            reach = WARP_MM / self.data.spacing_mm * rng.random()
            knots = to_device(rng.normal(0, reach, (1, 3, 6, 6, 6)), self.device)
            points += smooth_field(knots, points.shape[:3])[0].permute(1, 2, 3, 0)
        if rng.random() < self.chances.mirror_hemisphere:  # gives two tumors, or none
            middle = (shape[2] - 1) / 2
            points[..., 2] = middle + rng.choice([-1, 1]) * (points[..., 2] - middle).abs()
        grid = ((points + 0.5) * to_device(2 / shape, self.device) - 1).flip(-1)
        source = torch.empty((len(Sequence) + len(CLASSES) - 1, *labels.shape), device=self.device)
        source[: len(Sequence)] = image
        for channel, tissue in enumerate(CLASSES[1:], len(Sequence)):
            source[channel] = labels == tissue.value
        return functional.grid_sample(source[None], grid[None], align_corners=False)

    def _pose(self, rng: np.random.Generator) -> NDArray[np.float64]:
        matrix = np.diag(np.where(rng.random(3) < self.chances.flip, -1.0, 1.0))
        if rng.random() < self.chances.turn_over:  # some headers misname the axes
            matrix = matrix[rng.permutation(3)]
        if rng.random() < self.chances.rotate:
            angles = rng.uniform(-MAX_TILT_DEGREES, MAX_TILT_DEGREES, 3)
            matrix = Rotation.from_euler("xyz", angles, degrees=True).as_matrix() @ matrix
        if rng.random() < self.chances.scale:
            matrix = matrix * np.exp(rng.uniform(*np.log(SCALE_RANGE)) + rng.normal(0, 0.05, 3))
        return matrix

    def _center(
        self, case: Case, shape: NDArray[np.int_], rng: np.random.Generator
    ) -> NDArray[np.float64]:
        healthy, *tumor = case.facts["points"]
        present = [points for points in tumor if points]
        on_tumor = present and rng.random() < self.data.tumor_share
        points = present[rng.integers(len(present))] if on_tumor else healthy or present[0]
        size = self.data.patch
        center = points[rng.integers(len(points))] + rng.uniform(-size / 4, size / 4, 3)
        inset = np.minimum(0.4 * size, shape / 2)  # little of a patch is spent outside the head
        # On a voxel corner, so that a patch that is only flipped is not blurred.
        return np.floor(np.clip(center, inset, shape - inset)) + 0.5

    def _load(self, case: Case) -> tuple[Tensor, Tensor]:
        if case in self.kept:
            return self.kept[case]
        image, labels = (torch.tensor(a, device=self.device) for a in (case.image, case.labels))
        if (size := image.nbytes + labels.nbytes) <= self.room:
            self.room -= size
            self.kept[case] = image, labels
        return image, labels


def to_device(values: NDArray[np.generic], device: torch.device) -> Tensor:
    """As float32, without waiting for the device."""
    return torch.from_numpy(np.array(values, np.float32, order="C")).to(device, non_blocking=True)


def smooth_field(knots: Tensor, size: torch.Size) -> Tensor:
    return functional.interpolate(knots, size, mode="trilinear", align_corners=True)
