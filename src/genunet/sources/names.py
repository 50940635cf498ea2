"""What a file's name says that it holds."""

import re
from dataclasses import dataclass
from typing import Literal, TypeAlias

from genunet.imaging.exam import Sequence

Role: TypeAlias = Sequence | Literal["labels"]

_CONTRAST = r"(?:ce|c|gd|gad|gado|post|postcontrast|contrast)"
_ROLE_WORDS: dict[Role, str] = {
    # Longer phrases come first: "t1_post" is no T1, and "t2_flair" is no T2.
    Sequence.T1CE: rf"t1w?[\W_]*{_CONTRAST}|t1w?(?:[\W_]+[a-z]+)+?[\W_]+{_CONTRAST}|cet1|"
    r"ce-[a-z0-9]+_(?:[a-z]+-[a-z0-9]+_)*t1w",
    Sequence.FLAIR: r"(?:t2w?)?flair|t2f|fla",
    Sequence.T1: r"t1[wn]?|t1pre",
    Sequence.T2: r"t2w?",
    "labels": r"seg|segmentation|labels?|truth|gt|ot|pred|prediction|tumou?r[\W_]?mask",
}
_ROLES = list(_ROLE_WORDS)
_ANY_ROLE = re.compile(
    "(?<![a-z0-9])(?:" + "|".join(f"({words})" for words in _ROLE_WORDS.values()) + ")(?![a-z0-9])",
    re.IGNORECASE,
)
_MASK = re.compile(r"(?<![a-z])(brain)?mask$", re.IGNORECASE)


@dataclass(frozen=True)
class Named:
    role: Role
    case: str  # what stands before the role's word


def parse_name(stem: str) -> Named | None:
    """Read the last word that names a role, since a case's own name may hold one too."""
    words = list(_ANY_ROLE.finditer(stem))
    if not words:
        return None
    last = words[-1]
    role = _ROLES[(last.lastindex or 1) - 1]
    if role != "labels" and _MASK.search(stem):
        return None
    case = stem[: last.start()].rstrip(" ._-")
    if role is Sequence.FLAIR:
        case = re.sub(r"(?i)(^|[\W_]+)t2w?$", "", case)
    return Named(role, case)


_VISIT_WORD = r"(?:ses|session|visit|tp|timepoint|week|scan|follow[-_]?up)[-_ ]?\d+"
_VISIT_FOLDER = re.compile(
    rf"(?i){_VISIT_WORD}|ses-\w+|anat|baseline|follow[-_]?up|(pre|post)[-_]?op|"
    r"(19|20)\d\d[-_.]?[01]\d[-_.]?[0-3]\d"
)
_VISIT = re.compile(
    r"(?i)^(BraTS-[A-Z]+-\d{5})-\d{3}$|^(brats_.*pat\d+)_\d+$|^(sub-[a-z0-9]+)(?:_.*)?$|"
    rf"^(.+?)[-_ ](?:{_VISIT_WORD}|baseline|follow[-_]?up|(?:pre|post)[-_]?op)$"
)
_BRATS_YEAR = re.compile(r"(?i)^brats1[789]_(.+)_\d+$")


def is_visit(folder_name: str) -> bool:
    return bool(_VISIT_FOLDER.fullmatch(folder_name))


def patient_of(case: str) -> str:
    """The case's name without its visit, and without the year of a BraTS reissue."""
    found = _VISIT.match(case) or _BRATS_YEAR.match(case)
    return (found[found.lastindex or 0] if found else case).casefold()
