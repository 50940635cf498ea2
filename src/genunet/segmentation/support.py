"""Which regions a set of sequences can show."""

from collections.abc import Collection

from genunet.errors import InputError
from genunet.imaging.exam import Sequence
from genunet.imaging.labels import Region

NEEDS_ONE_OF = {
    Region.WHOLE_TUMOR: (Sequence.FLAIR, Sequence.T2),
    Region.TUMOR_CORE: (Sequence.T1CE,),
    Region.ENHANCING: (Sequence.T1CE,),
}


def assessable_regions(sequences: Collection[Sequence]) -> tuple[Region, ...]:
    regions = tuple(r for r, needed in NEEDS_ONE_OF.items() if any(s in sequences for s in needed))
    if not regions:
        raise InputError("missing sequences: a T1 alone shows no region; add T1ce, FLAIR or T2")
    return regions


def missing_warnings(sequences: Collection[Sequence]) -> list[str]:
    if not (missing := [s.display for s in Sequence if s not in sequences]):
        return []
    lost = [r.replace("_", " ") for r in Region if r not in assessable_regions(sequences)]
    findings = [f"no {' or '.join(missing)}"]
    if lost:
        findings.append(f"not assessable: {', '.join(lost)}")
    alone = len(sequences) == 1
    findings.append("one sequence alone is unreliable" if alone else "the outline is less accurate")
    return ["; ".join(findings)]
