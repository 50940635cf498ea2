"""Looking for DICOM among the files that are no volumes, whatever their names."""

from collections import Counter
from collections.abc import Callable
from dataclasses import replace
from functools import cache
from pathlib import Path
from typing import TYPE_CHECKING, Literal, TypeAlias

from genunet.progress import Progress, no_progress
from genunet.sources import archives
from genunet.sources.dicom.series import START_BYTES, looks_like_dicom
from genunet.sources.exam_files import ExamFiles
from genunet.sources.findings import Finding
from genunet.sources.identity import Identity, code_of
from genunet.sources.volume_files import image_stem
from genunet.sources.walk import Folder

if TYPE_CHECKING:
    from genunet.sources.dicom.headers import HeaderReader, Slice

# Given a description and a total, it yields the function to call after each file.
_Unread: TypeAlias = Literal["damaged", "unknown"]  # the second may be no DICOM at all

MIN_FILES_FOR_PROGRESS = 50
_NEVER_DICOM = (".zip", ".json", ".csv", ".tsv", ".txt", ".md", ".png", ".html", ".dll", ".exe")


def find_studies(folders: list[Folder], progress: Progress = no_progress) -> list[Finding]:
    files = [(f.path, name) for f in folders for name in f.names if _may_be_dicom(name)]
    reader = cache(_reader)
    slices: list[Slice] = []
    unread: dict[_Unread, Counter[Path]] = {"damaged": Counter(), "unknown": Counter()}
    shown = progress if len(files) >= MIN_FILES_FOR_PROGRESS else no_progress
    with shown("Reading headers", len(files)) as advance:
        for folder, name in files:
            if isinstance(found := _slices_in(folder / name, reader), list):
                slices += found
            else:
                unread[found][folder] += 1
            advance()
    findings = []
    if slices:
        from genunet.sources.dicom.studies import findings_of

        roots = {folder.path: folder.root for folder in folders}
        findings = findings_of(slices, roots, unread["damaged"] + unread["unknown"])
    return findings + _lost_folders(unread["damaged"], slices, findings)


def unnamed_failure(place: Path, problem: str) -> Finding:
    """For a folder or archive whose name may be a patient's. The key file says which it is."""
    source = archives.on_disk(place)
    try:
        salt = source.stat().st_mtime_ns
    except OSError:
        salt = 0
    name = "unread-" + code_of(str(place), salt, length=12)
    return Finding(ExamFiles(name, place, problem=problem, identity=Identity(sources=(source,))))


def _may_be_dicom(name: str) -> bool:
    return not name.lower().endswith(_NEVER_DICOM) and image_stem(name) is None


def _reader() -> "HeaderReader":
    from genunet.sources.dicom.attributes import silence_pydicom
    from genunet.sources.dicom.headers import HeaderReader

    silence_pydicom()
    return HeaderReader()


def _slices_in(path: Path, reader: Callable[[], "HeaderReader"]) -> "list[Slice] | _Unread":
    named = path.suffix.lower() in (".dcm", ".ima")
    try:
        with archives.open_file(path) as file:
            start = file.read(START_BYTES)
            if looks_like_dicom(start):
                file.seek(0)
                if (slices := reader().slices(file, path, archives.size_of(path))) is not None:
                    return slices
                return "damaged" if named or start.endswith(b"DICM") else "unknown"
    except (OSError, *archives.DAMAGE):
        start = b""
    if named:
        return "damaged"
    return [] if any(start) else "unknown"  # empty, or cut within its preamble


def _lost_folders(
    damaged: Counter[Path], slices: "list[Slice]", findings: list[Finding]
) -> list[Finding]:
    """A folder of nothing but damaged files is a lost series, or a lost exam."""
    lost = damaged.keys() - {Path(s.path).parent for s in slices} if damaged else set()
    homes = {finding.exam.folder: i for i, finding in enumerate(findings)}
    failures = []
    for folder in sorted(lost):
        note = f"a folder holds {damaged[folder]} DICOM files that are damaged or lack their UIDs"
        if (near := homes.get(folder.parent, homes.get(folder))) is None:
            failures.append(unnamed_failure(folder, note))
        else:
            exam = findings[near].exam
            exam = replace(exam, warnings=(*exam.warnings, note))
            findings[near] = replace(findings[near], exam=exam)
    return failures
