"""How an image was made, as far as its DICOM header or JSON sidecar says."""

import math
import re
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from genunet.imaging.exam import Sequence
from genunet.sources.contrast_words import Said, said_by_tag
from genunet.sources.words import Words, unwanted_named, weighting_named, words_of

_CONTRASTS = {"T1": Sequence.T1, "T2": Sequence.T2, "FLUID_ATTENUATED": Sequence.FLAIR}


@dataclass(frozen=True)
class Acquisition:
    words: Words = ()
    image_type: frozenset[str] = frozenset()
    technique: frozenset[str] = frozenset()  # SE, GR, IR, EP
    repetition_ms: float = 0  # each is 0 where unknown
    echo_ms: float = 0
    inversion_ms: float = 0
    flip_degrees: float = 0
    b_value: float = 0
    stated_contrast: str = ""  # enhanced DICOM names its own
    body_part: str = ""
    agent: Said = Said.NOTHING  # what the contrast tags say
    start_s: float | None = None  # since midnight

    @property
    def timing(self) -> str:
        times = {"TR": self.repetition_ms, "TE": self.echo_ms, "TI": self.inversion_ms}
        return ", ".join(f"{name} {ms:.5g}" for name, ms in times.items() if ms)

    def by_physics(self) -> tuple[Sequence, ...] | str:
        """The weightings that the timing allows, the likeliest first, or what else it shows."""
        tr, te, ti = self.repetition_ms, self.echo_ms, self.inversion_ms
        gradient_echo = "GR" in self.technique and "SE" not in self.technique
        if not (tr and te):
            stated = _CONTRASTS.get(self.stated_contrast)
            return (stated,) if stated else ()
        if te >= 60 and tr >= 1000 and not gradient_echo:
            if ti >= 50:
                return (Sequence.FLAIR,) if ti >= 1200 else "another contrast"
            if "IR" in self.technique or self.stated_contrast == "FLUID_ATTENUATED":
                return (Sequence.FLAIR, Sequence.T2)
            return (Sequence.T2, Sequence.FLAIR) if tr >= 4000 else (Sequence.T2,)
        if gradient_echo and te >= 12:
            return "susceptibility-weighted or T2*"
        if gradient_echo and tr < 15 and self.flip_degrees >= 40:
            return "another contrast"  # balanced steady state
        if te <= 40 and (tr <= 1000 or 300 <= ti <= 1500 or gradient_echo or te < 6):
            return (Sequence.T1,)
        if te <= 45 and tr >= 1800 and not ti and "IR" not in self.technique:
            return "proton density"
        return ()


def acquisition_from(
    value: Callable[[str], Any], name: Words = (), ms_per_unit: float = 1
) -> Acquisition:
    """From DICOM keywords, which sidecars use too. `name` serves where they name nothing."""
    description = words_of(text_of(value("SeriesDescription")))
    protocol = words_of(text_of(value("ProtocolName")))  # often the whole study's
    telling = description if unwanted_named(description) else ()
    named = (words for words in (description, protocol, name) if weighting_named(words))
    return Acquisition(
        words=telling or next(named, description or protocol or name),
        image_type=_codes(value("ImageType")) | _codes(value("ComplexImageComponent")),
        technique=_codes(value("ScanningSequence")),
        repetition_ms=number_of(value("RepetitionTime")) * ms_per_unit,
        echo_ms=number_of(value("EchoTime")) * ms_per_unit,
        inversion_ms=number_of(value("InversionTime")) * ms_per_unit,
        flip_degrees=number_of(value("FlipAngle")),
        b_value=number_of(value("DiffusionBValue")),
        stated_contrast=text_of(value("AcquisitionContrast")).upper(),
        body_part=text_of(value("BodyPartExamined")).upper(),
        agent=_agent(value),
        start_s=_seconds(text_of(value("AcquisitionTime") or value("SeriesTime"))),
    )


def _agent(value: Callable[[str], Any]) -> Said:
    text = text_of(value("ContrastBolusAgent")) or text_of(value("ContrastBolusIngredient"))
    said = said_by_tag(text, words_of(text))
    # Scanners write a volume of 0 by default, so only a positive one says anything.
    if number_of(value("ContrastBolusVolume")) > 0 and said in (Said.NOTHING, Said.MAYBE_AFTER):
        return Said.AFTER
    return said


def text_of(value: Any) -> str:
    return "" if value is None else str(value).strip()


def number_of(value: Any) -> float:
    try:
        return float(value) if math.isfinite(float(value)) else 0
    except (TypeError, ValueError, OverflowError):
        return 0


def _codes(value: Any) -> frozenset[str]:
    return frozenset(re.findall(r"[A-Z0-9]+", text_of(value).upper()))


def _seconds(time: str) -> float | None:
    found = re.match(r"(\d\d):?(\d\d):?(\d\d?)?", time)
    return 3600 * int(found[1]) + 60 * int(found[2]) + int(found[3] or 0) if found else None
