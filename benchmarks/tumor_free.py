"""How much tumor `segment` finds in brains that have none.

Usage: tumor_free.py BRATS_FOLDER HEADS_FOLDER [MODEL]
A BraTS case counts if one hemisphere holds under 0.1 mL of its tumor; that one is mirrored.
Most healthy heads have only a T1, which `segment` refuses. They are run past that refusal, once as
a T1 and once passed off as a T1ce, and the larger volume counts.
"""

import sys
from dataclasses import replace
from pathlib import Path

import numpy as np
from labelled import labelled_exams

import genunet
from genunet.imaging.exam import Exam, Sequence
from genunet.imaging.labels import Region
from genunet.imaging.resampling import resample
from genunet.imaging.volume import Volume
from genunet.measurement.midline import coarse, find_midline
from genunet.sources.volume_files import read_volume

LIMIT_ML, ONE_SIDED_ML = 0.5, 0.1
# The others have a stroke, a tumor or multiple sclerosis.
HEALTHY = ("brainchop", "datalad", "fnndsc", "fpg", "ixi", "niivue", "robex", "uih")


def mirrored(exam, truth):
    brain = coarse(Volume(exam.reference.voxels > 0, exam.reference.affine))
    center = brain.grid.to_world(np.argwhere(brain.voxels).mean(0))
    if (midline := find_midline(brain, center, truth.grid)) is None:
        return None
    plane = np.append(midline.normal, -midline.normal @ midline.point)
    height = np.tensordot(plane @ truth.affine[:, :3], np.indices(truth.grid.shape, np.float32), 1)
    right = height + plane @ truth.affine[:, 3] > 0
    healthy = min(right, ~right, key=lambda side: np.count_nonzero(truth.voxels[side]))
    if np.count_nonzero(truth.voxels[healthy]) * truth.grid.voxel_mm3 >= 1000 * ONE_SIDED_ML:
        return None
    mirror = np.eye(4) - 2 * np.outer([*midline.normal, 0], plane)
    volumes = {}
    for sequence, volume in exam.volumes.items():
        kept, twin = (resample(v, truth.grid).voxels for v in (volume, volume.moved(mirror)))
        volumes[sequence] = Volume(np.where(healthy, kept, twin), truth.affine)
    return replace(exam, volumes=volumes)


def brains(brats, heads):
    for exam, truth in labelled_exams(brats):
        if twin := mirrored(exam, truth):
            yield f"{exam.name}, mirrored", [twin]
    for file in sorted(heads.glob("*.nii.gz")):
        if file.name.startswith(HEALTHY) and "_brain" not in file.name:
            name = file.name.removesuffix(".nii.gz")
            sequence = Sequence(name.split("_")[1])
            roles = [sequence, Sequence.T1CE] if sequence is Sequence.T1 else [sequence]
            yield name, [Exam(name, {role: read_volume(file).volume}) for role in roles]


def tumor_ml(segmenter, exam):
    labels = segmenter.predict(segmenter.prepare(exam), tuple(Region)).labels
    return np.count_nonzero(labels.voxels) * labels.grid.voxel_mm3 / 1000


def main(brats, heads, model=None):
    segmenter, largest = genunet.Segmenter(model, trust_names=True), []
    for name, exams in brains(brats, heads):
        volumes = [tumor_ml(segmenter, exam) for exam in exams]
        print(f"{name}: {', '.join(f'{ml:.2f}' for ml in volumes)} mL")
        largest.append(max(volumes))
    print(f"{sum(ml < LIMIT_ML for ml in largest)} of {len(largest)} under {LIMIT_ML} mL")


if __name__ == "__main__":
    main(Path(sys.argv[1]), Path(sys.argv[2]), *sys.argv[3:])
