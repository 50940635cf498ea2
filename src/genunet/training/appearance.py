"""Augmentation of how a batch looks: tumors, scanners and protocols that the data lacks."""

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor
from torch.nn import functional

from genunet.imaging.exam import Sequence
from genunet.imaging.resampling import overlap_weights
from genunet.preprocessing.intensity import LIMIT
from genunet.training.patches import smooth_field, to_device
from genunet.training.settings import Augmentation

# About where no signal lies on the normalized scale; shading and gamma act from there.
NO_SIGNAL = -3.5
T1, T1CE = (list(Sequence).index(sequence) for sequence in (Sequence.T1, Sequence.T1CE))
SUBSETS = np.arange(1, 2 ** len(Sequence) - 1)[:, None] >> np.arange(len(Sequence)) & 1
# Clinics rarely lack the T1ce, or have one sequence alone.
SUBSET_ODDS = (1 + SUBSETS[:, T1CE]) * np.where(SUBSETS.sum(1) > 1, 2, 1)


class Appearance:
    """One batch's random changes. Images are (sample, sequence, slice, row, column)."""

    def __init__(self, chances: Augmentation, spacing_mm: float, rng: np.random.Generator) -> None:
        self.chances, self.spacing_mm, self.rng = chances, spacing_mm, rng

    def __call__(self, image: Tensor, target: Tensor) -> tuple[Tensor, Tensor]:
        brain = image.abs().amax(1, keepdim=True) > 1e-3
        image, target = self.paste_tumor(image, target, brain)
        image = self.tumor_contrast(image, target)
        for change in (self.contrast, self.shading, self.noise, self.thick_slices, self.cut_short):
            image = change(image)
        return self.drop_sequences(image.clamp(-LIMIT, LIMIT) * brain), target

    def paste_tumor(self, image: Tensor, target: Tensor, brain: Tensor) -> tuple[Tensor, Tensor]:
        """Set the previous sample's tumor into this sample's brain."""
        chosen = self._chosen(self.chances.paste_tumor, image)
        if not chosen.any():
            return image, target
        donor = (_around_tumor(target) * brain).roll(1, 0)
        share = donor * brain * _per_sequence(chosen, image)
        return image.lerp(image.roll(1, 0), share), target.lerp(target.roll(1, 0), share)

    def tumor_contrast(self, image: Tensor, target: Tensor) -> Tensor:
        """Fainter or brighter lesions, and a weaker or stronger dose of contrast agent."""
        chosen = self._chosen(self.chances.tumor_contrast, image)
        if not chosen.any():
            return image
        gain = self.rng.uniform(-0.45, 0.2, image.shape[:2]) * chosen
        image = image * (1 + _per_sequence(gain, image) * _around_tumor(target))
        dose = self.rng.uniform(-0.5, 0.25, chosen.shape) * chosen * (gain[:, [T1CE]] > -0.2)
        image[:, T1CE] += _per_sequence(dose, image)[:, 0] * (image[:, T1CE] - image[:, T1])
        return image

    def contrast(self, image: Tensor) -> Tensor:
        chosen = self._chosen(self.chances.contrast, image)
        if not chosen.any():
            return image
        gamma, gain, shift = (
            _per_sequence(self.rng.uniform(-reach, reach, image.shape[:2]) * chosen, image)
            for reach in (0.6, 0.35, 0.3)
        )
        # A power curve whose slope stays 1 at the brain's typical intensity.
        relative = (1 - image / NO_SIGNAL).clamp(min=0.05)
        curved = (relative ** gamma.exp() - 1) / gamma.exp() - (relative - 1)
        return (image - NO_SIGNAL * curved) * gain.exp() + shift

    def shading(self, image: Tensor) -> Tensor:
        chosen = self._chosen(self.chances.shading, image)
        if not chosen.any():
            return image
        strength = self.rng.uniform(0, 0.2, image.shape[:2]) * chosen
        knots = self.rng.normal(size=(*image.shape[:2], 3, 3, 3)) * strength[..., None, None, None]
        field = smooth_field(to_device(np.exp(knots), image.device), image.shape[2:])
        return (image - NO_SIGNAL) * field + NO_SIGNAL

    def noise(self, image: Tensor) -> Tensor:
        chosen = self._chosen(self.chances.noise, image)
        if not chosen.any():
            return image
        level = self.rng.uniform(0, 0.3, image.shape[:2]) * chosen
        return image.addcmul(torch.randn_like(image), _per_sequence(level, image))

    def thick_slices(self, image: Tensor) -> Tensor:
        """Average slabs and interpolate them back, slightly misplaced, as 2D scans arrive."""
        image, size = image.clone(), image.shape[-1]
        for sample in np.flatnonzero(self._chosen(self.chances.thick_slices, image)):
            all_axial = self.rng.random() < 0.35
            for sequence in range(image.shape[1]):
                if not all_axial and self.rng.random() < 0.5:
                    continue
                axis = 0 if all_axial else self.rng.choice(3, p=[0.6, 0.2, 0.2])
                thickness = max(self.rng.uniform(1.5, 7) / self.spacing_mm, 1)
                centers = np.arange(-self.rng.random() * thickness, size + thickness, thickness)
                slabs = overlap_weights(centers.clip(0, size - 1), thickness, size)
                places = np.arange(size) + self.rng.normal(0, 0.5 / self.spacing_mm)
                back = overlap_weights((places - centers[0]) / thickness, 1, len(centers))
                matrix = back @ (slabs / slabs.sum(1, keepdims=True))
                rows = image[sample, sequence].movedim(axis, -1)
                rows.copy_(rows @ to_device(matrix.T, image.device))
        return image

    def cut_short(self, image: Tensor) -> Tensor:
        """One sequence's field of view ends inside the brain."""
        for sample in np.flatnonzero(self._chosen(self.chances.cut_short, image)):
            rows = image[sample, self.rng.integers(image.shape[1])].movedim(
                self.rng.choice(3, p=[0.6, 0.2, 0.2]), 0
            )
            depth = self.rng.integers(1, len(rows) // 3)
            lost = slice(depth) if self.rng.random() < 0.5 else slice(-depth, None)
            rows[lost] = NO_SIGNAL + self.rng.uniform(-1, 1.5)
        return image

    def drop_sequences(self, image: Tensor) -> Tensor:
        """Keep any smaller set of sequences; a missing one is all zero."""
        subsets = self.rng.choice(SUBSETS, len(image), p=SUBSET_ODDS / SUBSET_ODDS.sum())
        dropping = self._chosen(self.chances.drop_sequences, image)
        return image * _per_sequence(np.where(dropping, subsets, 1), image)

    def _chosen(self, chance: float, image: Tensor) -> NDArray[np.bool_]:
        return self.rng.random((len(image), 1)) < chance


def _per_sequence(values: NDArray[np.generic], image: Tensor) -> Tensor:
    return to_device(values, image.device)[..., None, None, None]


def _around_tumor(target: Tensor) -> Tensor:
    """1 on the tumor, fading outside it so that no edge gives the label away."""
    tumor = 1 - target[:, :1]
    coarse = functional.avg_pool3d(functional.avg_pool3d(tumor, 2), 3, 1, 1)
    halo = functional.interpolate(coarse, scale_factor=2, mode="trilinear")
    return torch.maximum(tumor, (2.5 * halo).clamp(max=1))
