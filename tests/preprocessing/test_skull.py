import numpy as np
import pytest
from phantoms import phantom
from scipy import ndimage

from genunet.imaging.volume import Volume
from genunet.preprocessing.foreground import find_foreground
from genunet.preprocessing.skull import has_skull
from genunet.sources.layouts import find_exams
from genunet.sources.volume_files import read_volume


def judged(voxels, affine):
    return has_skull(find_foreground(Volume(voxels, affine), "scan"))


def drawn_head(bone):
    """A phantom's T1 inside bone of the given brightness and a scalp, with zeroed air."""
    brain = phantom(spacing_mm=2.0).exam.reference
    voxels = np.pad(brain.voxels, 8)
    away_mm = ndimage.distance_transform_edt(voxels == 0, 2)
    return np.select([away_mm == 0, away_mm < 7, away_mm < 13], [voxels, bone, 700]), brain.affine


@pytest.mark.parametrize("spacing_mm", [1.0, 2.0, 4.0])
def test_a_stripped_phantom_has_none(spacing_mm):
    for volume in phantom(spacing_mm=spacing_mm).exam.volumes.values():
        assert not judged(volume.voxels, volume.affine)


def test_scale_offset_and_a_tight_crop_change_nothing():
    volume = phantom(spacing_mm=2.0).exam.reference
    voxels, inside = volume.voxels.astype(np.float32), volume.voxels > 0
    z_scores = (voxels - voxels[inside].mean()) / voxels[inside].std() * inside
    (box,) = ndimage.find_objects(inside.astype(int))
    for changed in (voxels * 1e4, voxels - 1024, z_scores, voxels[box]):
        assert not judged(changed, volume.affine)


def test_noisy_air_counts_as_a_skull():
    volume = phantom(spacing_mm=2.0).exam.reference
    noise = np.random.default_rng(0).rayleigh(20, volume.voxels.shape)
    assert judged(volume.voxels + noise, volume.affine)


@pytest.mark.parametrize("bone", [0, 40, 500])
def test_a_head_with_zeroed_air_is_found_however_it_is_cut(bone):
    voxels, affine = drawn_head(bone)
    offsets = np.moveaxis(np.indices(voxels.shape), 0, -1) - np.array(voxels.shape) / 2
    assert judged(voxels, affine)
    assert judged(voxels[..., voxels.shape[2] // 2 :], affine)
    for normal in ([0, 0, 1], [0, 0, -1], [0, 1, 0], [1, 0, 0], [0, 0.3, 1], [1, 0.2, 0.1]):
        assert judged(voxels * (offsets @ normal > 0), affine), normal


def test_a_speck_is_no_stripped_brain():
    voxels = np.zeros((20, 20, 20))
    voxels[4:13, 4:13, 4:13] = np.random.default_rng(0).uniform(1, 2, (9, 9, 9))
    assert judged(voxels, np.eye(4))


def test_real_heads_are_found_whole_and_from_the_middle_up(data):
    masks = sorted((data / "heads").glob("*_brain.nii.gz"))
    assert masks
    for mask in masks:
        head = read_volume(mask.with_name(mask.name.replace("_brain", ""))).volume
        brain = read_volume(mask).volume.voxels > 0
        zeroed = head.voxels * (brain | (head.voxels > 0.2 * np.median(head.voxels[brain])))
        middle = int(np.nonzero(brain)[2].mean())
        for voxels in (head.voxels, zeroed, zeroed[..., middle:], np.pad(zeroed[..., middle:], 5)):
            assert judged(voxels, head.affine), mask.name


def test_brats_cases_have_none(validation):
    exams = find_exams([validation])
    assert exams
    for files in exams:
        for sequence, volume in files.read().volumes.items():
            assert not judged(volume.voxels, volume.affine), (files.name, sequence)
