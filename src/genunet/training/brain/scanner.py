"""Augmentation: the poses, contrasts, protocols and earlier processing that the heads lack."""

from collections.abc import Sequence

import numpy as np
import torch
from scipy.spatial.transform import Rotation
from torch import Tensor

from genunet.imaging.resampling import overlap_weights
from genunet.preprocessing.brain_input import SPACING_MM, compress
from genunet.training.brain.fields import blur, indices, look_up, random_field, random_voxel
from genunet.training.brain.heads import Head

CURVE_KNOTS = np.array([0, 0.15, 0.4, 0.7, 1, 1.3, 1.8, 2.6, 4, 12])
CURVE_STEPS = 100  # per unit of intensity


class Scanner:
    """Makes training windows: the network's input, and the share of each voxel that is brain."""

    def __init__(self, rng: np.random.Generator) -> None:
        self.rng = rng

    def __call__(self, head: Head, shape: Sequence[int]) -> tuple[Tensor, Tensor]:
        if self._chance(0.03):
            image, brain, seen = self.no_head(shape), torch.zeros(*shape), torch.ones(*shape)
        else:
            image, brain, seen = self.pose(head, shape)
            image = self.contrast(self.lesion(image, brain), brain)
        image = self.thick_slices(self.noise(self.shading(image)))
        seen = self.field_of_view(seen)
        image = self.stripping(self.zeroed_air(self.defacing(image, brain), brain), brain) * seen
        scaled = compress(image.numpy()) * np.float32(self._factor(0.15))
        return torch.from_numpy(scaled), brain * seen

    def pose(self, head: Head, shape: Sequence[int]) -> tuple[Tensor, Tensor, Tensor]:
        """Image, brain and field of view, for a head that is turned, stretched and mirrored."""
        degrees = self.rng.normal(0, [12, 7, 9]) * (2.5 if self._chance(0.15) else 1)
        stretch = np.exp(self.rng.uniform(-0.1, 0.14) + self.rng.uniform(-0.08, 0.08, 3))
        stretch[0] *= self.rng.choice([-1, 1])
        matrix = stretch[:, None] * Rotation.from_euler("xyz", degrees, True).as_matrix()
        size, window = np.array(head.brain.shape), np.array(shape)
        reach = np.maximum(size - window, 0) / 2 + 10
        center = torch.tensor(size / 2 + self.rng.uniform(-reach, reach)).float()
        offsets = indices(shape) - torch.tensor(window / 2).float()
        places = offsets @ torch.tensor(matrix.T).float() + center
        if self._chance(0.5):
            places += torch.stack([random_field(shape, 20, self.rng) for _ in range(3)], -1) * 1.5
        channels = torch.stack([head.image, head.brain, torch.ones_like(head.brain)])
        image, brain, seen = look_up(channels, places)
        if self._chance(0.4):  # the heads end under the brain, but scans go on to the neck
            neck = (1 - seen) * (places[..., 2] < 1)
            tissue = random_field(shape, self.rng.uniform(2, 8), self.rng) * 0.4 + 0.8
            image += neck * (tissue * (random_field(shape, 25, self.rng) + 0.7).clamp(0, 1)).relu()
        return image, brain, torch.ones_like(seen) if self._chance(0.6) else (seen > 0.3).float()

    def lesion(self, image: Tensor, brain: Tensor) -> Tensor:
        """A solid or ring-shaped mass of any brightness, anywhere up to the skull."""
        if not self._chance(0.3):
            return image
        center = 2 * random_voxel(brain[::2, ::2, ::2] > 0.5, self.rng)
        distance = (indices(image.shape) - center).square().sum(-1).sqrt()
        depth = self.rng.uniform(4, 16) - distance + 2 * random_field(image.shape, 7, self.rng)
        core = (depth - self.rng.uniform(1, 10)).clamp(0, 1)
        level = torch.lerp(
            torch.tensor(self.rng.uniform(0.5, 3)), torch.tensor(self.rng.uniform(0.1, 2)), core
        )
        texture = 1 + self.rng.uniform(0, 0.25) * random_field(image.shape, 2.5, self.rng)
        return image.lerp(level * texture.relu(), depth.clamp(0, 1) * brain)

    def contrast(self, image: Tensor, brain: Tensor) -> Tensor:
        """Other tissue contrasts; fat may be suppressed or bright, and vessels enhanced."""
        inside = self._curved(image, 0.45 if self._chance(0.25) else 0.15)
        if self._chance(0.4):
            return inside
        outside = self._curved(image, 0.3) * self._factor(0.6)
        if self._chance(0.3):  # marrow, dura and sinuses, in patches around the brain
            near = blur(brain, self.rng.uniform(1, 3))
            patches = random_field(image.shape, self.rng.uniform(3, 12), self.rng).relu()
            outside += self.rng.uniform(0, 4) * near * (1 - near) * patches * (1 - brain)
        return outside.lerp(inside, (2 * blur(brain, 1.5)).clamp(max=1))

    def shading(self, image: Tensor) -> Tensor:
        return image * (self.rng.uniform(0, 0.3) * random_field(image.shape, 40, self.rng)).exp()

    def noise(self, image: Tensor) -> Tensor:
        """Magnitude images have a floor of noise where there is no signal."""
        if not self._chance(0.6):
            return image
        level = self.rng.uniform(0, 0.35) ** 2
        noisy = image + level * torch.from_numpy(self.rng.standard_normal(image.shape, np.float32))
        return (noisy.square() + level * level * self.rng.uniform(0, 3)).sqrt()

    def thick_slices(self, image: Tensor) -> Tensor:
        if not self._chance(0.4):
            return image
        axis = int(self.rng.choice(3, p=[0.2, 0.2, 0.6]))
        size, step = image.shape[axis], self.rng.uniform(3, 7.5) / SPACING_MM
        centers = np.arange(-self.rng.random() * step, size + step, step)
        slabs = overlap_weights(centers.clip(0, size - 1), step * self.rng.uniform(0.5, 1), size)
        back = overlap_weights((np.arange(size) - centers[0]) / step, 1, len(centers))
        matrix = torch.from_numpy(back @ (slabs / slabs.sum(1, keepdims=True)))
        return (image.movedim(axis, -1) @ matrix.T).movedim(-1, axis)

    def field_of_view(self, seen: Tensor) -> Tensor:
        for axis, chance in enumerate((0.05, 0.05, 0.2)):
            rows = seen.movedim(axis, 0)
            if self._chance(chance):
                rows[: self.rng.integers(len(rows) // 2)] = 0
            if self._chance(chance):
                rows[-1 - self.rng.integers(len(rows) // 3) :] = 0
        return seen

    def defacing(self, image: Tensor, brain: Tensor) -> Tensor:
        if not self._chance(0.12):
            return image
        forward = indices(image.shape) @ torch.tensor([0, 1, -self.rng.uniform(0.3, 2)]).float()
        edge = forward[brain > 0.5].max() if (brain > 0.5).any() else forward.max()
        return image * (forward < edge + self.rng.uniform(0, 8))

    def zeroed_air(self, image: Tensor, brain: Tensor) -> Tensor:
        if not self._chance(0.25):
            return image
        return image * ((image > self.rng.uniform(0.05, 0.25)) | (brain > 0.5))

    def stripping(self, image: Tensor, brain: Tensor) -> Tensor:
        """Another program's skull stripping: exact, or leaving tissue behind."""
        if not self._chance(0.12):
            return image
        if self._chance(0.5):
            return image * brain
        slack = (random_field(image.shape, 20, self.rng) * 0.25 + 0.25).clamp(0.02, 0.6)
        return image * torch.maximum(brain, (blur(brain, 4) > slack).float())

    def no_head(self, shape: Sequence[int]) -> Tensor:
        """Noise, a cube or a ball."""
        texture = random_field(shape, self.rng.uniform(1, 6), self.rng)
        if self._chance(0.4):
            return (texture + self.rng.uniform(0, 4)).abs()
        offsets = indices(shape) - torch.tensor(self.rng.uniform(0.2, 0.8, 3) * shape).float()
        distance = offsets.abs().amax(-1) if self._chance(0.6) else offsets.square().sum(-1).sqrt()
        filling = (1 + self.rng.uniform(0, 0.4) ** 2 * texture).abs()
        return (self.rng.uniform(18, 45) - distance).clamp(0, 1) * filling

    def _curved(self, image: Tensor, roughness: float) -> Tensor:
        """Through a random curve that keeps air dark, and that may reverse tissues when rough."""
        values = CURVE_KNOTS ** self._factor(0.45)
        values *= np.exp(self.rng.normal(0, roughness, len(values)))
        table = np.interp(np.arange(12 * CURVE_STEPS + 1) / CURVE_STEPS, CURVE_KNOTS, values)
        steps = (image * CURVE_STEPS).round().clamp(0, len(table) - 1).int()
        return torch.from_numpy(table.astype(np.float32)[steps.numpy()])

    def _chance(self, chance: float) -> bool:
        return self.rng.random() < chance

    def _factor(self, reach: float) -> float:
        return float(np.exp(self.rng.uniform(-reach, reach)))
