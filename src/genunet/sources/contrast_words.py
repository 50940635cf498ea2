"""What a series' name and its agent tag say of contrast. Only plain statements count as sure."""

import re
from enum import Enum, auto

from genunet.sources import vocabulary as known

_AGENT_WORDS = known.AGENTS | known.AFTER_IF_LATE | {"con"}
_GADOLINIUM = re.compile(
    r"gad[oaev]|dota|dtpa|hance|vist$|omnisc|clarisc|magnesc|optimark|elucirem|artirem|vueway|"
    r"cyclolux|pixxosc|гадо|омниск|магневист|дотарем|钆"
)
_DOSE = re.compile(r"(?i)(?<![\d.,])(\d*[.,]?\d+)\s*(?:ml|cc|mmol|mg)")
_MAX_TAG = 256


class Said(Enum):
    NOTHING = auto()
    BEFORE = auto()
    AFTER = auto()
    MAYBE_BEFORE = auto()  # as in "pre" with an unknown word after it
    MAYBE_AFTER = auto()
    BOTH = auto()


def said_by_name(words: tuple[str, ...]) -> Said:
    words = tuple(word for word in words if word not in known.FILLERS)
    said = {_said_at(words, i) for i in range(len(words))}
    if {Said.BEFORE, Said.AFTER} <= said:
        return Said.BOTH
    order = (Said.BEFORE, Said.AFTER, Said.BOTH, Said.MAYBE_AFTER, Said.MAYBE_BEFORE)
    return next((one for one in order if one in said), Said.NOTHING)


def said_by_tag(text: str, words: tuple[str, ...]) -> Said:
    """Of the agent tag, which is free text: BEFORE where it says that none was given."""
    doses = [float(dose.replace(",", ".")) for dose in _DOSE.findall(text[:_MAX_TAG])]
    if words == ("n",):
        return Said.BEFORE
    if not doses and all(word in known.PLACEHOLDERS or not word.strip("0") for word in words):
        return Said.NOTHING
    words = tuple("gad" if _GADOLINIUM.search(word) else word for word in words)
    present, named = set(words), said_by_name(words)
    agent = present & known.AGENTS
    if named is Said.BEFORE or (doses and not any(doses)):
        return Said.BEFORE
    if present & (known.WITHOUT | known.NOT_GIVEN):
        return Said.BOTH if agent else Said.BEFORE
    if present & known.NO_AGENTS and not agent:
        return Said.BEFORE
    if named is Said.BOTH:
        return named
    plain_dose = any(doses) and all(re.fullmatch(r"\d*(ml|cc|mmol|mg|iv)?", w) for w in words)
    sure = named is Said.AFTER or plain_dose or present <= known.GIVEN
    return Said.AFTER if sure else Said.MAYBE_AFTER


def _said_at(words: tuple[str, ...], i: int) -> Said:
    word, following = words[i], words[i + 1] if i + 1 < len(words) else ""
    if word == "wwo":
        return Said.BOTH
    if word in known.WITHOUT:  # "sans gado", but not "sans fatsat"
        return Said.BEFORE if not following or following in _AGENT_WORDS else Said.NOTHING
    if word in known.BEFORE or word == "t1n":
        sure = word not in known.EARLIER or _is_about_the_scan(following)
        return Said.BEFORE if sure else Said.MAYBE_BEFORE
    if word in known.AFTER:
        return Said.AFTER if _is_about_the_scan(following) else Said.MAYBE_AFTER
    if word == "with" and not following:
        return Said.AFTER
    if word in known.T1CE or _names_an_agent(words, i):
        return _agent_given(words, i)
    return Said.NOTHING


def _is_about_the_scan(word: str) -> bool:
    """After "post", anything else may be a place or an event: "post fossa", "post shunt"."""
    return not word or word in known.KNOWN or word in known.NEUTRAL or word[0].isdigit()


def _names_an_agent(words: tuple[str, ...], i: int) -> bool:
    word, previous, rest = words[i], words[i - 1] if i else "", words[i + 1 :]
    if word == "cm":  # contrast medium, or centimeters
        return not (previous.isdigit() or "fov" in (previous, *rest[:1]))
    if word == "con":  # also "with", as in "con saturación grasa"
        scan = known.PLANES | known.WEIGHTINGS | known.T1_METHODS
        return not rest or rest[0] in scan or previous in ("w", "with")
    if word in known.AFTER_IF_LATE:
        return not known.WEIGHTINGS.isdisjoint(words[:i]) and _is_about_the_scan("".join(rest[:1]))
    return word in known.AGENTS and previous not in known.IMAGE_QUALITIES


def _agent_given(words: tuple[str, ...], i: int) -> Said:
    """The words around the whole phrase count, as in "no iv contrast" or "gad refused"."""
    start, end = i, i + 1
    while start and words[start - 1] in _AGENT_WORDS:
        start -= 1
    while end < len(words) and words[end] in _AGENT_WORDS:
        end += 1
    previous, rest = words[start - 1] if start else "", words[end:]
    if previous == "wwo":
        return Said.NOTHING
    denied = previous in known.BEFORE | known.WITHOUT and words[i] not in known.T1CE
    withheld = rest[:1] == ("pre",) or rest == ("no",) or known.NOT_GIVEN.intersection(rest[:1])
    return Said.BEFORE if denied or withheld else Said.AFTER
