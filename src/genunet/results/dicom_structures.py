"""Which structures an export holds, and what they are called in DICOM's vocabularies."""

from collections.abc import Collection
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from genunet.imaging.labels import Labels, Region, Tissue
from genunet.results.preview import COLORS

# Codes are spelled out, since pydicom's dictionary of them is slow to load.
BRAIN = ("12738006", "SCT", "Brain")
_NEOPLASM = ("108369006", "SCT", "Neoplasm")


@dataclass(frozen=True)
class Structure:
    name: str
    tissues: tuple[Tissue, ...]
    code: tuple[str, str, str]  # value, scheme and meaning
    color: tuple[int, int, int]

    def mask(self, labels: Labels) -> NDArray[np.bool_]:
        return np.logical_or.reduce([labels == tissue.value for tissue in self.tissues])


# The tissues' codes are those of context group 7169, brain lesion segmentation types.
NON_ENHANCING = Structure(
    "Necrotic or non-enhancing core",
    (Tissue.CORE,),
    ("C81175", "NCIt", "Non-Enhancing Lesion"),
    COLORS[Tissue.CORE],
)
EDEMA = Structure("Edema", (Tissue.EDEMA,), ("79654002", "SCT", "Edema"), COLORS[Tissue.EDEMA])
ENHANCING = Structure(
    "Enhancing tumor",
    (Tissue.ENHANCING,),
    ("C113842", "NCIt", "Enhancing Lesion"),
    COLORS[Tissue.ENHANCING],
)
WHOLE_TUMOR = Structure(
    "Whole tumor",
    Region.WHOLE_TUMOR.tissues,
    ("301766008", "SCT", "Lesion of brain"),
    (90, 160, 255),
)
TUMOR_CORE = Structure("Tumor core", Region.TUMOR_CORE.tissues, _NEOPLASM, (255, 150, 40))
OF_REGION = dict(zip(Region, (WHOLE_TUMOR, TUMOR_CORE, ENHANCING), strict=True))


def parts(labels: Labels, regions: Collection[Region]) -> list[Structure]:
    """Structures that do not overlap, as fine as the assessable regions allow."""
    whole, core, enhancing = (region in regions for region in Region)
    found = [NON_ENHANCING] if core and enhancing else [TUMOR_CORE] if core else []
    if whole and core:
        found.append(EDEMA)
    if enhancing:
        found.append(ENHANCING)
    if whole and (not core or (labels == Tissue.UNDIVIDED.value).any()):
        rest = tuple(t for t in WHOLE_TUMOR.tissues if all(t not in s.tissues for s in found))
        found.append(Structure("Undivided tumor", rest, WHOLE_TUMOR.code, COLORS[Tissue.UNDIVIDED]))
    return found


def unions(regions: Collection[Region]) -> list[Structure]:
    """The assessable regions that are made of several parts."""
    found = [WHOLE_TUMOR] if Region.WHOLE_TUMOR in regions else []
    if Region.TUMOR_CORE in regions and Region.ENHANCING in regions:
        found.append(TUMOR_CORE)
    return found
