"""Finding the masks under a path, and the case that each belongs to. Only names are read here."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path

from genunet.errors import InputError, UsageError
from genunet.imaging.exam import Sequence
from genunet.imaging.labels import LabelScheme
from genunet.results.folder import LABELS, read_summary, stored_scheme
from genunet.sources.layouts import find_exams, volume_folders
from genunet.sources.names import parse_name
from genunet.sources.volume_files import SUFFIXES, stem_of
from genunet.sources.walk import absolute

SHOWN_DIGITS = 12
_VAGUE_WORDS = ("mask", "tumor", "tumour")


@dataclass(frozen=True)
class MaskFile:
    path: Path
    place: Path  # ends in the case's name; the parts before it tell equal names apart
    other_name: str = ""  # what else the case may be called: by its file, or by its folder
    scheme: LabelScheme | None = None  # where `segment` recorded it
    problem: str | None = None  # why it cannot be read, where that is known unopened
    model: str | None = None  # that made it, where `segment` recorded it
    runtime: str | None = None  # likewise, with its precision


def find_masks(path: Path, beside: Path) -> list[MaskFile]:
    """One mask a case. `beside` is the other side of the comparison, which may lie within."""
    root, other = absolute(path), absolute(beside)
    if root.is_file():
        if stem_of(root) is None:
            raise UsageError(f"{path} is not a folder or a {', '.join(SUFFIXES)} file")
        return _result_masks(root.parent, [root]) or [_by_file_name(root, alone=True)]
    masks = list(_masks_under(root))
    if root in other.parents:
        masks = [mask for mask in masks if not mask.path.is_relative_to(other)]
    if not masks:
        raise UsageError(
            f"{path} holds no masks: they are {', '.join(SUFFIXES)} files named CASE or CASE_seg, "
            "and not after a sequence"
        )
    return _one_per_case(masks)


def _masks_under(root: Path) -> Iterator[MaskFile]:
    of_exams = _exam_masks(root)
    for folder, files in volume_folders([root]):
        if isinstance(files, InputError):
            yield MaskFile(folder, folder, problem=str(files))
        elif (results := _result_masks(folder, files)) is not None:
            yield from results
        elif claimed := [of_exams[file] for file in files if file in of_exams]:
            yield from claimed
            if all(mask.place != folder for mask in claimed):
                yield from (m for m in _plain_masks(folder, files) if m.path not in of_exams)
        elif not re.fullmatch(r"(?i)images?(tr|ts|val)?", folder.name):
            yield from _plain_masks(folder, files)


def _result_masks(folder: Path, files: list[Path]) -> list[MaskFile] | None:
    """The labels in a folder that `segment` wrote; None for any other folder."""
    if (scheme := stored_scheme(folder)) is None:
        return None
    model, runtime = _maker_of(folder)
    mask = partial(MaskFile, place=folder, scheme=scheme, model=model, runtime=runtime)
    return [mask(file) for file in files if file.name == LABELS]


def _maker_of(folder: Path) -> tuple[str | None, str | None]:
    """A pruned form of the same weights scores otherwise, so it counts as another model."""
    match read_summary(folder):
        case {"model": {"sha256": str(digest), "form": str(form), "runtime": str(runtime)}}:
            return f"{digest[:SHOWN_DIGITS]} {form}", runtime
    return None, None


def _exam_masks(root: Path) -> dict[Path, MaskFile]:
    """The masks that lie with their scans, placed so that they take the names `segment` gives."""
    exams = find_exams([root])
    exams_in = Counter(exam.folder for exam in exams)
    masks = {}
    for exam in exams:
        if len(exam.labels) == 1:
            file, case = exam.labels[0], _case_in(exam.labels[0])
            if exams_in[exam.folder] == 1 and file.is_relative_to(exam.folder):
                masks[file] = MaskFile(file, exam.folder, case)
            else:
                masks[file] = MaskFile(file, exam.folder / case)
    return masks


def _plain_masks(folder: Path, files: list[Path]) -> list[MaskFile]:
    roles = {file: named.role for file in files if (named := parse_name(stem_of(file) or ""))}
    scans = {file: role for file, role in roles.items() if isinstance(role, Sequence)}
    if folder.name.lower().startswith("labels"):
        scans = {}
    masks = [_by_file_name(file, alone=len(files) == 1) for file in files if file not in scans]
    # Beside scans or a case's own mask, a file that says nothing is a brain mask or a map.
    if len(set(scans.values())) > 1 or any(mask.place == folder for mask in masks):
        masks = [mask for mask in masks if mask.path in roles or mask.place == folder]
        return [mask for mask in masks if mask.path in roles] or masks
    return masks


def _by_file_name(file: Path, alone: bool) -> MaskFile:
    folder, case = file.parent, _case_in(file)
    if case.casefold() in ("", folder.name.casefold()):
        return MaskFile(file, folder)
    return MaskFile(file, folder / case, folder.name if alone else "")


def _case_in(file: Path) -> str:
    """The file's name without words such as "seg" or "pred" at either end."""
    parts = re.split(r"([\W_]+)", stem_of(file) or "")  # words, with their separators between
    while parts and _says_mask(parts[-1]):
        parts = parts[:-2]
    while parts and _says_mask(parts[0]):
        parts = parts[2:]
    return "".join(parts)


def _says_mask(word: str) -> bool:
    named = parse_name(word)
    return named.role == "labels" if named else word.lower() in _VAGUE_WORDS


def _one_per_case(masks: list[MaskFile]) -> list[MaskFile]:
    places = defaultdict(list)
    for mask in masks:
        places[mask.place.parent, mask.place.name.casefold()].append(mask)
    return [
        replace(first, problem=f"{first.path.name} and {rest[0].path.name} are masks of one case")
        if rest
        else first
        for first, *rest in places.values()
    ]
