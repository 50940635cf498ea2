"""Drawing a batch of patches, and the augmentations that make one patch of several."""

import numpy as np
import torch
from torch import Tensor

from genunet.imaging.exam import Sequence
from genunet.imaging.labels import CLASSES
from genunet.training.boxes import cutmix_box, mosaic_tiles
from genunet.training.cases import Case
from genunet.training.cutting import cut_patch
from genunet.training.placement import Ints, place
from genunet.training.settings import Settings
from genunet.training.streams import Streams
from genunet.training.tensors import boxed, span, to_device

DEVICE_MEMORY_SHARE = 0.25


class PatchSampler:
    def __init__(self, cases: list[Case], settings: Settings, device: torch.device) -> None:
        self.cases, self.device = cases, device
        self.data, self.chances = settings.data, settings.augmentation
        # A GPU keeps the cases that fit; on the CPU the system's file cache does that.
        self.kept: dict[Case, tuple[Tensor, Tensor]] = {}
        self.room = 0.0
        if device.type == "cuda":
            self.room = DEVICE_MEMORY_SHARE * torch.cuda.mem_get_info(device)[0]

    def draw(self, rng: np.random.Generator) -> tuple[Tensor, Tensor]:
        """A batch of images, and of soft labels with one channel for each tissue."""
        streams, batch = Streams(rng), self.data.batch
        tiled, pasted, mixed = (
            np.flatnonzero(streams[change].random(batch) < getattr(self.chances, change))
            for change in ("mosaic", "cutmix", "mix")
        )
        # In a batch of one, a second patch is drawn to mix with.
        count = max(batch, 2) if len(pasted) or len(mixed) else batch
        shape = (count, len(Sequence) + len(CLASSES), *[self.data.patch] * 3)
        patches = torch.empty(shape, device=self.device)
        for patch in patches:
            self._fill(patch, streams["patches"])
        for sample in tiled:
            for tile in mosaic_tiles(self.data.patch, streams["mosaic"])[1:]:
                self._fill(boxed(patches[sample], tile), streams["mosaic"])
        if len(pasted):
            _cutmix(patches, pasted, streams["cutmix"])
        if len(mixed):
            _mix(patches, mixed, self.chances.mix_alpha, streams["mix"])
        return patches[:batch, : len(Sequence)], patches[:batch, len(Sequence) :]

    def _fill(self, patch: Tensor, rng: np.random.Generator) -> None:
        streams = Streams(rng)
        case = self.cases[streams["case"].integers(len(self.cases))]
        placement = place(case, np.array(patch.shape[1:]), self.data, self.chances, streams)
        cut_patch(*self._load(case), case.tumor_box, placement, patch)

    def _load(self, case: Case) -> tuple[Tensor, Tensor]:
        if case in self.kept:
            return self.kept[case]
        image, labels = torch.from_numpy(case.image), torch.from_numpy(case.labels)
        if (size := image.nbytes + labels.nbytes) <= self.room:
            self.room -= size
            image, labels = (array.to(self.device, non_blocking=True) for array in (image, labels))
            self.kept[case] = image, labels
        return image, labels


def _cutmix(patches: Tensor, chosen: Ints, rng: np.random.Generator) -> None:
    """A box of each chosen patch comes from its partner, with the labels in it."""
    partners = _partners(len(patches), rng)
    boxes = {sample: cutmix_box(patches.shape[-1], rng) for sample in chosen}
    parts = [patches[partners[sample], :, *box].clone() for sample, box in boxes.items()]
    for (sample, box), part in zip(boxes.items(), parts, strict=True):
        patches[sample, :, *box] = part


def _mix(patches: Tensor, chosen: Ints, alpha: float, rng: np.random.Generator) -> None:
    """3DMix, the paper's Formulas 2 to 4: images and labels are blended alike."""
    partners = _partners(len(patches), rng)
    own_share = np.ones(len(patches))
    own_share[chosen] = rng.beta(alpha, alpha, len(chosen))
    rows = span(chosen)
    others = torch.stack([patches[partner] for partner in partners[rows]])
    patches[rows].lerp_(others, to_device(1 - own_share[rows], patches.device).view(-1, 1, 1, 1, 1))


def _partners(count: int, rng: np.random.Generator) -> Ints:
    """The batch shuffled so that no patch meets itself."""
    order = rng.permutation(count)
    return np.roll(order, 1)[order.argsort()]
