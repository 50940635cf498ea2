"""Reading label files. Values alone cannot identify a scheme, so it comes from around them."""

import re
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from genunet.errors import InputError
from genunet.imaging import labels as schemes
from genunet.imaging.labels import Labels, LabelScheme
from genunet.imaging.volume import Volume, Voxels
from genunet.sources import dataset_json
from genunet.sources.volume_files import read_volume, stem_of

POST_TREATMENT_SHAPE = [182, 182, 218]
DESCRIPTION_LEVELS = 2  # dataset.json lies beside the file or one folder up

_LAYOUT_NAMES = {
    r"^BraTS-PED-": (schemes.BRATS_2023, schemes.PEDIATRIC_2024),
    r"^BraTS-[A-Z]{3}-\d|-seg$": (schemes.BRATS_2023,),
    r"^BraTS(1[7-9]|20|2021)_|_seg$": (schemes.BRATS_2021,),
    r"^VSD\.|^brats_(2013|tcia)_pat": (schemes.BRATS_2013,),
}


@dataclass(frozen=True)
class LabelFile:
    """A label file and what is known of its scheme before it is opened."""

    path: Path
    layout: tuple[LabelScheme, ...]  # those its surroundings allow; empty if they say nothing
    option: LabelScheme | None = None  # the user's word, for when the layout does not decide

    def read(self) -> Volume:
        """The labels as `Tissue` values."""
        volume = read_volume(self.path).volume
        if volume.voxels.ndim != 3:
            raise InputError(f"{self.path.name} has several channels; labels need one")
        values = _whole_numbers(volume.voxels, self.path)
        present = set(np.unique(values.T[values.T > 0]).tolist())
        return Volume(self._scheme(present, values.shape).decode(values), volume.affine)

    def _scheme(self, present: set[int], shape: tuple[int, ...]) -> LabelScheme:
        layout = self.layout
        if layout == (schemes.BRATS_2023,) and sorted(shape) == POST_TREATMENT_SHAPE:
            layout = (schemes.BRATS_2024,)
        fitting = [s for s in layout or schemes.SCHEMES.values() if present <= set(s.tissues)]
        readings = {tuple(s.tissues[value] for value in sorted(present)) for s in fitting}
        if len(readings) == 1 and (layout or not self.option):
            return fitting[0]
        holds = f"{self.path.name} holds the labels {sorted(present)}"
        if self.option:
            if present <= set(self.option.tissues):
                return self.option
            raise InputError(f"{holds}, but {self.option.name} has {sorted(self.option.tissues)}")
        if len(layout) == 1:
            holds += f", but its layout ({layout[0].name}) explains {sorted(layout[0].tissues)}"
        possible = fitting or [s for s in schemes.SCHEMES.values() if present <= set(s.tissues)]
        if not possible:
            raise InputError(f"{holds}; no known scheme fits, so describe them in a dataset.json")
        names = ", ".join(scheme.name for scheme in possible)
        raise InputError(f"{holds}; name their scheme with --labels (one of {names})")


def label_files(paths: Iterable[Path], option: LabelScheme | None = None) -> list[LabelFile]:
    """Pair each file with its schemes.

    The option overrides the layout where all files share one. In a mix of layouts it cannot be
    meant for all, so it settles only the files that their own layout leaves open.
    """
    described: dict[Path, tuple[LabelScheme, ...]] = {}
    files = []
    for path in paths:
        folders = path.parents[:DESCRIPTION_LEVELS]
        for folder in folders:
            if folder not in described:
                described[folder] = _described_scheme(folder, option)
        layout = next(filter(None, map(described.get, folders)), None) or _named_schemes(path)
        files.append(LabelFile(path, layout, option))
    if option and len({tuple(scheme.name for scheme in file.layout) for file in files}) == 1:
        return [LabelFile(file.path, (), option) for file in files]
    return files


def _described_scheme(folder: Path, option: LabelScheme | None) -> tuple[LabelScheme, ...]:
    path = folder / dataset_json.FILE_NAME
    if not path.is_file():
        return ()
    try:
        description = dataset_json.read_description(path)
        return (description.scheme,) if "labels" in description.content else ()
    except InputError:
        if option:
            return ()
        raise


def _named_schemes(path: Path) -> tuple[LabelScheme, ...]:
    stem = stem_of(path) or ""
    for pattern, allowed in _LAYOUT_NAMES.items():
        if re.search(pattern, stem, re.IGNORECASE):
            return allowed
    return ()


def _whole_numbers(voxels: Voxels, path: Path) -> Labels:
    if voxels.dtype.kind == "f":
        rounded = np.rint(voxels)
        if not np.abs(voxels - rounded).max() <= 0.01:  # written so that NaN fails too
            raise InputError(f"{path.name} holds fractions or NaN; labels are whole numbers")
        voxels = rounded
    if voxels.min() < 0 or voxels.max() > 255:
        raise InputError(f"{path.name} holds values outside 0 to 255, so it is no label file")
    return voxels.astype(np.uint8, copy=False)
