"""Telling from their names which volume files of a folder are one visit of one patient."""

from collections import defaultdict
from dataclasses import dataclass, field, replace

from genunet.sources.grouping import grouped
from genunet.sources.volume_names import Owner, VolumeName
from genunet.sources.words import weighting_named

Files = list[VolumeName]


@dataclass
class Group:
    scans: Files  # named as a sequence, or described by a sidecar
    others: Files = field(default_factory=list)
    in_doubt: bool = False  # the names differ, yet the files would make one exam


def group_by_owner(files: Files) -> tuple[list[Group], Files]:
    """The groups, and the files that belong to none."""
    scans = [
        f for f in files if f.sequence or (f.sidecar and not f.is_brain_mask and not f.is_labels)
    ]
    others = sorted(set(files) - set(scans), key=lambda file: file.path)
    owners = _owners(scans)
    groups = []
    for marked in grouped(scans, lambda f: (owners[f].marks, owners[f].numbers)):
        groups += _by_words(marked, owners)
    if len(groups) > 1 and _fit_together([group.scans for group in groups]):
        groups = [Group(scans, in_doubt=True)]
    return groups, _attach(others, groups)


def _has_several(files: Files) -> bool:
    return len({file.sequence for file in files} - {None}) > 1


def _owners(scans: Files) -> dict[VolumeName, Owner]:
    owners = {file: file.owner for file in scans}
    # A number that two sequences share counts patients or visits, not series.
    for marked in grouped(scans, lambda f: (f.owner.marks, f.owner.leading)):
        numbered = grouped(marked, lambda f: f.owner.numbers)
        if not any(same[0].owner.numbers and _has_several(same) for same in numbered):
            owners |= {file: replace(file.owner, numbers=()) for file in marked}
    # "Pre" and "post" speak of contrast, unless what contrast does not change comes as both.
    for same in grouped(
        (f for f in scans if f.dates_its_visit), lambda f: weighting_named(f.words)
    ):
        if len({file.time_word for file in same}) > 1:
            return {f: replace(o, marks=(*o.marks, f.time_word)) for f, o in owners.items()}
    return owners


def _by_words(files: Files, owners: dict[VolumeName, Owner]) -> list[Group]:
    """An extra word, as in case_t1 beside case_t2_final, names no other patient."""
    groups = grouped(files, lambda f: (owners[f].leading, owners[f].trailing))
    if len(groups) == 1:
        return [Group(files)]
    by_lead = grouped(files, lambda f: owners[f].leading)
    if sum(map(_has_several, groups)) > 1:
        if len(by_lead) == 1:
            return [Group(group) for group in groups]
    else:
        words = [{*owners[g[0]].leading, *owners[g[0]].trailing} for g in groups]
        shared = min(words, key=len)
        if all(shared <= some for some in words) and (shared or owners[files[0]].marks):
            return [Group(files)]
        if len(by_lead) == 1:
            return [Group(files, in_doubt=sum(bool(some) for some in words) > 1)]
    return [group for same in by_lead for group in _by_words(same, owners)]


def _fit_together(groups: list[Files]) -> bool:
    sequences = [s for files in groups for s in {file.sequence for file in files} - {None}]
    told_apart = len({m for files in groups for m in files[0].owner.marks if m[0] == "#"}) > 1
    single = len(sequences) == len(set(sequences)) and sum(map(_has_several, groups)) <= 1
    return single and not told_apart


def _attach(others: Files, groups: list[Group]) -> Files:
    """Give labels, masks and unknown files to the one group whose names start as theirs do."""
    by_start: dict[tuple[str, ...], list[Group]] = defaultdict(list)
    for group in groups:
        first = group.scans[0]
        by_start[_telling(first)].append(group)
    left: Files = []
    for file in others:
        words = _telling(file)
        starts = (words[:n] for n in range(len(words), 0, -1))
        homes = next((by_start[start] for start in starts if start in by_start), [])
        stranger = (
            file.is_brain_mask and file.owner.marks and groups and _telling(groups[0].scans[0])
        )
        if len(groups) == 1 and not stranger:
            homes = groups
        (homes[0].others if len(homes) == 1 else left).append(file)
    return left


def _telling(file: VolumeName) -> tuple[str, ...]:
    owner = file.owner
    telling = {*owner.marks, *owner.leading, *owner.trailing, *owner.numbers}
    own = [word for word in file.words if word in telling]
    return tuple(own or owner.marks)
