"""Giving an exam the user's own brain mask, where one lies beside it."""

import re
from collections import Counter, defaultdict
from dataclasses import replace
from pathlib import Path

from genunet.errors import InputError
from genunet.imaging.exam import Sequence, reference_among
from genunet.sources.archives import on_disk
from genunet.sources.choice import ADVICE
from genunet.sources.exam_files import BRAIN_MASK, ExamFiles, SequenceFile
from genunet.sources.findings import UNDECIDED, Candidate, Finding
from genunet.sources.volume_files import read_grid, stem_of
from genunet.sources.volume_names import VolumeName
from genunet.sources.walk import Folder


def with_brain_mask(finding: Finding, masks: list[VolumeName]) -> Finding:
    """A mask named after a sequence lies in that sequence's space."""
    exam, rows, usable = finding.exam, [], []
    reference = reference_among(exam.sequences) if exam.sequences else None
    for mask in masks:
        plain = re.sub(r"(?i)brain[\W_]?mask|mask", "", mask.stem)
        space = VolumeName(mask.path, plain, {}).sequence
        if space in (None, reference) or (len(masks) == 1 and _fits(mask, exam, reference)):
            usable.append(SequenceFile(mask.path))
        else:
            rows.append(Candidate(SequenceFile(mask.path), "the brain mask of another sequence"))
    use = BRAIN_MASK + UNDECIDED * (len(usable) > 1)
    rows += [Candidate(file, "by its name", use=use) for file in usable]
    if len(usable) > 1:
        both = f"{usable[0].label} and {usable[1].label} are both brain masks; {ADVICE}"
        exam = replace(exam, problem=exam.problem or both)
    elif usable:
        exam = replace(exam, brain_mask=usable[0])
    elif masks:
        note = f"{masks[0].path.name} is not used: it is the brain mask of another sequence's grid"
        exam = replace(exam, warnings=(*exam.warnings, note))
    return replace(finding, exam=exam, candidates=(*finding.candidates, *rows))


def _fits(mask: VolumeName, exam: ExamFiles, reference: Sequence | None) -> bool:
    source = exam.sequences[reference] if reference else None
    try:
        return isinstance(source, SequenceFile) and read_grid(mask.path).matches(
            read_grid(source.path)
        )
    except InputError:
        return False


def with_masks_beside(studies: list[Finding], folders: list[Folder]) -> list[Finding]:
    """A study takes a mask in or just above its folder, if no other exam lies there."""
    below = Counter(folder for f in studies for folder in (f.exam.folder, *f.exam.folder.parents))
    masks = defaultdict(list)
    for folder in (folder for folder in folders if below[folder.path] == 1):
        paths = (folder.path / name for name in folder.names if stem_of(folder.path / name))
        files = [VolumeName(path, stem_of(path) or "", {}) for path in paths]
        if not any(file.sequence for file in files):
            masks[folder.path] = [file.path for file in files if file.is_brain_mask]
    return [_beside(s, masks[s.exam.folder] or masks[s.exam.folder.parent]) for s in studies]


def _beside(study: Finding, paths: list[Path]) -> Finding:
    exam = study.exam
    if not paths or not exam.identity:
        return study
    masks = [SequenceFile(path, alias=f"{exam.name}/mask{i}") for i, path in enumerate(paths, 1)]
    use = BRAIN_MASK + UNDECIDED * (len(masks) > 1)
    identity = replace(exam.identity, sources=(*exam.identity.sources, *map(on_disk, paths)))
    several = f"{len(masks)} brain masks lie beside it; {ADVICE}" if len(masks) > 1 else None
    exam = replace(exam, brain_mask=masks[0], identity=identity, problem=exam.problem or several)
    rows = (Candidate(mask, "a brain mask beside the series", use=use) for mask in masks)
    return replace(study, exam=exam, candidates=(*study.candidates, *rows))
