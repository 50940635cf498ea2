"""Characters that cannot be seen, or cannot be told apart, as pasting brings them along."""

import re
import unicodedata

# Besides Unicode's controls and formats: fillers, variation selectors and the blank Braille cell.
_BLANK = re.compile(
    "[\u034f\u115f\u1160\u17b4\u17b5\u180b-\u180f\u2065\u2800\u3164\ufe00-\ufe0f\uffa0"
    "\U000e0000-\U000e0fff]"
)
# Joiners and variation selectors, which shape the letter before them in scripts from Hebrew on.
_SHAPING = re.compile("[\u180b-\u180f\u200c\u200d\ufe00-\ufe0f\U000e0100-\U000e01ef]")
_SHAPED = re.compile("[\u0590-\u1cff\u2e80-\U0003ffff]")
_MINUSES = "\u02d7\u2043\u2212\u2500\u2796"  # which Unicode does not class as dashes


def visible(text: str, keep_shaping: bool = False) -> str:
    """With single plain spaces."""
    kept = [
        character
        for before, character in zip(f" {text}", text, strict=False)
        if not _is_invisible(character) or (keep_shaping and _shapes(character, before))
    ]
    return " ".join("".join(kept).split())


def plain(text: str) -> str:
    """What is visible, with every dash as a hyphen and every script's digits as ASCII's."""
    if text.isascii() and text.isprintable():
        return text
    return "".join(map(_plain, unicodedata.normalize("NFKC", visible(text))))


def _is_invisible(character: str) -> bool:
    is_control = unicodedata.category(character) in ("Cc", "Cf", "Cs") and not character.isspace()
    return is_control or bool(_BLANK.match(character))


def _shapes(character: str, before: str) -> bool:
    is_letter = unicodedata.category(before)[0] in "LM" and not _is_invisible(before)
    return is_letter and bool(_SHAPING.match(character) and _SHAPED.match(before))


def _plain(character: str) -> str:
    if unicodedata.category(character) == "Pd" or character in _MINUSES:
        return "-"
    return str(unicodedata.decimal(character, character))
