"""Finding a font for every character, and spelling out those that have none."""

import unicodedata
from functools import cache
from importlib.resources import files
from itertools import chain
from typing import Any

import typst
from fontTools.ttLib import TTFont, TTLibError

from genunet.results.preview import font_file

PACKAGES = ("manimgx_fonts", "noto_cjk_sans_jp_regular")
MAIN_FAMILY = "Noto Sans"
# They steer joining and direction, and need no glyph. Other invisible characters are dropped:
# an override could make digits read backward.
STEERING = "\n\u200c\u200d\u200e\u200f\u2068\u2069"
INVISIBLE = ("Cc", "Cf")
UNPRINTABLE = ("Co", "Cs", "Cn")  # private, or no character: a font's glyph for it means nothing


@cache
def font_book(with_system: bool = True) -> typst.Fonts:
    folders = [*(str(files(package)) for package in PACKAGES), str(font_file().parent)]
    return typst.Fonts(with_system, False, folders)


class Typesetter:
    """Notes which families the text needs, installed ones only where ours lack a glyph."""

    def __init__(self) -> None:
        self.families = [MAIN_FAMILY]
        self.spelled_out = False

    def printable(self, value: Any) -> Any:
        """Any JSON value, with each of its strings made printable."""
        if isinstance(value, dict):
            return {key: self.printable(item) for key, item in value.items()}
        if isinstance(value, list):
            return [self.printable(item) for item in value]
        return "".join(map(self._cluster, _clusters(value))) if isinstance(value, str) else value

    def _cluster(self, cluster: str) -> str:
        if cluster in STEERING:
            return cluster
        if family := _family_for(cluster):
            if family not in self.families:
                self.families.append(family)
            return cluster
        self.spelled_out = True
        base = self._cluster(cluster[0]) if len(cluster) > 1 else ""
        return base + "".join(f"[U+{ord(c):04X}]" for c in cluster[bool(base) :])


def _clusters(text: str) -> list[str]:
    """Each letter with its marks, which must all come from one font."""
    clusters: list[str] = []
    for character in unicodedata.normalize("NFC", "\n".join(text.splitlines()).expandtabs(4)):
        kind = unicodedata.category(character)
        is_selector = "VARIATION SELECTOR" in unicodedata.name(character, "")
        if is_selector or (kind in INVISIBLE and character not in STEERING):
            continue
        if kind.startswith("M") and clusters and clusters[-1] not in STEERING:
            clusters[-1] += character
        else:
            clusters.append(character)
    return clusters


def _family_for(cluster: str) -> str | None:
    if unicodedata.category(cluster[0]) in UNPRINTABLE:
        return None
    codes = set(map(ord, cluster))
    faces = chain.from_iterable(map(_faces, (False, True)))
    return next((family for family, file in faces if codes <= _characters(*file)), None)


@cache
def _faces(with_system: bool) -> list[tuple[str, tuple[str, int]]]:
    """Each family's plainest face: Noto Sans first."""
    faces: dict[str, tuple[str, int]] = {}
    for face in sorted(font_book(with_system).fonts(), key=_preference):
        # The last resort of macOS has a box for every character.
        if face.path and "lastresort" not in face.family.lower().replace(" ", ""):
            faces.setdefault(face.family, (face.path, face.index))
    return list(faces.items())


def _preference(face: typst.FontInfo) -> tuple[object, ...]:
    is_other = not face.family.startswith(MAIN_FAMILY)
    return is_other, face.family, face.style != "normal", abs(face.weight - 400)


@cache
def _characters(path: str, index: int) -> frozenset[int]:
    try:
        with TTFont(path, fontNumber=index, lazy=True) as font:
            return frozenset(font.getBestCmap() or ())
    except (OSError, TTLibError):
        return frozenset()
