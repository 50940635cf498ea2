"""What the values of an uploaded mask mean. Editors renumber them, so the outline is a witness."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from genunet.imaging.labels import Labels, Tissue
from genunet.results.preview import TISSUE_NAMES
from genunet.sources.segments import Segment

NAMES = TISSUE_NAMES | {Tissue.BACKGROUND: "Not tumor"}


@dataclass(frozen=True)
class Meaning:
    """What is known of one segment."""

    segment: Segment
    named: Tissue | None
    presumed: Tissue | None  # by the scheme of the file's name
    shared: dict[Tissue, int]  # voxels, with each tissue of the outline
    nearest: Tissue | None  # of those tissues, by Dice

    @property
    def settled(self) -> Tissue | None:
        """A name needs only to be uncontradicted; a number needs the outline's support."""
        if self.named is None:
            return self.presumed if self.presumed == self.nearest else None
        agrees = self.named == Tissue.BACKGROUND or self.nearest in (None, self.named)
        return self.named if agrees else None

    def row(self, voxel_ml: float) -> dict[str, Any]:
        readings = (self.named, self.nearest, self.presumed)
        size = self.segment.size
        return {
            "title": f"{self.segment.value} {self.segment.name}",
            "ml": size * voxel_ml,
            "lies_on": [(NAMES[t], 100 * n / size) for t, n in self.shared.items() if n],
            "likeliest": next((tissue for tissue in readings if tissue is not None), None),
        }


class MeaningInDoubt(Exception):
    """Only the user can say. It carries what the question shows."""

    def __init__(self, meanings: list[Meaning], voxel_ml: float) -> None:
        self.rows = [meaning.row(voxel_ml) for meaning in meanings]


def tissue_sizes(labels: Labels) -> dict[Tissue, int]:
    """Of the tumor's tissues that are there, the largest first."""
    values, sizes = np.unique(labels[labels > 0], return_counts=True)
    return {Tissue(values[n]): int(sizes[n]) for n in np.argsort(-sizes)}


def nearest_tissue(size: int, shared: dict[Tissue, int], sizes: dict[Tissue, int]) -> Tissue | None:
    return max(shared, key=lambda tissue: shared[tissue] / (size + sizes[tissue]), default=None)
