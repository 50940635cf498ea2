"""Reading label files. Values alone cannot identify a scheme, so it comes from around them."""

import re
from collections.abc import Iterable
from dataclasses import dataclass, replace
from pathlib import Path
from typing import TypeAlias

from genunet.errors import InputError
from genunet.imaging import labels as schemes
from genunet.imaging.labels import UNDIVIDED_VALUE, LabelScheme, Tissue
from genunet.imaging.volume import Volume
from genunet.sources import dataset_json
from genunet.sources.segments import Segmentation, read_segmentation
from genunet.sources.volume_files import stem_of

POST_TREATMENT_SHAPE = [182, 182, 218]
DESCRIPTION_LEVELS = 2  # dataset.json lies beside the file or one folder up

Layouts: TypeAlias = dict[str, tuple[LabelScheme, ...]]  # by a pattern of the file's name

_LAYOUT_NAMES: Layouts = {
    r"^BraTS-PED-": (schemes.BRATS_2023, schemes.PEDIATRIC_2024),
    r"^BraTS-[A-Z]{3}-\d": (schemes.BRATS_2023,),
    r"^BraTS(1[7-9]|20|2021)_": (schemes.BRATS_2021,),
    r"^VSD\.|^brats_(2013|tcia)_pat": (schemes.BRATS_2013,),
}
_LAYOUT_ENDINGS: Layouts = {r"-seg$": (schemes.BRATS_2023,), r"_seg$": (schemes.BRATS_2021,)}


class SchemeInDoubt(InputError):
    """The file is sound, but only the user can say what its values mean."""


@dataclass(frozen=True)
class LabelFile:
    """A label file and what is known of its scheme before it is opened."""

    path: Path
    layout: tuple[LabelScheme, ...]  # those its surroundings allow; empty if they say nothing
    option: LabelScheme | None = None  # the user's word, for when the layout does not decide
    by_ending: bool = False  # only the name's ending gave the layout, and anyone may copy that

    def read(self) -> Volume:
        """The labels as `Tissue` values."""
        found = read_segmentation(self.path)
        return found.painted(self.tissues(found))

    def tissues(self, found: Segmentation) -> list[Tissue]:
        """Of each segment. Their names come before any scheme, since 3D Slicer renumbers them."""
        named = found.named_tissues()
        known = [tissue for tissue in named if tissue is not None]
        if len(known) == len(named):
            return known
        if known or found.layers.voxels.shape[3] > 1:
            unclear = found.segments[named.index(None)]
            raise InputError(
                f"{self.path.name} has a segment, {unclear.name or unclear.value!r}, that names no "
                "tissue; call each edema, necrosis, enhancing tumor or background"
            )
        file = self
        if found.names:  # so the numbering that the file's name suggests may be gone
            described = tuple(s for s in self.layout if s.name not in schemes.SCHEMES)
            file = replace(self, layout=described, by_ending=False)
        values = [segment.value for segment in found.segments]
        scheme = file._scheme(set(values), found.layers.grid.shape)
        return [scheme.tissues[value] for value in values]

    def _scheme(self, present: set[int], shape: tuple[int, ...]) -> LabelScheme:
        layout = self.layout
        if layout == (schemes.BRATS_2023,) and sorted(shape) == POST_TREATMENT_SHAPE:
            layout = (schemes.BRATS_2024,)
        option = (self.option,) if self.option else ()
        if UNDIVIDED_VALUE in present and not _fitting(layout + option, {UNDIVIDED_VALUE}):
            raise InputError(
                f"{self.path.name} holds the value {UNDIVIDED_VALUE}, tumor that `segment` could "
                "not subdivide; relabel it, or define that value in a dataset.json"
            )
        allowed = layout + option if self.by_ending else layout
        fitting = _fitting(allowed or option or schemes.SCHEMES.values(), present)
        if len({_reading(scheme, present) for scheme in fitting}) == 1:
            return fitting[0]
        if self.option and not self.by_ending and _fitting(option, present):
            return self.option
        raise SchemeInDoubt(self._question(present, layout, fitting))

    def _question(
        self, present: set[int], layout: tuple[LabelScheme, ...], fitting: list[LabelScheme]
    ) -> str:
        holds = f"{self.path.name} holds the labels {sorted(present)}"
        if self.option in fitting:
            readings = " and ".join(scheme.name for scheme in fitting)
            return f"{holds}, which {readings} read differently; describe them in a dataset.json"
        if self.option:
            return f"{holds}, but {self.option.name} has {sorted(self.option.tissues)}"
        if len(layout) == 1:
            holds += f", but its layout ({layout[0].name}) explains {sorted(layout[0].tissues)}"
        if not (possible := fitting or _fitting(schemes.SCHEMES.values(), present)):
            return f"{holds}; no known scheme fits, so describe them in a dataset.json"
        names = ", ".join(scheme.name for scheme in possible)
        return f"{holds}; name their scheme with --labels (one of {names})"


def _fitting(candidates: Iterable[LabelScheme], present: set[int]) -> list[LabelScheme]:
    return [scheme for scheme in candidates if present <= set(scheme.tissues)]


def _reading(scheme: LabelScheme, present: set[int]) -> tuple[Tissue, ...]:
    return tuple(scheme.tissues[value] for value in sorted(present))


def label_files(paths: Iterable[Path], option: LabelScheme | None = None) -> list[LabelFile]:
    """Pair each file with its schemes.

    The option overrides the layout where all files share one. In a mix of layouts it cannot be
    meant for all, so it settles only the files that their own layout leaves open.
    """
    described: dict[Path, tuple[LabelScheme, ...]] = {}
    files = []
    for path in paths:
        ending = _named_schemes(path, _LAYOUT_ENDINGS)
        folders = () if ending and _beside_data_set(path) else path.parents[:DESCRIPTION_LEVELS]
        for folder in folders:
            if folder not in described:
                described[folder] = _described_scheme(folder, option)
        layout = next(filter(None, map(described.get, folders)), None)
        layout = layout or _named_schemes(path, _LAYOUT_NAMES)
        files.append(LabelFile(path, layout or ending, option, bool(ending and not layout)))
    layouts = {(file.by_ending, *(scheme.name for scheme in file.layout)) for file in files}
    if option and len(layouts) == 1:
        return [replace(file, layout=(), by_ending=False) for file in files]
    return files


def _beside_data_set(path: Path) -> bool:
    """A case's folder that was put next to `imagesTr` is no part of what dataset.json describes."""
    folder = path.parent
    return (folder.parent / "imagesTr").is_dir() and not folder.name.startswith("labels")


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


def _named_schemes(path: Path, patterns: Layouts) -> tuple[LabelScheme, ...]:
    stem = stem_of(path) or ""
    for pattern, allowed in patterns.items():
        if re.search(pattern, stem, re.IGNORECASE):
            return allowed
    return ()
