"""The `dataset.json` of Decathlon and nnU-Net data sets: channel names and label meanings."""

import json
import re
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from genunet.errors import InputError
from genunet.imaging.exam import Sequence
from genunet.imaging.labels import LabelScheme, Tissue
from genunet.sources.archives import open_file, size_of
from genunet.sources.words import sequence_named, unwanted_named, words_of

FILE_NAME = "dataset.json"
MAX_BYTES = 2**25

_TISSUE_WORDS = {
    Tissue.BACKGROUND: r"background|cavity|resection|^rc$",
    Tissue.CORE: r"non.?enhanc|necro|cyst|\b(ncr|net|netc|cc)\b|^core$",
    Tissue.EDEMA: r"edema|flair|\b(ed|snfh)\b",
    Tissue.ENHANCING: r"enhanc|^et$",
}
_SURROUNDING = r"surrounding|peritumou?ral"  # "surrounding non-enhancing FLAIR hyperintensity"


@dataclass(frozen=True)
class Description:
    path: Path
    content: dict[str, Any]

    @property
    def channels(self) -> dict[int, Sequence]:
        """The channels that hold one of the four sequences; others are left out."""
        names = self.content.get("channel_names") or self.content.get("modality")
        if not isinstance(names, dict) or not all(key.strip().isdecimal() for key in names):
            raise InputError(f'{self.path} needs "channel_names", such as {{"0": "T1", ...}}')
        words = {int(index): words_of(str(name)) for index, name in names.items()}
        return {
            i: s for i, w in words.items() if (s := sequence_named(w)) and not unwanted_named(w)
        }

    @property
    def scheme(self) -> LabelScheme:
        try:
            table = self.content["labels"]
            if all(key.strip().isdecimal() for key in table):
                entries = [(_plain(name), {int(value)}) for value, name in table.items()]
            else:
                entries = [(_plain(name), _values(values)) for name, values in table.items()]
        except (KeyError, TypeError, ValueError, AttributeError) as error:
            raise InputError(
                f'{self.path} needs "labels" that pair names with numbers, or pass --labels'
            ) from error
        by_region = any(re.search(r"whole|^wt$", name) for name, _ in entries)
        tissues = self._from_regions(entries) if by_region else self._from_tissues(entries)
        return LabelScheme(str(self.path), {v: t for v, t in tissues.items() if v != 0})

    def _from_tissues(self, entries: list[tuple[str, set[int]]]) -> dict[int, Tissue]:
        tissues: dict[int, Tissue] = {}
        for name, values in entries:
            fits = [tissue for tissue, words in _TISSUE_WORDS.items() if re.search(words, name)]
            if re.search(_SURROUNDING, name):
                fits = [Tissue.EDEMA]
            if fits:  # a value of unknown meaning is an error only in a file that uses it
                tissues |= dict.fromkeys(values, fits[0])
        return tissues

    def _from_regions(self, entries: list[tuple[str, set[int]]]) -> dict[int, Tissue]:
        tissues: dict[int, Tissue] = {}
        for words, tissue in (
            (r"whole|^wt$", Tissue.EDEMA),
            (r"^(tumou?r )?core$|^tc$", Tissue.CORE),
            (r"^enhanc|^et$", Tissue.ENHANCING),
        ):
            fits = [values for name, values in entries if re.search(words, name)]
            if len(fits) != 1:
                raise InputError(
                    f"{self.path} must name each of the regions whole tumor, tumor core and "
                    "enhancing tumor once, or pass --labels"
                )
            tissues |= dict.fromkeys(fits[0], tissue)
        return tissues


def read_description(path: Path) -> Description:
    if size_of(path) > MAX_BYTES:
        raise InputError(f"{path} is larger than the limit of {MAX_BYTES >> 20} MB")
    try:
        with open_file(path) as file:
            content = json.load(file)
        return Description(path, {key.lower(): value for key, value in content.items()})
    except (ValueError, RecursionError, AttributeError) as error:
        raise InputError(f"{path} is not a valid JSON object: {error}") from error


def _plain(name: str) -> str:
    return re.sub(r"[\W_]+", " ", name.lower()).strip()


def _values(entry: Any) -> set[int]:
    return {int(value) for value in (entry if isinstance(entry, list) else [entry])}
