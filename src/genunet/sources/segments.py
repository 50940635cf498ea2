"""The segments of a label file: its values, with the names and layers that 3D Slicer gives them."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from genunet.errors import InputError
from genunet.imaging.labels import Labels, Region, Tissue
from genunet.imaging.volume import Mask, Volume, Voxels
from genunet.sources.dataset_json import Description
from genunet.sources.itk_files import read_itk_layers
from genunet.sources.volume_files import read_volume, reading

_NON_ENHANCING = r"non[\W_]?enhanc"
_NEGATION = r"(?<![a-z])(non|not?(?![a-z])|un|without|minus)"
_KINDS = (r"necro|cyst", r"edema|flair|surrounding|peritumo", r"enhanc", r"cavity|resection")


@dataclass(frozen=True)
class Segment:
    layer: int
    value: int
    size: int  # in voxels
    name: str


@dataclass(frozen=True)
class Segmentation:
    layers: Volume  # (i, j, k, layer)
    segments: list[Segment]  # those that hold voxels
    names: list[str]  # of all in the header, empty ones too

    def mask(self, segment: Segment) -> Mask:
        return np.asarray(self.layers.voxels[..., segment.layer] == segment.value)

    def named_tissues(self) -> list[Tissue | None]:
        """What each segment's name says, in the words that a dataset.json may use."""
        names = [name for name in dict.fromkeys(self.names) if _is_one_thing(name)]
        try:
            labels = {str(number): name for number, name in enumerate(names, 1)}
            numbered = Description(Path(), {"labels": labels}).scheme.tissues
        except InputError:  # some regions, but too few to give the tissues
            numbered = {}
        tissues = {names[number - 1]: tissue for number, tissue in numbered.items()}
        return [tissues.get(segment.name) for segment in self.segments]

    def painted(self, tissues: Sequence[Tissue]) -> Volume:
        """Where segments overlap the smaller one counts, but edema never covers the tumor core."""
        labels = np.zeros_like(self.layers.voxels[..., 0])
        pairs = zip(self.segments, tissues, strict=True)
        for segment, tissue in sorted(pairs, key=lambda pair: (-pair[0].size, pair[1])):
            mask = self.mask(segment)
            if tissue == Tissue.EDEMA and self.layers.voxels.shape[3] > 1:
                mask &= ~Region.TUMOR_CORE.mask(labels)
            labels[mask] = tissue
        return Volume(labels, self.layers.affine)


def read_segmentation(path: Path) -> Segmentation:
    if path.suffix.lower() == ".nrrd":
        with reading(path.name):
            volume, fields = read_itk_layers(path)
            names = _names(fields)
    else:
        volume, names = read_volume(path).volume, {}
    layers = np.expand_dims(volume.voxels, 3) if volume.voxels.ndim == 3 else volume.voxels
    if layers.shape[3] > 1 and not names:
        raise InputError(f"{path.name} has several channels; labels need one")
    layers = _whole_numbers(layers, path)
    segments = [
        Segment(layer, int(value), int(size), names.get((layer, int(value)), ""))
        for layer, values in enumerate(layers.T)
        for value, size in zip(*np.unique(values[values > 0], return_counts=True), strict=True)
    ]
    return Segmentation(Volume(layers, volume.affine), segments, list(names.values()))


def _names(fields: dict[str, str]) -> dict[tuple[int, int], str]:
    """By layer and value. Older files state neither, and give each segment a layer of ones."""
    names = {}
    for key, name in fields.items():
        if found := re.fullmatch(r"Segment(\d+)_Name", key):
            layer = fields.get(f"Segment{found[1]}_Layer")
            value = fields.get(f"Segment{found[1]}_LabelValue")
            try:
                place = int(layer or (0 if value else found[1])), int(value or 1)
            except ValueError:
                raise InputError("has a damaged header (a segment has no number)") from None
            if place in names:
                raise InputError("has a damaged header (two segments share a value)")
            names[place] = name
    return names


def _is_one_thing(name: str) -> bool:
    """Neither "Edema + necrosis" nor "Not enhancing" is the tissue that it mentions."""
    rest, non_enhancing = re.subn(_NON_ENHANCING, " ", name.lower())
    if non_enhancing and re.search("edema|flair", rest) and "surrounding" not in rest:
        return False
    return sum(bool(re.search(k, rest)) for k in _KINDS) < 2 and not re.search(_NEGATION, rest)


def _whole_numbers(voxels: Voxels, path: Path) -> Labels:
    if voxels.dtype.kind == "f":
        rounded = np.rint(voxels)
        if not np.abs(voxels - rounded).max() <= 0.01:  # written so that NaN fails too
            raise InputError(f"{path.name} holds fractions or NaN; labels are whole numbers")
        voxels = rounded
    if voxels.min() < 0 or voxels.max() > 255:
        raise InputError(f"{path.name} holds values outside 0 to 255, so it is no label file")
    return voxels.astype(np.uint8, copy=False)
