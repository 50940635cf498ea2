"""Augmentation of how a batch looks: tumors, scanners and protocols that the data lacks."""

from collections.abc import Callable

import numpy as np
import torch
from numpy.random import Generator
from numpy.typing import NDArray
from torch import Tensor
from torch.nn import functional

from genunet.imaging.exam import Sequence
from genunet.imaging.labels import Tissue
from genunet.imaging.resampling import overlap_weights
from genunet.preprocessing.intensity import LIMIT
from genunet.training.boxes import cutout_box, erase_box
from genunet.training.data_settings import Augmentation
from genunet.training.streams import Streams
from genunet.training.tensors import boxed, smooth_field, span, to_device

# About where no signal lies on the normalized scale; shading and gamma act from there.
NO_SIGNAL = -3.5
T1, T1CE = (list(Sequence).index(sequence) for sequence in (Sequence.T1, Sequence.T1CE))
SUBSETS = np.arange(1, 2 ** len(Sequence) - 1)[:, None] >> np.arange(len(Sequence)) & 1
# Clinics rarely lack the T1ce, or have one sequence alone.
SUBSET_ODDS = (1 + SUBSETS[:, T1CE]) * np.where(SUBSETS.sum(1) > 1, 2, 1)
# Each sequence's least and greatest signal in a cyst: from clear fluid to fluid rich in protein.
FLUID = np.array([(-2.2, -0.8), (-2.6, -0.8), (1.8, 5.5), (-3.0, 1.0)])
GRAIN_KNOTS = 32

Chosen = NDArray[np.bool_]  # (sample, 1)


