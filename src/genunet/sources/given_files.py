"""An exam whose parts the user named, by options or in a plan."""

from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path

from genunet.errors import UsageError
from genunet.imaging.exam import Sequence, reference_among
from genunet.sources.dicom_search import find_studies
from genunet.sources.exam_files import BRAIN_MASK, ExamFiles, SequenceFile
from genunet.sources.findings import Candidate
from genunet.sources.identity import Identity, patients_of
from genunet.sources.volume_exams import exam_at, named_exams
from genunet.sources.volume_files import image_stem
from genunet.sources.walk import Folder, absolute, walk

# What is given for each sequence and for BRAIN_MASK, with the study that a series is from.
Parts = Mapping[str, tuple[Candidate, ExamFiles | None]]


def exam_from_files(files: Mapping[str, str | Path]) -> ExamFiles:
    """For a sequence: a volume file, or a folder, archive or file with one DICOM series."""
    if unknown := set(files) - {*Sequence, BRAIN_MASK}:
        raise UsageError(f"'{min(unknown)}' is no sequence; they are {', '.join(Sequence)}")
    paths = {role: absolute(files[role]) for role in (*Sequence, BRAIN_MASK) if role in files}
    if not paths.keys() - {BRAIN_MASK}:
        raise UsageError(f"give at least one of {', '.join(Sequence)}")
    parts = {role: _part(role, path) for role, path in paths.items()}
    if studies := [study for _, study in parts.values() if study]:
        if BRAIN_MASK in parts:
            mask = SequenceFile(paths[BRAIN_MASK], alias="the brain mask's file")
            parts[BRAIN_MASK] = Candidate(mask), None
        return assemble(exam_at(studies[0].folder, "exam"), parts, use_pseudonym=True)
    first = next(iter(paths.values()))
    return assemble(exam_at(first.parent, _name_among_neighbors(first)), parts)


def assemble(exam: ExamFiles, parts: Parts, use_pseudonym: bool = False) -> ExamFiles:
    """The user's word settles which is which, but never joins two patients or two visits."""
    sequences = {s: parts[s][0].source for s in Sequence if s in parts}
    mask = parts[BRAIN_MASK][0].source if BRAIN_MASK in parts else None
    studies = {role: study for role, (_, study) in parts.items() if study and study.identity}
    problems = [f"{c.source.label} cannot be used: {c.fault}" for c, _ in parts.values() if c.fault]
    if mask is None or isinstance(mask, SequenceFile):
        exam = replace(exam, brain_mask=mask)
    else:
        problems.append("a brain mask must be a volume file, not a DICOM series")
    if among := [s for s in Sequence if s in studies]:
        main = studies[reference_among(among)]
        identities = [study.identity or Identity() for study in studies.values()]
        sources = tuple(dict.fromkeys(path for who in identities for path in who.sources))
        identity = replace(main.identity or Identity(), sources=sources)
        exam = replace(exam, folder=main.folder, identity=identity)
        if use_pseudonym:
            exam = replace(exam, name=main.name, case=main.name)
        if len(set(patients_of(identities))) > 1:
            problems.append("its series are of different patients")
        elif len({who.study_date or who.study_uid for who in identities}) > 1:
            problems.append("its series are of different visits")
    return replace(exam, sequences=sequences, problem=exam.problem or "; ".join(problems) or None)


def _part(role: str, path: Path) -> tuple[Candidate, ExamFiles | None]:
    if path.is_file() and (image_stem(path.name) is not None or role == BRAIN_MASK):
        return Candidate(SequenceFile(path)), None
    if role == BRAIN_MASK or not path.exists():
        raise UsageError(f"{path} is not a file")
    folders = list(walk([path]))
    if problem := next((folder.problem for folder in folders if folder.problem), None):
        raise UsageError(f"what is given as {role} cannot be read: {problem}")
    found = [(c, study.exam) for study in find_studies(folders) for c in study.candidates]
    # One series may hold two echoes, or a picture of where its slices lie.
    if len({c.source.label.partition(", part ")[0] for c, _ in found}) == 1 < len(found):
        sound = [(c, study) for c, study in found if not c.fault]
        found = [(c, study) for c, study in sound if c.sequence == role] or sound or found
    if len(found) != 1:
        raise UsageError(
            f"what is given as {role} holds {len(found)} DICOM series; "
            "give a volume file, or a folder with one series"
        )
    return found[0]


def _name_among_neighbors(file: Path) -> str:
    """Named after a folder of many exams, their results would overwrite each other."""
    names = sorted(path.name for path in file.parent.iterdir() if not path.name.startswith("."))
    findings = named_exams([Folder(file.parent, file.parent, names)])
    own = (f for f in findings if any(c.source == SequenceFile(file) for c in f.candidates))
    return next((finding.exam.name for finding in own), "")
