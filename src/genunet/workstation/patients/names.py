"""Names and IDs, reduced to what stays the same however they are typed."""

import re
import unicodedata

from anyascii import anyascii

from genunet.workstation.patients import characters

# Latin and Greek accents, Hebrew points, Arabic vowels; elsewhere a mark is part of the letter.
_ACCENTS = re.compile("[\u0300-\u036f\u0591-\u05c7\u0640\u064b-\u065f]")
_LATIN = re.compile("[\u00c0-\u02ff]")
_UNSPOKEN = re.compile("[\\s.'`\\-\u2018\u2019]")
_SPELLED_OUT = str.maketrans({"ä": "ae", "ö": "oe", "ü": "ue", "ø": "oe", "å": "aa"})
# Cyrillic and Greek letters whose capitals look Latin, and what a Japanese keyboard's hyphen gives.
_LOOKALIKES = str.maketrans(
    "авекмнорстухіјѕαβεζηικμνορτυχー",
    "abekmhopctyxijsabezhikmnoptyx-",
)
_PLACEHOLDER = (
    r"anon|anonym(ous|e|o|i[sz]ed|isiert|ise)?|deid(entified)?|unknown|unbekannt|inconnu|"
    r"removed|redacted|hidden|none|null|empty|blank|dummy|default|test|temp|trauma|emergency|"
    r"patient|pat|subject|case|name|first|last|id|no|not|na|x+|john|jane|doe|male|female"
)
_COUNTING = "1234567890"


def folded(text: str) -> str:
    """Without case, accents, spaces, hyphens, dots and apostrophes."""
    apart = unicodedata.normalize("NFKD", characters.plain(text).casefold())
    plain = _LATIN.sub(lambda letter: anyascii(letter[0]).lower(), _ACCENTS.sub("", apart))
    return unicodedata.normalize("NFC", _UNSPOKEN.sub("", plain))


def spelled_out(text: str) -> str:
    """As systems without accents write Müller: Mueller."""
    return unicodedata.normalize("NFC", text).lower().translate(_SPELLED_OUT)


def plain_id(hospital_id: str) -> str:
    """The same for all IDs that look alike, whatever their case and spaces."""
    return characters.plain(hospital_id).casefold().translate(_LOOKALIKES).replace(" ", "")


def words(text: str) -> list[str]:
    return _folded_parts(r"[\s,^=\u3001\uff0c]", text)


def parts(name: str) -> list[str]:
    """Family name, given names, and the same in other scripts."""
    return _folded_parts(r"[,^=\u3001\uff0c]", name)


def shown_name(name: str) -> str:
    """From DICOM's Family^Given^Middle, which may be repeated after = in other scripts."""
    name = characters.visible(name, keep_shaping=True)
    scripts = (group.strip("^ ").replace("^", ", ", 1) for group in name.split("="))
    return " ".join(" = ".join(filter(None, scripts)).replace("^", " ").split())


def same_name(first: str, second: str) -> bool:
    """One of them may give the name in fewer scripts, or its words in another order."""
    fewer, more = sorted(([words(s) for s in n.split("=")] for n in (first, second)), key=len)
    return all(
        any("".join(one) == "".join(other) or sorted(one) == sorted(other) for other in more)
        for one in fewer
    )


def names_no_one(name: str) -> bool:
    """As a blank, "Anonymous" and "Patient 3" do."""
    letters = (
        run for word in words(name) for run in re.findall(r"[^\W\d_]+", word.replace("/", ""))
    )
    return all(re.fullmatch(f"({_PLACEHOLDER}){{1,3}}", run) for run in letters)


def identifies_no_one(hospital_id: str) -> bool:
    """As a blank, "ANON", "000000" and "123456789" do."""
    digits = "".join(re.findall(r"\d", characters.plain(hospital_id)))
    made_up = not digits.strip("0") or digits in (_COUNTING, _COUNTING[:-1], "9" * 9)
    return made_up and names_no_one(hospital_id)


def _folded_parts(separator: str, text: str) -> list[str]:
    return [part for part in map(folded, re.split(separator, text)) if part]
