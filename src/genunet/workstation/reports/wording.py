"""A mask version's measurements in words and tables."""

from collections.abc import Mapping
from typing import Any

from genunet.imaging.exam import Sequence, reference_among
from genunet.imaging.labels import Region
from genunet.measurement.lesions import WITH_DIAMETERS, place_in_words, side_in_words
from genunet.results.comparison.sentences import Account, volume_text
from genunet.results.preview import REGION_NAMES
from genunet.workstation.models import MaskVersion

LESIONS_IN_TEXT, LESIONS_IN_TABLE = 5, 50


def technique(version: MaskVersion) -> str:
    present = version.study.sequences
    missing = [sequence.display for sequence in Sequence if sequence not in present]
    return " ".join(
        [
            f"MRI of the brain: {', '.join(sequence.display for sequence in present)}.",
            *([f"Not available: {', '.join(missing)}."] if missing else []),
            f"The outline is automatic{', with corrections' if version.is_corrected else ''}.",
            f"It is measured on the {reference_among(present).display}.",
        ]
    )


def findings(version: MaskVersion) -> str:
    lesions = version.lesions
    if not lesions:
        return impression(version)
    lines = [_lesion(n, lesion) for n, lesion in enumerate(lesions[:LESIONS_IN_TEXT], 1)]
    if rest := len(lesions[LESIONS_IN_TEXT:]):
        lines.append(f"There {'is' if rest == 1 else 'are'} also {_count(rest, 'smaller lesion')}.")
    return "\n".join(lines)


def impression(version: MaskVersion) -> str:
    lesions, volumes = version.lesions, version.volumes_ml
    if not lesions:
        unknown = [REGION_NAMES[region].lower() for region in Region if volumes[region] is None]
        if unknown:
            return f"Nothing is outlined. Not assessable: {', '.join(unknown)}."
        return "No tumor is outlined."
    place = place_in_words(lesions[0])
    if len(lesions) == 1:
        return f"1 lesion ({place}): {_volumes(volumes)}."
    return f"{len(lesions)} lesions (the largest: {place}). In total: {_volumes(volumes)}."


def main_result(comparison: Account | None) -> list[str]:
    """What an impression has to say of the comparison."""
    if not comparison:
        return []
    if comparison.category and not comparison.arithmetic:  # not evaluable, and why
        return [comparison.headline, *comparison.doubts]
    return [*([comparison.headline] if comparison.category else []), *comparison.events]


def new_comparison(comparison: Account | None) -> list[str]:
    """What an addendum has to say of a comparison that has changed."""
    if not comparison:
        return ["No earlier exam is left to compare with, so the comparison is withdrawn."]
    opening = "The comparison with earlier visits has changed since the last signing."
    return [opening, comparison.headline, *comparison.events]


def revision(version: MaskVersion, replaced: int) -> str:
    """What an addendum has to say of a newer outline."""
    opening = f"Outline version {version.number} replaces version {replaced}."
    details = [findings(version)] if version.lesions else []
    return "\n".join([opening, impression(version), *details])


def tables(version: MaskVersion) -> dict[str, Any]:
    lesions = version.lesions
    rest = len(lesions[LESIONS_IN_TABLE:])
    return {
        "totals": [[REGION_NAMES[r], volume_text(version.volumes_ml[r])] for r in Region],
        "columns": [
            *("Lesion", "Side"),
            *(REGION_NAMES[region] for region in Region),
            *(f"{REGION_NAMES[region]} diameters" for region in WITH_DIAMETERS),
        ],
        "rows": [
            [
                *(str(number), side_in_words(lesion["side"]).capitalize()),
                *(volume_text(lesion["volumes_ml"][region]) for region in Region),
                *(diameters(lesion, region) for region in WITH_DIAMETERS),
            ]
            for number, lesion in enumerate(lesions[:LESIONS_IN_TABLE], 1)
        ],
        "note": "Diameters: the longest in an axial slice, and the longest perpendicular to it."
        + (f" Not listed, but in the totals: {_count(rest, 'smaller lesion')}." if rest else ""),
    }


def _lesion(number: int, lesion: Mapping[str, Any]) -> str:
    return f"Lesion {number} ({place_in_words(lesion)}): {_volumes(lesion['volumes_ml'], lesion)}."


def _volumes(volumes_ml: Mapping[str, Any], lesion: Mapping[str, Any] | None = None) -> str:
    return ", ".join(
        f"{REGION_NAMES[region].lower()} {volume_text(volumes_ml[region])}"
        + (f" ({diameters(lesion, region)})" if lesion and lesion["diameters"].get(region) else "")
        for region in Region
    )


def diameters(lesion: Mapping[str, Any], region: Region) -> str:
    if found := lesion["diameters"][region]:
        return (
            f"{found['longest_mm']:.1f} \N{MULTIPLICATION SIGN} {found['perpendicular_mm']:.1f} mm"
        )
    return "not assessable" if lesion["volumes_ml"][region] is None else "none"


def _count(number: int, noun: str) -> str:
    return f"{number} {noun}{'s' * (number != 1)}"