class Appearance:
    """One batch's random changes, made in place. Images are (sample, sequence, slice, row, column).

    Each change is a method with the name of its setting, and gets the samples from the first
    that it is chosen for to the last.
    """

    def __init__(self, chances: Augmentation, spacing_mm: float, rng: Generator) -> None:
        self.chances, self.spacing_mm, self.streams = chances, spacing_mm, Streams(rng)

    def __call__(self, image: Tensor, target: Tensor) -> tuple[Tensor, Tensor]:
        brain = torch.maximum(image.amax(1, keepdim=True), -image.amin(1, keepdim=True)).gt_(1e-3)
        self._paste_tumor(image, target, brain)
        self._apply(self.tumor_contrast, image, target)
        self._apply(self.cyst, image, target)
        for change in (self.contrast, self.shading, self.noise, self.thick_slices, self.cut_short):
            self._apply(change, image)
        self._apply(self.erase, image, brain)
        self._apply(self.cutout, image)
        image.clamp_(-LIMIT, LIMIT).mul_(brain)
        self._apply(self.drop_sequences, image)  # last, so that nothing refills a missing one
        return image, target

    def _apply(self, change: Callable[..., None], *batch: Tensor) -> None:
        if (chosen := self._chosen(change.__name__, batch[0])).any():
            rows = span(np.flatnonzero(chosen))
            change(chosen[rows], self.streams[change.__name__], *(part[rows] for part in batch))

    def _chosen(self, name: str, image: Tensor) -> Chosen:
        return self.streams[name].random((len(image), 1)) < getattr(self.chances, name)

    def _paste_tumor(self, image: Tensor, target: Tensor, brain: Tensor) -> None:
        """Set the previous sample's tumor into this sample's brain."""
        if not (chosen := self._chosen("paste_tumor", image)).any():
            return
        rows = span(np.flatnonzero(chosen))
        new_image, new_target, new_brain = (
            torch.stack([part[sample - 1] for sample in range(rows.start, rows.stop)])
            for part in (image, target, brain)
        )
        share = _around_tumor(new_target) * new_brain * brain[rows] * _each(chosen[rows], image)
        image[rows].lerp_(new_image, share)
        target[rows].lerp_(new_target, share)

    def tumor_contrast(self, chosen: Chosen, rng: Generator, image: Tensor, target: Tensor) -> None:
        """Fainter or brighter lesions, and a weaker or stronger dose of contrast agent."""
        gain = rng.uniform(-0.45, 0.2, image.shape[:2]) * chosen
        image.addcmul_(image, _each(gain, image) * _around_tumor(target))
        dose = rng.uniform(-0.5, 0.25, chosen.shape) * chosen * (gain[:, [T1CE]] > -0.2)
        image[:, T1CE].addcmul_(_each(dose, image)[:, 0], image[:, T1CE] - image[:, T1])

    def cyst(self, chosen: Chosen, rng: Generator, image: Tensor, target: Tensor) -> None:
        """Fill lobes of the tumor with fluid, inside a thin wall. They count as core."""
        for sample in np.flatnonzero(chosen):
            scans, tissues = image[sample], target[sample]
            host = 1 - tissues[Tissue.BACKGROUND]
            if rng.random() < 0.5:
                host -= tissues[Tissue.EDEMA]
            knots = to_device(rng.normal(rng.uniform(-0.2, 0.8), 1, (5, 5, 5)), image.device)
            lobes = smooth_field(knots[None], image.shape[2:])[0]
            depth = _blurred(host[None, None])[0, 0].sub_(rng.uniform(0.75, 0.9)).mul_(10)
            share = torch.minimum(depth, lobes.mul_(10)).clamp_(0, 1)
            # With a grain, or the network would know a cyst by its evenness.
            grain = rng.normal(0, rng.uniform(0.05, 0.3), (len(scans), *[GRAIN_KNOTS] * 3))
            fluid = to_device(grain + rng.uniform(*FLUID.T).reshape(-1, 1, 1, 1), image.device)
            scans.lerp_(smooth_field(fluid, image.shape[2:]), share)
            tissues.mul_(1 - share)[Tissue.CORE].add_(share)

    def contrast(self, chosen: Chosen, rng: Generator, image: Tensor) -> None:
        log_gamma, log_gain, shift = (
            _each(rng.uniform(-reach, reach, image.shape[:2]) * chosen, image)
            for reach in (0.6, 0.35, 0.3)
        )
        # A power curve whose slope stays 1 at the brain's typical intensity.
        relative, gamma = (image / -NO_SIGNAL).add_(1).clamp_(min=0.05), log_gamma.exp()
        image.add_(relative, alpha=NO_SIGNAL).sub_(NO_SIGNAL)
        image.addcmul_(relative.pow_(gamma).sub_(1), -NO_SIGNAL / gamma)
        image.mul_(log_gain.exp()).add_(shift)

    def shading(self, chosen: Chosen, rng: Generator, image: Tensor) -> None:
        strength = rng.uniform(0, 0.2, image.shape[:2]) * chosen
        knots = rng.normal(size=(*image.shape[:2], 3, 3, 3)) * strength[..., None, None, None]
        field = smooth_field(to_device(np.exp(knots), image.device), image.shape[2:])
        image.sub_(NO_SIGNAL).mul_(field).add_(NO_SIGNAL)

    def noise(self, chosen: Chosen, rng: Generator, image: Tensor) -> None:
        level = rng.uniform(0, 0.3, image.shape[:2]) * chosen
        # Not torch's shared generator, from which the network draws.
        source = torch.Generator(image.device).manual_seed(int(rng.integers(2**63)))
        noise = torch.randn(image.shape, generator=source, device=image.device)
        image.addcmul_(noise, _each(level, image))

    def thick_slices(self, chosen: Chosen, rng: Generator, image: Tensor) -> None:
        """Average slabs and interpolate them back, slightly misplaced, as 2D scans arrive."""
        size = image.shape[-1]
        for sample in np.flatnonzero(chosen):
            all_axial = rng.random() < 0.35
            for sequence in range(image.shape[1]):
                if not all_axial and rng.random() < 0.5:
                    continue
                axis = 0 if all_axial else rng.choice(3, p=[0.6, 0.2, 0.2])
                thickness = max(rng.uniform(1.5, 7) / self.spacing_mm, 1)
                centers = np.arange(-rng.random() * thickness, size + thickness, thickness)
                slabs = overlap_weights(centers.clip(0, size - 1), thickness, size)
                places = np.arange(size) + rng.normal(0, 0.5 / self.spacing_mm)
                back = overlap_weights((places - centers[0]) / thickness, 1, len(centers))
                slabs /= slabs.sum(1, keepdims=True)
                rows = image[sample, sequence].movedim(axis, 1)
                rows.copy_(to_device(back, image.device) @ (to_device(slabs, image.device) @ rows))

    def cut_short(self, chosen: Chosen, rng: Generator, image: Tensor) -> None:
        """One sequence's field of view ends inside the brain."""
        for sample in np.flatnonzero(chosen):
            sequence = image[sample, rng.integers(image.shape[1])]
            rows = sequence.movedim(rng.choice(3, p=[0.6, 0.2, 0.2]), 0)
            depth = rng.integers(1, len(rows) // 3)
            lost = slice(depth) if rng.random() < 0.5 else slice(-depth, None)
            rows[lost] = NO_SIGNAL + rng.uniform(-1, 1.5)

    def erase(self, chosen: Chosen, rng: Generator, image: Tensor, brain: Tensor) -> None:
        """Hide a box under black, or under each sequence's mean over the brain in it."""
        for sample in np.flatnonzero(chosen):
            box = erase_box(image.shape[-1], rng)
            hidden, inside = boxed(image[sample], box), boxed(brain[sample], box)
            if self.chances.erase_fill == "mean":
                total = (hidden * inside).sum((1, 2, 3), keepdim=True)
                hidden.copy_(total / inside.sum().clamp(min=1))
            else:
                hidden.fill_(NO_SIGNAL)

    def cutout(self, chosen: Chosen, rng: Generator, image: Tensor) -> None:
        for sample in np.flatnonzero(chosen):
            boxed(image[sample], cutout_box(image.shape[-1], rng)).zero_()

    def drop_sequences(self, chosen: Chosen, rng: Generator, image: Tensor) -> None:
        """Keep any smaller set of sequences; a missing one is all zero."""
        subsets = rng.choice(SUBSETS, len(image), p=SUBSET_ODDS / SUBSET_ODDS.sum())
        image.mul_(_each(np.where(chosen, subsets, 1), image))


def _each(values: NDArray[np.generic], image: Tensor) -> Tensor:
    """One value for each sample, or for each of its sequences."""
    return to_device(values, image.device)[..., None, None, None]


def _around_tumor(target: Tensor) -> Tensor:
    """1 on the tumor, fading outside it so that no edge gives the label away."""
    tumor = 1 - target[:, :1]
    return torch.maximum(tumor, (2.5 * _blurred(tumor)).clamp(max=1))


def _blurred(maps: Tensor) -> Tensor:
    coarse = functional.avg_pool3d(functional.avg_pool3d(maps, 2), 3, 1, 1)
    return functional.interpolate(coarse, scale_factor=2, mode="trilinear")
