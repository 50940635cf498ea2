"""Decathlon's 4D files and nnU-Net's numbered ones, which only dataset.json explains."""

import re
from collections import defaultdict
from dataclasses import replace
from pathlib import Path

from genunet.errors import InputError, cause_of
from genunet.imaging.exam import Sequence
from genunet.sources import dataset_json
from genunet.sources.choice import choose
from genunet.sources.exam_files import SequenceFile
from genunet.sources.findings import Candidate, Finding
from genunet.sources.volume_exams import exam_at
from genunet.sources.volume_files import stem_of
from genunet.sources.walk import Folder

REASON = f"by {dataset_json.FILE_NAME}"


def is_numbered(folder: Path) -> bool:
    return folder.name.lower() in ("imagestr", "imagests", "imagesval")


def numbered_exams(folder: Folder, walked: dict[Path, Folder]) -> list[Finding]:
    home = folder.path
    if not (files := {home / n: stem for n in folder.names if (stem := stem_of(Path(n)))}):
        return []
    try:
        channels = dataset_json.read_description(home.with_name(dataset_json.FILE_NAME)).channels
    except (InputError, OSError) as error:
        return [Finding(replace(exam_at(home, home.parent.name), problem=cause_of(error)))]
    labels = _labels(home.with_name("labels" + home.name[len("images") :]), walked)
    return [
        choose(replace(exam_at(home, case), labels=tuple(labels[case])), candidates, rank=False)
        for case, candidates in _cases(files, channels).items()
    ]


def _cases(files: dict[Path, str], channels: dict[int, Sequence]) -> dict[str, list[Candidate]]:
    cases = defaultdict(list)
    for file, stem in files.items():
        if numbered := re.fullmatch(r"(.+)_(000\d)", stem):
            sequence = channels.get(int(numbered[2]))
            reason = REASON if sequence else f"none of the four, {REASON}"
            cases[numbered[1]].append(Candidate(SequenceFile(file), reason, sequence))
        elif list(channels) == [0]:  # a data set of one channel has 3D files
            cases[stem].append(Candidate(SequenceFile(file), REASON, channels[0]))
        else:
            cases[stem] += [
                Candidate(SequenceFile(file, i), REASON, s) for i, s in channels.items()
            ]
    return cases


def _labels(folder: Path, walked: dict[Path, Folder]) -> dict[str | None, list[Path]]:
    """The folder lies beside the images, so it is not walked where the user gave only those."""
    labels = defaultdict(list)
    names = walked[folder].names if folder in walked else [file.name for file in folder.glob("*")]
    for name in names:
        labels[stem_of(Path(name))].append(folder / name)
    return labels
