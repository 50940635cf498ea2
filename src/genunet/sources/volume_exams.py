"""Exams of volume files, known by their names and sidecars."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterator
from dataclasses import replace
from itertools import takewhile
from pathlib import Path

from genunet.errors import InputError
from genunet.imaging.exam import Sequence
from genunet.sources.acquisition import acquisition_from
from genunet.sources.brain_masks import with_brain_mask
from genunet.sources.choice import ADVICE, choose
from genunet.sources.exam_files import ExamFiles, SequenceFile
from genunet.sources.findings import UNDECIDED, Candidate, Finding
from genunet.sources.names import is_visit, parse_name
from genunet.sources.owners import Group, group_by_owner
from genunet.sources.recognition import recognize
from genunet.sources.volume_files import image_stem, read_grid, stem_of
from genunet.sources.volume_names import BIDS_NAME, VolumeName, with_timepoints
from genunet.sources.walk import Folder, read_json
from genunet.sources.words import Words, is_known, weighting_named, words_of

_MASK_FOLDER = re.compile(r"(?i)(brain[\W_]?)?masks?|labels(tr|ts|val)?")


def named_exams(folders: list[Folder]) -> list[Finding]:
    homes: dict[Path, list[VolumeName]] = defaultdict(list)
    findings = []
    for folder in folders:
        if not (files := _volume_names(folder)):
            continue
        if lifted := _lifted(folder.path, files):
            homes[folder.path.parent] += lifted
        elif _MASK_FOLDER.fullmatch(folder.path.name):
            masks = (Candidate(SequenceFile(f.path), "in a folder of masks") for f in files)
            findings.append(Finding(exam_at(folder.path), tuple(masks), is_exam=False))
        else:
            homes[folder.path] += files
    partial = {folder.path for folder in folders if folder.is_partial}
    for home, files in homes.items():
        findings += _folder_exams(home, files, home in partial)
    return findings


def exam_at(folder: Path, name: str = "") -> ExamFiles:
    name = name or re.sub(r"(?i)\.zip$", "", folder.name) or "exam"
    # A folder such as "visit2" or "anat" says whose it is only together with its parents.
    owner = next((part for part in (name, *reversed(folder.parts)) if not is_visit(part)), name)
    return ExamFiles(name, folder, case=owner)


def _volume_names(folder: Folder) -> list[VolumeName]:
    sidecars = {name for name in folder.names if name.endswith(".json")}
    stems = ((name, stem) for name in folder.names if (stem := image_stem(name)) is not None)
    return [
        VolumeName(
            folder.path / name,
            stem,
            read_json(folder.path / f"{stem}.json") if f"{stem}.json" in sidecars else {},
        )
        for name, stem in stems
    ]


def _lifted(folder: Path, files: list[VolumeName]) -> list[VolumeName]:
    """Files in a folder named after their sequence belong to the folder above, as in BraTS 2013."""
    stem = image_stem(folder.name) or folder.name
    own = VolumeName(folder, stem, {})
    if own.is_labels and len(files) == 1 and not files[0].sequence:
        return [replace(files[0], stem=stem)]
    scans = [file for file in files if not (file.is_labels or file.is_brain_mask)]
    if not own.sequence or not scans or any(f.sequence not in (None, own.sequence) for f in scans):
        return []
    return [replace(f, stem=_joined(f, stem) if f in scans else f.stem) for f in files]


def _joined(file: VolumeName, folder: str) -> str:
    if file.stem in folder:
        return folder
    return (
        file.stem
        if file.sequence and all(map(is_known, words_of(folder)))
        else f"{file.stem}_{folder}"
    )


def _folder_exams(folder: Path, files: list[VolumeName], is_partial: bool) -> list[Finding]:
    groups, rest = group_by_owner(with_timepoints(files))
    names = _names(folder, groups, by_case=len(groups) > 1 or is_partial)
    findings = [_exam(exam_at(folder, name), g) for name, g in zip(names, groups, strict=True)]
    if rest:
        finding = _exam(exam_at(folder), Group([], rest))
        unknown = [c.source.label for c in finding.candidates if c.maybe]
        problem = (
            f"no file name says which sequence it holds ({', '.join(unknown[:2])}, ...); "
            f"end the names in t1, t1ce, t2 and flair, or {ADVICE}"
        )
        exam = replace(finding.exam, problem=problem, warnings=())
        findings.append(Finding(exam, finding.candidates, len(unknown) > 1 and not groups))
    return findings


def _names(folder: Path, groups: list[Group], by_case: bool) -> list[str]:
    """Empty where the folder's own name serves."""
    names, seen = [], Counter[str]()
    for group in groups:
        # In a FLAIR's name, a visit called T2 would read as part of the sequence's.
        first = min(group.scans, key=lambda f: f.has_timepoint and f.sequence is Sequence.FLAIR)
        bids, named = BIDS_NAME.fullmatch(first.stem), parse_name(first.stem)
        if bids and (by_case or folder.name == "anat"):
            names.append(bids[1])
        elif by_case:
            names.append(named.case if named else "")
        else:
            names.append("")
    repeated = Counter(name.casefold() for name in names)
    for i, group in enumerate(groups):
        if repeated[names[i].casefold()] > 1:
            owner = group.scans[0].owner
            marks = (mark for mark in owner.marks if not mark.startswith("#"))
            parts = (*owner.leading, *marks, *owner.trailing, *owner.numbers)
            names[i] = "_".join(parts) or group.scans[0].time_word
        seen[key := names[i].casefold()] += 1
        if seen[key] > 1:
            names[i] = f"{names[i] or folder.name}_{seen[key]}"
    return names


