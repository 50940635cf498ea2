"""Cutting a description or file name into words, and what those say."""

import re
import unicodedata
from functools import lru_cache
from typing import TypeAlias

from genunet.imaging.exam import Sequence
from genunet.sources import vocabulary as known
from genunet.sources.contrast_words import Said, said_by_name

Words: TypeAlias = tuple[str, ...]

MAX_CHARACTERS = 512
_WITH, _WITHOUT = "(w|with|avec|mit)", "(wo|without|sans|ohne)"
_AND = "(and |or |et |und )?"
_SPELLINGS = [
    (re.compile(pattern), plain)
    for pattern, plain in {
        r"т(?=[12])": "t",  # Cyrillic
        r"t2\s*\*|t2[ _-]star": " t2star ",
        r"(?<![a-z])c[\W_]*spine": " cspine ",
        r"\+/?-|±|(?<= )-(?=gd|gad|km)": " wwo ",
        r"(?<![a-z])(gd|gad|ce|km|c) ?\(-\)|(?<![a-z])(gd|gad|ce|km)-(?![\w ])": " minusc ",
        r"[非无無](造影|增强|増強)|(造影|增强|増強)(前|なし)|비조영|조영 ?전": " minusc ",
        r"\+\s*[ck](?![a-z])|(?<![a-z])c\s*\+": " plusc ",
        r"(?<![a-z])c-(?!\w)|(?<= )-c(?![a-z])": " minusc ",
        r"w/o|(?<![a-z])s/(?=c)": " wo ",
        r"造影|增强|増強|조영|平扫|単純": r" \g<0> ",
        r"[\W_]+": " ",
        r"\b[sedvm](t[12]w)": r"\1",  # Philips marks processed series with a letter
        r"\b(dark|da|mp|field|3|non) (fluid|fl|rage|map|plane|pl|enhanced)\b": r"\1\2",
        r"nonenhanced": "unenhanced",
        r"\bw o\b": "wo",
        rf"\b({_WITH} {_AND}{_WITHOUT}|{_WITHOUT} {_AND}{_WITH})\b": "wwo",
        r"\b(con|com) [ye] (sin|senza|sem)\b|\b(sin|senza|sem) [ye] (con|com)\b": "wwo",
        rf"\bpre {_AND}post\b(?! ({known.EVENTS})\b)": "wwo",
        rf"\b(pre|post|pos|follow) ({known.EVENTS})\b": r"\1\2",
        rf"\b(before|after|vor|nach|avant|apres|dopo) ({known.EVENTS})\b": r"\1\2",
        r"\b(status|stat|ant|anterior) post\b": r"\1post",
        r"\b(pre|post) (\d+) ?(h|hrs?|hours?|days?|wks?|weeks?|mo|months?|years?)\b": r"\1\2\3",
        r"\b(hours?|days?|wks?|weeks?|months?|years?) post\b": r"\1post",
        r"\b(sub|subj|subject|pat|patient|case|id|ses|session|visit|tp|week|day) (\d)": r"\1\2",
    }.items()
]
_ANCHOR = re.compile(r"t[12]|flair|rage|contrast|con$|gad|gd|km|dwi|spgr|mask|scout|[23]d")
_NO_COMPOUND = re.compile(r"set[12]|.{40,}")
# Such as tse2d1, p2, e2, 1mm and b800.
_TECHNICAL = re.compile(r"(?:[a-z]{2,5}[23]d\d?[a-z]{0,2}|\d{1,2}(?:p\d)?(?:mm|t)|b\d{2,4})")
_SETTING = re.compile(r"[pes]\d|i\d{5}|roi\d")


@lru_cache(maxsize=4096)
def words_of(text: str) -> Words:
    """Lower case, without accents, and with compounds such as 3DAXT1post taken apart."""
    text = unicodedata.normalize("NFKD", text[:MAX_CHARACTERS].casefold())
    if not text.isascii():
        text = "".join(c for c in text if not unicodedata.combining(c))
        text = unicodedata.normalize("NFC", text)
    for pattern, plain in _SPELLINGS:
        text = pattern.sub(plain, text)
    words: list[str] = []
    for word in text.split():
        compound = _ANCHOR.search(word) and not _NO_COMPOUND.fullmatch(word)
        words += (compound and _parts(word)) or (word,)
    return tuple(words)


@lru_cache(maxsize=4096)
def _parts(word: str) -> Words | None:
    if word in known.KNOWN:
        return (word,)
    for end in range(len(word) - 1, 1, -1):
        first = word[:end]  # t2fse is a T2
        if first in known.KNOWN and first != "t2f" and (rest := _parts(word[end:])):
            return (first, *rest)
    return None


def is_known(word: str, after_weighting: bool = False) -> bool:
    """Whether it speaks of the scan. Before the weighting, "p2" is rather a patient."""
    if word in known.KNOWN or _TECHNICAL.fullmatch(word):
        return True
    return after_weighting and bool(_SETTING.fullmatch(word))


def weighting_places(words: Words) -> list[int]:
    places = [i for i, word in enumerate(words) if word in known.WEIGHTINGS]
    return places or [i for i, word in enumerate(words) if word in known.T1_METHODS]


def weighting_named(words: Words) -> Sequence | None:
    """T1, T2 or FLAIR. The last word counts, since a case's own name may hold one too."""
    if not (places := weighting_places(words)):
        return None
    # Within one phrase, "T1 FLAIR" is a T1 and "FLAIR T2" a FLAIR.
    start = places[-1]
    while start and is_known(words[start - 1]):
        start -= 1
    phrase, last = set(words[start:]), words[places[-1]]
    if last in known.FLAIR:
        return Sequence.T1 if phrase & (known.T1 | known.T1CE) else Sequence.FLAIR
    if last in known.T2:
        return Sequence.FLAIR if phrase & known.FLAIR else Sequence.T2
    return Sequence.T1


def contrast_named(words: Words) -> bool | None:
    """Whether they plainly say after contrast or before; None otherwise."""
    return {Said.AFTER: True, Said.BEFORE: False}.get(said_by_name(words))


def unwanted_named(words: Words) -> str | None:
    present = set(words)
    if present & known.T2 and present & known.GRADIENT_ECHO:
        present.add("t2star")
    if present & known.HEAD:  # as in "brain/IAC"
        present -= known.UNWANTED["another part of the body"]
    return next((reason for reason, some in known.UNWANTED.items() if present & some), None)


def sequence_named(words: Words) -> Sequence | None:
    weighting = weighting_named(words)
    return Sequence.T1CE if weighting is Sequence.T1 and contrast_named(words) else weighting


def without_names(text: str, private: str) -> str:
    """Only words that speak of the scan, since anyone's name may have been typed here."""
    hidden = set(words_of(private))
    kept = [w if w in known.KNOWN and w not in hidden else "*" for w in words_of(text)]
    return re.sub(r"\*( \*)+", "*", " ".join(kept)).replace("plusc", "+c").replace("minusc", "-c")
