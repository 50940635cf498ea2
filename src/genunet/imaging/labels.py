"""Tumor tissues, the regions made of them, and the numbers that data sets give them."""

from collections.abc import Collection, Mapping
from dataclasses import dataclass
from enum import IntEnum, StrEnum
from typing import TypeAlias

import numpy as np
from numpy.typing import NDArray

from genunet.errors import UsageError
from genunet.imaging.volume import Mask

Labels: TypeAlias = NDArray[np.uint8]  # (i, j, k)


class Tissue(IntEnum):
    """The labels used inside the library."""

    BACKGROUND = 0
    CORE = 1
    EDEMA = 2
    ENHANCING = 3
    UNDIVIDED = 4  # tumor that the exam's sequences cannot subdivide


CLASSES = (Tissue.BACKGROUND, Tissue.CORE, Tissue.EDEMA, Tissue.ENHANCING)  # networks' channels
UNDIVIDED_VALUE = 5  # in files; no data set's scheme uses it


class Region(StrEnum):
    WHOLE_TUMOR = "whole_tumor"
    TUMOR_CORE = "tumor_core"
    ENHANCING = "enhancing"

    @property
    def tissues(self) -> tuple[Tissue, ...]:
        return _REGIONS[self][1]

    @property
    def short(self) -> str:
        return _REGIONS[self][0]

    def mask(self, labels: Labels) -> Mask:
        found = labels == self.tissues[0].value
        for tissue in self.tissues[1:]:
            found |= labels == tissue.value
        return found


_REGIONS = {
    Region.WHOLE_TUMOR: ("WT", (Tissue.CORE, Tissue.EDEMA, Tissue.ENHANCING, Tissue.UNDIVIDED)),
    Region.TUMOR_CORE: ("TC", (Tissue.CORE, Tissue.ENHANCING)),
    Region.ENHANCING: ("ET", (Tissue.ENHANCING,)),
}


def tissues_for(regions: Collection[Region]) -> tuple[Tissue, ...]:
    """The labels that an outline can hold, where only these regions are assessable."""
    if Region.TUMOR_CORE not in regions:
        return (Tissue.UNDIVIDED,)
    return CLASSES[1:] if Region.WHOLE_TUMOR in regions else Region.TUMOR_CORE.tissues


@dataclass(frozen=True)
class LabelScheme:
    """What each non-zero value in a file means. A tissue is written as its first value."""

    name: str
    tissues: Mapping[int, Tissue]

    @property
    def written_values(self) -> dict[Tissue, int]:
        values = {tissue: value for value, tissue in reversed(list(self.tissues.items()))}
        return values | {Tissue.BACKGROUND: 0, Tissue.UNDIVIDED: UNDIVIDED_VALUE}

    @property
    def regions(self) -> tuple[Region, ...]:
        """Those that its values can express. A result of few sequences has only some."""
        tissues = set(self.tissues.values())
        partial = (tuple(Region)[:1], tuple(Region)[1:])
        return next((part for part in partial if tissues == set(tissues_for(part))), tuple(Region))

    def decode(self, values: Labels) -> Labels:
        return _translate(values, self.tissues)

    def encode(self, labels: Labels) -> Labels:
        return _translate(labels, {t.value: v for t, v in self.written_values.items() if v})


def _translate(source: Labels, table: Mapping[int, int]) -> Labels:
    result = np.zeros_like(source)
    for old, new in table.items():
        result[source == old] = new
    return result


_CORE, _EDEMA, _ENHANCING = Tissue.CORE, Tissue.EDEMA, Tissue.ENHANCING
BRATS_2013 = LabelScheme("brats2013", {1: _CORE, 2: _EDEMA, 3: _CORE, 4: _ENHANCING})
BRATS_2021 = LabelScheme("brats2021", {1: _CORE, 2: _EDEMA, 4: _ENHANCING})
BRATS_2023 = LabelScheme("brats2023", {1: _CORE, 2: _EDEMA, 3: _ENHANCING})
BRATS_2024 = LabelScheme("brats2024", {**BRATS_2023.tissues, 4: Tissue.BACKGROUND})
PEDIATRIC_2024 = LabelScheme("pediatric2024", {1: _ENHANCING, 2: _CORE, 3: _CORE, 4: _EDEMA})
DECATHLON = LabelScheme("decathlon", {1: _EDEMA, 2: _CORE, 3: _ENHANCING})

SCHEMES = {
    scheme.name: scheme
    for scheme in (BRATS_2013, BRATS_2021, BRATS_2023, BRATS_2024, PEDIATRIC_2024, DECATHLON)
}
_SAME_AS = {f"brats{year}": BRATS_2013 for year in range(2014, 2017)} | {
    f"brats{year}": BRATS_2021 for year in range(2017, 2021)
}


def scheme_named(name: str) -> LabelScheme:
    key = "".join(filter(str.isalnum, name.lower()))
    if scheme := SCHEMES.get(key) or _SAME_AS.get(key):
        return scheme
    raise UsageError(f"there is no label scheme '{name}'; choose one of {', '.join(SCHEMES)}")
