"""Move the sequences of BraTS cases, register them again, and print how far off they end up.

    python benchmarks/registration.py BRATS_FOLDER

The cases as distributed are not perfectly aligned, so each error is given twice: against where the
sequence was, and against the registration of the unmoved pair. Both are means over the brain.
"""

import argparse
import time
from dataclasses import replace
from enum import StrEnum
from pathlib import Path

import numpy as np
from scipy.spatial.transform import Rotation

from genunet.imaging.exam import Exam, Sequence
from genunet.imaging.resampling import resample
from genunet.imaging.volume import Affine, Volume
from genunet.preprocessing.alignment import FAILED_BELOW, FLAG_BELOW, align
from genunet.preprocessing.foreground import Foreground, find_foreground
from genunet.preprocessing.registration.head import find_head
from genunet.preprocessing.registration.images import averaged
from genunet.preprocessing.registration.poses import Points, mean_shift_mm
from genunet.preprocessing.registration.register import register
from genunet.sources.layouts import find_exams

GOAL_MM = 1.0


class Way(StrEnum):
    HEADER = "header"
    RESAMPLED = "resampled"  # onto the same grid
    MASKED = "masked"  # resampled, then cut to the old outline


def move_exam(
    exam: Exam, way: Way, rng: np.random.Generator, degrees: float = 20, mm: float = 15
) -> tuple[Exam, dict[Sequence, Affine]]:
    """Each sequence but the reference, turned and shifted by these amounts in random directions.

    Also gives the motions, world to world. The reference stays, so the labels still fit.
    """
    center = _brain_points(exam).mean(1)
    volumes, motions = dict(exam.volumes), {}
    for sequence, volume in exam.volumes.items():
        if sequence is exam.reference_sequence:
            continue
        axis, direction = (v / np.linalg.norm(v) for v in rng.normal(size=(2, 3)))
        motion = motions[sequence] = np.eye(4)
        motion[:3, :3] = Rotation.from_rotvec(degrees * axis, degrees=True).as_matrix()
        motion[:3, 3] = center + mm * direction - motion[:3, :3] @ center
        moved = Volume(volume.voxels, motion @ volume.affine)
        if way is not Way.HEADER:
            moved = resample(moved, volume.grid)
        if way is Way.MASKED:
            moved = Volume(moved.voxels * (volume.voxels != 0), moved.affine)
        volumes[sequence] = moved
    return replace(exam, volumes=volumes), motions


def _brain_points(exam: Exam) -> Points:
    mask = find_foreground(exam.reference, "reference").mask
    return mask.grid.to_world(4 * np.argwhere(mask.voxels[::4, ::4, ::4])).T


def _foregrounds(exam: Exam) -> dict[Sequence, Foreground]:
    return {s: find_foreground(volume, s.display) for s, volume in exam.volumes.items()}


def measure(exam: Exam, way: Way, rng: np.random.Generator) -> tuple[np.ndarray, float]:
    """For each sequence its two errors in mm and its score; and the CPU seconds for them all."""
    heads = {s: find_head(averaged(f)) for s, f in _foregrounds(exam).items()}
    moved, motions = move_exam(exam, way, rng)
    foregrounds, brain = _foregrounds(moved), _brain_points(exam)
    start = time.process_time()
    alignments = align(foregrounds, exam.reference_sequence)
    seconds = time.process_time() - start
    rows = []
    for sequence, alignment in alignments.items():
        left = alignment.transform @ motions[sequence]
        native = register(heads[exam.reference_sequence], heads[sequence]).pose
        errors = mean_shift_mm(left, brain), mean_shift_mm(left @ native, brain)
        rows.append((*errors, alignment.score))
    return np.array(rows), seconds


def summarize(way: Way, rows: np.ndarray, seconds: tuple[float, ...]) -> None:
    print(f"{way}: {len(rows)} sequences, {np.median(seconds):.2f} CPU s per exam (median)")
    for name, errors in zip(("as distributed", "registered unmoved"), rows.T, strict=False):
        print(
            f"  against {name:19} median {np.median(errors):.2f} mm, most {errors.max():.2f} mm, "
            f"{np.count_nonzero(errors <= GOAL_MM)} within {GOAL_MM:g} mm"
        )
    failed, doubtful = (np.count_nonzero(rows[:, 2] < s) for s in (FAILED_BELOW, FLAG_BELOW))
    print(f"  lowest score {rows[:, 2].min():.2f}; {doubtful - failed} flagged, {failed} failed")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("data", type=Path, help="a folder of BraTS cases")
    parser.add_argument("--ways", type=Way, nargs="+", choices=list(Way), default=list(Way))
    parser.add_argument("--every", type=int, default=1, help="use only every so many cases")
    options = parser.parse_args()
    cases = find_exams([options.data])[:: options.every]
    for way in options.ways:
        rng, results = np.random.default_rng(0), []
        for case in cases:
            results.append(measure(case.read(), way, rng))
            errors = (f"{a:5.2f} /{b:5.2f} mm ({score:.2f})" for a, b, score in results[-1][0])
            print(f"{case.name:24}", *errors, sep="  ", flush=True)
        rows, seconds = zip(*results, strict=True)
        summarize(way, np.concatenate(rows), seconds)


if __name__ == "__main__":
    main()
