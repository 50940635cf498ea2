"""A volume file's name, taken apart into whose scan it is and which scan."""

import re
from collections import defaultdict
from dataclasses import dataclass, replace
from functools import cached_property, lru_cache
from pathlib import Path
from typing import Any

from genunet.imaging.exam import Sequence
from genunet.sources.acquisition import text_of
from genunet.sources.identity import code_of
from genunet.sources.names import parse_name
from genunet.sources.vocabulary import AGENTS, T1CE
from genunet.sources.words import (
    Words,
    is_known,
    sequence_named,
    weighting_named,
    weighting_places,
    words_of,
)

BIDS_NAME = re.compile(r"(sub-[A-Za-z0-9]+(?:_ses-[A-Za-z0-9]+)?)((?:_[a-z]+-[^_]+)*)_([^_]+)")
_BRAIN_MASK = re.compile(r"(?i)brain[\W_]?mask|(?<![a-z])bet_mask")
_SERIES_NUMBER = re.compile(r"([1-9]\d?|[1-9]\d?0\d)[a-c]?")  # Philips counts 101, 201, ...
_VISIT_WORD = re.compile(r"baseline|followup|(pre|post)(op|rt|treatment|surgery)")
_SIDECAR_IDENTITY = ("PatientID", "PatientName", "PatientBirthDate", "StudyInstanceUID")


@dataclass(frozen=True)
class Owner:
    """The parts of a name that do not speak of the scan."""

    marks: Words  # those with digits, and words for visits
    leading: Words  # other words before the sequence's
    trailing: Words
    numbers: Words  # short ones after it, which may count series or patients


@dataclass(frozen=True, eq=False)
class VolumeName:
    path: Path
    stem: str
    sidecar: dict[str, Any]
    timepoint_place: int | None = None  # of a "T1" or "T2" that counts visits

    @cached_property
    def words(self) -> Words:
        words, place = self._plain_words(), self.timepoint_place
        if place is None:
            return words
        return (*words[:place], f"tp{words[place][1]}", *words[place + 1 :])

    @property
    def has_timepoint(self) -> bool:
        return self.timepoint_place is not None

    def _plain_words(self) -> Words:
        if bids := BIDS_NAME.fullmatch(self.stem):
            kept = re.findall(r"_(?:(?:acq|part|desc)-|(?=ce-))([^_]+)", bids[2])
            return words_of(bids[1]) + words_of(" ".join([*kept, bids[3]]))
        return words_of(re.sub(r"^(VSD\..*)\.\d+$", r"\1", self.stem))  # BraTS 2013 numbers files

    @cached_property
    def is_labels(self) -> bool:
        named = parse_name(self.stem)
        return bool(named and named.role == "labels") and not self.is_brain_mask

    @cached_property
    def is_brain_mask(self) -> bool:
        return bool(_BRAIN_MASK.search(self.stem))

    @cached_property
    def sequence(self) -> Sequence | None:
        """By the name alone, which is enough to tell how a folder is laid out."""
        if self.is_labels or self.is_brain_mask:
            return None
        return sequence_named(self.words[self.scan_start :])

    @cached_property
    def sequence_place(self) -> int:
        """Where the phrase that names the sequence starts, or else the name's last word."""
        places = weighting_places(self.words) or [max(len(self.words) - 1, 0)]
        numbered = [i for i, word in enumerate(self.words[: places[-1]]) if _is_mark(word)]
        echoed = len({weighting_named((self.words[i],)) for i in places if self.words}) == 1
        return places[0] if echoed or not numbered else max(places[0], numbered[-1] + 1)

    @cached_property
    def scan_start(self) -> int:
        """Words before a case's number are the case's, as in DWI_study_007_t1."""
        marks = [i for i, word in enumerate(self.words[: self.sequence_place]) if _is_mark(word)]
        return marks[-1] + 1 if marks else 0

    @property
    def time_word(self) -> str:
        """A "pre" or "post" with no contrast agent after it."""
        pairs = zip(self.words, (*self.words[1:], ""), strict=False)
        return next((w for w, after in pairs if w in ("pre", "post") and after not in AGENTS), "")

    @property
    def dates_its_visit(self) -> bool:
        """Whether a "pre" or "post" in its name would mean surgery rather than contrast."""
        early = self.time_word in ("", *self.words[: self.sequence_place])
        flair = self.sequence is Sequence.FLAIR and early
        return flair or self.sequence is Sequence.T2 or not T1CE.isdisjoint(self.words)

    @cached_property
    def owner(self) -> Owner:
        if bids := BIDS_NAME.fullmatch(self.stem):
            return Owner((bids[1].casefold(),), (), (), ())
        marks, numbers = list(self._sidecar_marks()), []
        leading: list[str] = []
        trailing: list[str] = []
        for i, word in self._own_words():
            late = i > self.sequence_place
            if is_known(word, late) and i >= self.scan_start:
                continue
            if late and _SERIES_NUMBER.fullmatch(word):
                numbers.append(word)
            elif _is_mark(word):
                marks.append(word)
            else:
                (trailing if late else leading).append(word)
        return Owner(tuple(marks), tuple(leading), tuple(trailing), tuple(numbers))

    def _own_words(self) -> list[tuple[int, str]]:
        """Without the series' own name and number, where a sidecar gives them."""
        words = list(enumerate(self.words))
        for key in ("SeriesDescription", "ProtocolName", "SeriesNumber"):
            phrase = words_of(text_of(self.sidecar.get(key))) if key in self.sidecar else ()
            for start in reversed(range(len(words) if phrase else 0)):
                found = [word for _, word in words[start : start + len(phrase)]]
                if " ".join(found).lstrip("0") == " ".join(phrase):
                    del words[start : start + len(phrase)]
                    break
        return words

    def _sidecar_marks(self) -> Words:
        who = [text_of(self.sidecar.get(key)) for key in _SIDECAR_IDENTITY]
        who.append(text_of(self.sidecar.get("AcquisitionDateTime"))[:10] * (not who[-1]))
        return ("#" + code_of(*who, length=12),) if any(who) else ()


def with_timepoints(files: list[VolumeName]) -> list[VolumeName]:
    """The "T1" that P1_T1_t2 and P1_T1_flair share is a visit, so the second is no T1 FLAIR."""
    following = defaultdict(set)
    for file in files:
        if start := _up_to_timepoint(file):
            following[start].add(weighting_named(file.words[len(start) :]))
    visits = {
        start
        for start, named in following.items()
        if len(named - {None}) > 1 and (start[-1] == "t1" or Sequence.T1 in named)
    }
    return [
        replace(f, timepoint_place=len(start) - 1)
        if (start := _up_to_timepoint(f)) in visits
        else f
        for f in files
    ]


def _up_to_timepoint(file: VolumeName) -> Words:
    """The words up to a "T1" or "T2", if the rest of the name says by itself what the file is."""
    places = weighting_places(file.words)
    if not places or file.words[places[0]] not in ("t1", "t2"):
        return ()
    rest_says = places[0] + 1 in places or file.is_labels or file.is_brain_mask
    return file.words[: places[0] + 1] if rest_says else ()


@lru_cache(maxsize=4096)
def _is_mark(word: str) -> bool:
    numbered = any(c.isdigit() for c in word) and not is_known(word)
    return numbered or bool(_VISIT_WORD.fullmatch(word))
