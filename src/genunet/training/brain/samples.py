"""The stream of training batches."""

from collections import Counter, deque
from dataclasses import replace
from itertools import permutations

import numpy as np
import torch
from torch import Tensor

from genunet.training.brain.heads import Donor, Head
from genunet.training.brain.implants import with_brain, with_surface_tumor, with_thick_skull
from genunet.training.brain.scanner import Scanner

# Each axis takes its turn at spanning the head, at a third of a whole head's cost.
WINDOWS = list(permutations((96, 64, 48)))
BATCH = 3
IMPLANTED_SHARE = 0.45
IMPLANTS_KEPT = 60
BATCHES_PER_IMPLANT = 8


class Samples:
    def __init__(self, heads: list[Head], donors: list[Donor], rng: np.random.Generator) -> None:
        self.heads, self.donors, self.rng = heads, donors, rng
        self.scanner = Scanner(rng)
        self.implants: deque[Head] = deque(maxlen=IMPLANTS_KEPT)
        counts = Counter(head.sequence for head in heads)
        odds = np.array([counts[head.sequence] ** -0.6 for head in heads])  # favors rare sequences
        self.odds = odds / odds.sum()

    def batch(self) -> tuple[Tensor, Tensor]:
        """Images and targets, both (sample, 1, z, y, x) as a Fortran-ordered volume lies."""
        if len(self.implants) < 10 or self.rng.random() < 1 / BATCHES_PER_IMPLANT:
            self.implants.append(self._implant())
        shape = WINDOWS[self.rng.integers(len(WINDOWS))]
        pairs = [self.scanner(self._any_head(), shape) for _ in range(BATCH)]
        images, targets = (
            torch.stack([t.permute(2, 1, 0) for t in side])[:, None]
            for side in zip(*pairs, strict=True)
        )
        return images, targets

    def _any_head(self) -> Head:
        if self.rng.random() < IMPLANTED_SHARE:
            return self.implants[self.rng.integers(len(self.implants))]
        return self._real_head()

    def _real_head(self) -> Head:
        return self.heads[self.rng.choice(len(self.heads), p=self.odds)]

    def _implant(self) -> Head:
        head, kind = self._real_head(), self.rng.random()
        first, second = (self.donors[n] for n in self.rng.integers(len(self.donors), size=2))
        if kind < 0.06:  # as the case itself was stripped
            image = first.images[head.sequence].float()
            return replace(head, image=image, brain=first.brain.float())
        if self.rng.random() < 0.35:
            head = with_thick_skull(head, self.rng)
        if kind < 0.7:
            head = with_brain(head, first, self.rng)
        return with_surface_tumor(head, second, self.rng)[0] if kind > 0.45 else head