def _exam(exam: ExamFiles, group: Group) -> Finding:
    files = group.scans + group.others
    images = [file for file in files if not (file.is_labels or file.is_brain_mask)]
    labels = [file.path for file in files if file.is_labels and stem_of(file.path)]
    candidates = _candidates(images, group.scans)
    if group.in_doubt:
        names = " and ".join(file.path.name for file in (group.scans[0], group.scans[-1]))
        problem = f"names such as {names} may be of different patients or visits; {ADVICE}"
        marked = (replace(c, use=c.sequence + UNDECIDED) if c.sequence else c for c in candidates)
        return Finding(replace(exam, problem=problem), tuple(marked))
    finding = choose(
        replace(exam, labels=tuple(labels)), candidates, rank=not _numbered_alike(group)
    )
    finding = with_brain_mask(finding, [file for file in files if file.is_brain_mask])
    rows = (
        *finding.candidates,
        *(Candidate(SequenceFile(path), "tumor labels") for path in labels),
    )
    return Finding(finding.exam, rows, any(c.sequence or c.maybe for c in candidates))


def _scan_words(images: list[VolumeName], scans: list[VolumeName]) -> Iterator[Words]:
    """What all names share, such as "post" in post_t1 and post_t2, is about the case."""
    several = len({weighting_named(file.words) for file in scans} - {None}) > 1
    columns = zip(*(file.words[: file.sequence_place] for file in scans), strict=False)
    alike = takewhile(lambda column: several and len(set(column)) == 1, columns)
    shared = tuple(column[0] for column in alike)
    times = {file.time_word for file in scans}
    dated = several and len(times) == 1 and any(file.dates_its_visit for file in scans)
    for file in images:
        start = max(file.scan_start, len(shared) * (file.words[: len(shared)] == shared))
        yield tuple(word for word in file.words[start:] if not (dated and word in times))


def _candidates(images: list[VolumeName], scans: list[VolumeName]) -> list[Candidate]:
    made = [
        acquisition_from(file.sidecar.get, words, ms_per_unit=1000)
        for file, words in zip(images, _scan_words(images, scans), strict=True)
    ]
    candidates = [
        Candidate(SequenceFile(file.path), v.reason, v.sequence, v.maybe, None, v.doubt, how)
        for file, how, v in zip(images, made, recognize(made), strict=True)
    ]
    rivals = Counter(c.sequence for c in candidates)
    return [
        _examined(c, file) if c.sequence and rivals[c.sequence] > 1 else c
        for c, file in zip(candidates, images, strict=True)
    ]


def _examined(candidate: Candidate, file: VolumeName) -> Candidate:
    """Only rivals are opened."""
    try:
        return replace(candidate, grid=read_grid(file.path))
    except InputError as error:
        return replace(candidate, fault=str(error).removeprefix(f"{file.path.name} "))


def _numbered_alike(group: Group) -> bool:
    """Names such as t1_1 and t1_2 may be two visits, so neither is the better one."""
    numbered = [file for file in group.scans if file.owner.numbers]
    unnumbered = {tuple(w for w in f.words if w not in f.owner.numbers) for f in numbered}
    return len(unnumbered) < len(numbered)
