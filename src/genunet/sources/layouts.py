"""Finding exams in a tree, whatever mix of layouts it holds. Names and headers are read here."""

import re
from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import replace
from pathlib import Path

from genunet.errors import InputError, UsageError
from genunet.progress import Progress, no_progress
from genunet.sources.archives import is_zip, unopened_stem
from genunet.sources.brain_masks import with_masks_beside
from genunet.sources.dicom_search import find_studies, unnamed_failure
from genunet.sources.exam_files import ExamFiles
from genunet.sources.findings import Finding
from genunet.sources.given_files import exam_from_files
from genunet.sources.numbered_exams import is_numbered, numbered_exams
from genunet.sources.plan import is_plan, read_plan
from genunet.sources.volume_exams import exam_at, named_exams
from genunet.sources.volume_files import stem_of
from genunet.sources.walk import absolute, disk_folders, walk

__all__ = ["exam_from_files", "find_exams", "survey", "unique_names", "volume_folders"]


def find_exams(paths: Iterable[Path], progress: Progress = no_progress) -> list[ExamFiles]:
    """Every exam in the folders, archives, files and plans, uniquely named.

    A faulty one is listed with its problem.
    """
    return [finding.exam for finding in survey(paths, progress) if finding.is_exam]


def survey(paths: Iterable[Path], progress: Progress = no_progress) -> list[Finding]:
    """The same, with the reason for each choice and the images that make no exam."""
    paths = list(paths)
    plans = dict.fromkeys(absolute(path) for path in paths if is_plan(path))
    findings = _search([path for path in paths if not is_plan(path)], progress)
    findings += [f for plan in plans for f in read_plan(plan, lambda p: _search(p, progress))]
    exams = [finding for finding in findings if finding.is_exam]
    names = unique_names([_place(finding.exam) for finding in exams])
    named = [replace(f, exam=replace(f.exam, name=n)) for f, n in zip(exams, names, strict=True)]
    return sorted(named, key=lambda f: f.exam.name) + [f for f in findings if not f.is_exam]


def _search(paths: list[Path], progress: Progress) -> list[Finding]:
    folders = list(walk(paths))
    studies = with_masks_beside(find_studies(folders, progress), folders)
    numbered = [folder for folder in folders if is_numbered(folder.path)]
    volumes = named_exams([folder for folder in folders if not is_numbered(folder.path)])
    if numbered:
        by_path = {folder.path: folder for folder in folders}
        volumes += [finding for folder in numbered for finding in numbered_exams(folder, by_path)]
    if studies:  # among DICOM, a stray file's folder is likely named after the patient
        volumes = [finding for finding in volumes if finding.is_exam]
    failures = [
        unnamed_failure(folder.path, folder.problem)
        if studies or is_zip(folder.path.name) or unopened_stem(folder.path.name)
        else Finding(replace(exam_at(folder.path), problem=folder.problem))
        for folder in folders
        if folder.problem
    ]
    if any(finding.exam.labels for finding in volumes):  # a data set, beside its own download
        failures = [replace(f, is_exam=not unopened_stem(f.exam.folder.name)) for f in failures]
    return studies + volumes + failures


def volume_folders(paths: Iterable[Path]) -> Iterator[tuple[Path, list[Path] | InputError]]:
    """Each folder on disk that holds volume files, with them, or with why it cannot be listed."""
    roots = []
    for path in paths:
        if not path.exists():
            raise UsageError(f"{path} does not exist")
        if not path.is_dir():
            raise UsageError(f"{path} is a file; give the folder that holds the NIfTI files")
        roots.append(absolute(path))
    for folder in disk_folders(roots):
        if folder.problem:
            yield folder.path, InputError(f"{folder.path}: {folder.problem}")
        elif files := [folder.path / n for n in folder.names if stem_of(Path(n)) is not None]:
            yield folder.path, files


def _place(exam: ExamFiles) -> Path:
    if exam.identity:  # its folders' names must never lengthen its own
        return Path(exam.folder.anchor, exam.name)
    folder = Path(*(re.sub(r"(?i)(?<=.)\.zip$", "", part) for part in exam.folder.parts))
    return folder if exam.name == folder.name else folder / exam.name


def unique_names(places: list[Path]) -> list[str]:
    """Each path's last part, with parents put before it only where two would collide."""
    lengths = [1] * len(places)
    while True:
        names = ["_".join(p.parts[1:][-n:]) for p, n in zip(places, lengths, strict=True)]
        counts = Counter(name.casefold() for name in names)  # some file systems ignore case
        clashing = [i for i, name in enumerate(names) if counts[name.casefold()] > 1]
        if not clashing:
            return names
        if all(lengths[i] >= len(places[i].parts) for i in clashing):
            raise UsageError(f"two exams would both be named {names[clashing[0]]}; rename one")
        for i in clashing:
            lengths[i] += 1
