"""Labelled exams and their Dice, for the benchmarks of accuracy."""

from genunet.evaluation.overlap import dice
from genunet.imaging.labels import Region
from genunet.sources.label_files import label_files
from genunet.sources.layouts import find_exams


def labelled_exams(folder):
    for files in find_exams([folder]):
        yield files.read(), label_files(files.labels)[0].read()


def region_dice(labels, truth, regions=tuple(Region)):
    labels = labels.oriented_like(truth.affine)
    assert labels.grid.matches(truth.grid)
    return [dice(region.mask(labels.voxels), region.mask(truth.voxels)) for region in regions]
