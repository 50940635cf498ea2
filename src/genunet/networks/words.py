"""The one rule by which a typed word names a choice."""

import re
from collections.abc import Iterable
from enum import StrEnum
from typing import Self, TypeVar

Word = TypeVar("Word", bound=str)

# Other names for a choice, most of them the paper's.
SYNONYMS = {
    "sin": "sine",
    "exp": "exponential",
    "bicubic": "cubic",
    "tricubic": "cubic",
    "transposedconvolution": "transposed",
    "genunet++": "genunet",
    "adamw": "adam",
}


def word_among(typed: object, choices: Iterable[Word]) -> Word | None:
    """Letter case, spaces, hyphens and underscores do not matter."""
    return next((choice for choice in choices if _plain(choice) == _plain(str(typed))), None)


def _plain(word: str) -> str:
    letters = re.sub(r"[\s_\-\u2010-\u2015]", "", word.casefold())
    return SYNONYMS.get(letters, letters)


class AnyCase(StrEnum):
    """Takes "CVAE" for "cvae", and "FCN8s" for "fcn-8s"."""

    @classmethod
    def _missing_(cls, value: object) -> Self | None:
        return word_among(value, cls)
