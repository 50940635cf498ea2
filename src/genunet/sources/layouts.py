"""Finding exams in a tree, whatever mix of layouts it holds. Only names are read here."""

import os
import re
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, replace
from pathlib import Path

from genunet.errors import InputError, UsageError, cause_of
from genunet.imaging.exam import Sequence
from genunet.sources import dataset_json
from genunet.sources.exam_files import ExamFiles, SequenceFile
from genunet.sources.names import Role, is_visit, parse_name
from genunet.sources.volume_files import stem_of

MAX_DEPTH = 32


@dataclass(frozen=True)
class _Entry:
    role: Role
    case: str
    file: SequenceFile


def find_exams(paths: Iterable[Path]) -> list[ExamFiles]:
    """Every exam under the folders, uniquely named. A faulty one is listed with its problem."""
    exams: list[ExamFiles] = []
    homes: dict[Path, list[_Entry]] = defaultdict(list)
    for folder, files in volume_folders(paths):
        if isinstance(files, InputError):
            exams.append(ExamFiles(folder.name, folder, problem=str(files)))
        elif folder.name.lower() in ("imagestr", "imagests", "imagesval"):
            exams += _described_exams(folder, files)
        elif len(files) == 1 and (named := parse_name(stem_of(folder) or folder.name)):
            # BraTS 2013-16, and some re-uploads, wrap each file in a folder of its own.
            homes[folder.parent].append(_Entry(named.role, named.case, SequenceFile(files[0])))
        elif entries := _entries(files):
            homes[folder] += entries
        elif len(files) > 1 and not folder.name.startswith("labels"):
            exams.append(ExamFiles(folder.name, folder, problem=_unnamed(files)))
    for folder, entries in homes.items():
        exams += _named_exams(folder, entries)
    return sorted(_uniquely_named(exams), key=lambda exam: exam.name)


def exam_from_files(files: Mapping[str, str | Path]) -> ExamFiles:
    """The exam whose files the user named by sequence."""
    if unknown := set(files) - set(Sequence):
        raise UsageError(f"'{min(unknown)}' is no sequence; they are {', '.join(Sequence)}")
    paths = {s: Path(os.path.abspath(files[s])) for s in Sequence if s in files}  # noqa: PTH100
    for path in paths.values():
        if not path.is_file():
            raise UsageError(f"{path} is not a file")
    first = next(iter(paths.values()))
    # In a folder of many exams, the folder's name would have them overwrite each other's results.
    neighbors = _named_exams(first.parent, _entries(sorted(first.parent.iterdir())))
    own = (e for e in neighbors if SequenceFile(first) in e.sequences.values())
    name = next((exam.name for exam in own), first.parent.name or "exam")
    return ExamFiles(name, first.parent, {s: SequenceFile(path) for s, path in paths.items()})


def _entries(files: list[Path]) -> list[_Entry]:
    return [
        _Entry(named.role, named.case, SequenceFile(file))
        for file in files
        if (named := parse_name(stem_of(file) or ""))
    ]


def volume_folders(paths: Iterable[Path]) -> Iterator[tuple[Path, list[Path] | InputError]]:
    """Each folder that holds volume files, with them, or with why it cannot be listed."""
    pending = []
    for path in paths:
        if not path.exists():
            raise UsageError(f"{path} does not exist")
        if not path.is_dir():
            raise UsageError(f"{path} is a file; give the folder that holds the NIfTI files")
        pending.append((Path(os.path.abspath(path)), 0))  # noqa: PTH100 (keeps a link's own name)
    seen = set()
    while pending:
        folder, depth = pending.pop()
        if (real := folder.resolve()) in seen:
            continue
        seen.add(real)
        if depth > MAX_DEPTH:
            raise UsageError(f"{folder} is nested deeper than the limit of {MAX_DEPTH} folders")
        try:
            with os.scandir(folder) as listing:
                visible = {e.name: e.is_dir() for e in listing if not e.name.startswith(".")}
        except OSError as error:
            yield folder, InputError(cause_of(error))
            continue
        names = sorted(visible)
        pending += [(folder / name, depth + 1) for name in reversed(names) if visible[name]]
        if files := [folder / n for n in names if not visible[n] and stem_of(Path(n)) is not None]:
            yield folder, files


def _unnamed(files: list[Path]) -> str:
    return (
        f"no file name says which sequence it holds ({files[0].name}, ...); "
        "end the names in t1, t1ce, t2 and flair"
    )


def _named_exams(folder: Path, entries: list[_Entry]) -> list[ExamFiles]:
    cases: dict[str, list[_Entry]] = defaultdict(list)
    for entry in entries:
        cases[entry.case].append(entry)
    with_images = {
        case: group for case, group in cases.items() if any(e.role != "labels" for e in group)
    }
    if sum(len(group) > 1 for group in with_images.values()) > 1:
        return [_exam(case or folder.name, folder, group) for case, group in with_images.items()]
    return [_exam(folder.name, folder, entries)] if with_images else []


def _described_exams(folder: Path, files: list[Path]) -> list[ExamFiles]:
    """Decathlon's 4D files and nnU-Net's numbered ones, which only dataset.json explains."""
    try:
        channels = dataset_json.read_description(folder.with_name(dataset_json.FILE_NAME)).channels
    except (InputError, OSError) as error:
        return [ExamFiles(folder.parent.name, folder, problem=cause_of(error))]
    cases: dict[str, list[_Entry]] = defaultdict(list)
    for file in files:
        stem = stem_of(file) or ""
        if numbered := re.fullmatch(r"(.+)_(000\d)", stem):
            if sequence := channels.get(int(numbered[2])):
                cases[numbered[1]].append(_Entry(sequence, numbered[1], SequenceFile(file)))
        else:
            cases[stem] += [_Entry(s, stem, SequenceFile(file, i)) for i, s in channels.items()]
    for file in folder.with_name("labels" + folder.name[len("images") :]).glob("*"):
        if (case := stem_of(file)) in cases:
            cases[case].append(_Entry("labels", case, SequenceFile(file)))
    return [_exam(case, folder, entries) for case, entries in cases.items()]


def _exam(name: str, folder: Path, entries: list[_Entry]) -> ExamFiles:
    sequences: dict[Sequence, SequenceFile] = {}
    problem = None
    for entry in entries:
        if isinstance(entry.role, Sequence):
            first = sequences.setdefault(entry.role, entry.file)
            if first != entry.file:
                problem = (
                    f"duplicate sequence: {first.path.name} and {entry.file.path.name} "
                    f"are both named as {entry.role.display}"
                )
    labels = tuple(entry.file.path for entry in entries if entry.role == "labels")
    # A folder such as "visit2" or "anat" says whose it is only together with its parents.
    owner = next((part for part in (name, *reversed(folder.parts)) if not is_visit(part)), name)
    return ExamFiles(name, folder, sequences, labels, problem, case=owner)


def _uniquely_named(exams: list[ExamFiles]) -> list[ExamFiles]:
    places = [
        exam.folder if exam.name == exam.folder.name else exam.folder / exam.name for exam in exams
    ]
    return [
        replace(exam, name=name) for exam, name in zip(exams, unique_names(places), strict=True)
    ]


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
