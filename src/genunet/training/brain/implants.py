"""Setting the brains and tumors of skull-stripped cases into heads, and thickening skulls."""

from dataclasses import replace

import numpy as np
import torch
from scipy import ndimage
from torch import Tensor
from torch.nn import functional

from genunet.training.brain.fields import blur, indices, look_up, random_field, random_voxel
from genunet.training.brain.heads import Donor, Head

# Either kind of T1 gets an enhancing tumor more often than not.
DONOR_SEQUENCES = {"t1": ["t1", "t1ce", "t1ce"], "t1ce": ["t1", "t1ce", "t1ce", "t1ce"]}
FITTING_ROUNDS = 6


def with_brain(head: Head, donor: Donor, rng: np.random.Generator) -> Head:
    """The donor's brain, bent to fill the head's brain mask."""
    channels = torch.stack([_image_for(head, donor, rng), donor.brain])
    image, inside = look_up(channels, _fitted_places(head.brain, donor.brain.float()))
    # Fading out just inside the mask leaves no seam that would give the label away.
    share = (4 * blur(head.brain, 0.8) - 2).clamp(0, 1) * (4 * inside - 3).clamp(0, 1)
    return replace(head, image=head.image.lerp(image, share))


def with_surface_tumor(head: Head, donor: Donor, rng: np.random.Generator) -> tuple[Head, Tensor]:
    """The donor's tumor, moved until it lies against the skull; also where it now is."""
    image, tumor = _image_for(head, donor, rng), donor.tumor.float()
    rim = (head.brain > 0.5) & (blur(head.brain, 4) < 0.9)
    brightest = (tumor > 0.5) & (image >= image[tumor > 0.5].float().quantile(0.9))
    target, source = random_voxel(rim, rng), random_voxel(brightest, rng)
    places = (indices(head.brain.shape) - target) * rng.uniform(0.8, 1.3) + source
    halo = (2 * blur(tumor, 1.5)).clamp(max=1) * donor.brain
    image, halo, tumor = look_up(torch.stack([image.float(), halo, tumor]), places)
    share = halo * blur(head.brain, 0.5)
    return replace(head, image=head.image.lerp(image, share)), tumor * head.brain


def with_thick_skull(head: Head, rng: np.random.Generator) -> Head:
    """The scalp moved outward for a layer of marrow, which may be as bright as a tumor."""
    image, brain = (functional.pad(t, (0, 4, 4, 4, 4, 4)) for t in (head.image, head.brain))
    coarse = ndimage.distance_transform_edt((brain[::2, ::2, ::2] < 0.5).numpy(), 2)
    away = blur(functional.interpolate(torch.tensor(coarse)[None, None].float(), brain.shape), 1.5)
    outward = torch.stack(torch.gradient(away[0, 0]), -1)
    # The exact distance matters only near the brain, where a blurred mask gives it finely.
    near = -3 * torch.special.ndtri(blur(brain, 3).clamp(1e-3, 0.999))
    depth = torch.where(near < 7, near, away[0, 0].clamp(min=7)) - rng.uniform(1, 2.2)
    vault = (1.5 * outward[..., 2] + 0.9).clamp(0, 1) * (1 - brain)
    added = vault * (rng.uniform(1, 4) + 0.7 * random_field(brain.shape, 20, rng)).relu()
    shift = torch.minimum(depth.relu(), added)[..., None] * outward
    moved = look_up(image[None], indices(brain.shape) - shift)[0]
    marrow = depth.clamp(0, 1) * (added + 0.5 - depth).clamp(0, 1) * added.clamp(max=1)
    level = rng.uniform(0.3, 2.2) * (0.3 * random_field(brain.shape, 6, rng)).exp()
    return replace(head, image=moved.lerp(level, marrow), brain=brain)


def _image_for(head: Head, donor: Donor, rng: np.random.Generator) -> Tensor:
    return donor.images[rng.choice(DONOR_SEQUENCES.get(head.sequence, [head.sequence]))]


def _fitted_places(target: Tensor, source: Tensor) -> Tensor:
    """For each target voxel, its place in the source: by size and center, then by outline."""
    (target_center, target_size), (source_center, source_size) = _moments(target), _moments(source)
    places = (indices(target.shape) - target_center) * source_size / target_size + source_center
    wanted, outline = blur(target, 2.5)[::2, ::2, ::2], blur(source, 2.5)
    channels = torch.stack([outline, *torch.gradient(outline)])
    shift = torch.zeros(3, *wanted.shape)
    for _ in range(FITTING_ROUNDS):  # Thirion's demons, on every other voxel
        found = look_up(channels, places[::2, ::2, ::2] + shift.movedim(0, -1))
        error, slope = wanted - found[0], found[1:]
        shift += 2 * blur(error * slope / (slope.square().sum(0) + error**2 / 64 + 1e-3), 2)
    return places + functional.interpolate(shift[None], target.shape, mode="trilinear")[0].movedim(
        0, -1
    )


def _moments(mask: Tensor) -> tuple[Tensor, Tensor]:
    points = (mask[::2, ::2, ::2] > 0.5).nonzero() * 2.0
    return points.mean(0), points.std(0)
