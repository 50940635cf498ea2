from itertools import permutations, product

import nibabel as nib
import numpy as np
import pytest
import SimpleITK as sitk
from django.core.files.uploadedfile import SimpleUploadedFile

from genunet.imaging.exam import Sequence

pytestmark = pytest.mark.parametrize("database", ["sqlite"], indirect=True)


def upload(desk, image, name="mask.nii", scheme=""):
    """The labels that the viewer gets, or the refusal."""
    content = image if isinstance(image, bytes) else image.to_bytes()
    answer = desk.post("upload", file=SimpleUploadedFile(name, content), scheme=scheme)
    if answer.status_code == 400:
        return answer.json()["error"]
    return np.asarray(desk.read(answer.content).dataobj)


def like(image, voxels=None, affine=None):
    voxels = image.get_fdata() if voxels is None else voxels
    return nib.Nifti1Image(voxels.astype(np.float32), image.affine if affine is None else affine)


def test_a_mask_saved_another_way_is_the_same_mask(desk, tmp_path):
    mask, own_name = desk.stored(), f"{desk.study.code}-v1 (1).nii"
    voxels = mask.get_fdata()
    box = tuple(slice(at.min(), at.max() + 1) for at in np.nonzero(voxels))
    turns = list(product(permutations(range(3)), product((1, -1), repeat=3)))
    mask.to_filename(tmp_path / "a.nii")
    sitk.WriteImage(sitk.ReadImage(tmp_path / "a.nii"), tmp_path / "a.nrrd")
    for found in (
        *(upload(desk, mask.as_reoriented(np.transpose(turn)), own_name) for turn in turns[::5]),
        upload(desk, like(mask, voxels * 0.99999).slicer[box], own_name),
        upload(desk, like(mask, np.where(voxels == 3, 4, voxels)), "case_seg.nii"),
        upload(desk, like(mask, np.choose(voxels.astype(int), [0, 2, 1, 3])), scheme="decathlon"),
        upload(desk, (tmp_path / "a.nrrd").read_bytes(), "Segmentation.seg.nrrd", "genunet"),
    ):
        assert np.array_equal(found, desk.shown())
    assert desk.study.versions.count() == 1


def test_masks_of_other_grids_and_exams_are_refused(desk, new_desk):
    mask = desk.stored()

    def moved(matrix):
        return upload(desk, like(mask, affine=mask.affine @ matrix), scheme="genunet")

    other = new_desk()
    other.save(np.roll(other.shown(), 3, axis=1))
    for refusal, cause in (
        (upload(desk, mask), "holds the labels [1, 2, 3]; choose the label scheme"),
        (moved(nib.affines.from_matvec(np.eye(3), [0.4, 0, 0])), "another grid"),
        (moved(np.diag([1, 1, 1.1, 1])), "another grid"),
        (moved(nib.affines.from_matvec(np.eye(3), [60, 0, 0])), "outside the exam's scans"),
        (upload(desk, like(mask, affine=np.diag([2.2, 4.5, 2.6, 1])), "a-seg.nii"), "another grid"),
        (upload(desk, mask, f"{other.study.code}.nii"), "another exam"),
        (upload(desk, other.stored(), scheme="genunet"), "another exam"),
        (upload(desk, like(mask, mask.get_fdata() / 2)), "fractions"),
        (upload(desk, mask.to_bytes()[:999]), "truncated"),
        (upload(desk, mask, "mask.png"), "must be a"),
        (upload(desk, mask, scheme="mine"), "scheme"),
    ):
        assert cause in refusal


def test_an_exam_of_few_sequences_takes_only_what_it_can_assess(new_desk):
    flair, t1ce = new_desk(Sequence.FLAIR), new_desk(Sequence.T1CE)
    box = np.zeros(flair.stored().shape)
    box[30:40, 10:14, 20:30] = 1
    assert set(np.unique(upload(flair, like(flair.stored(), box)))) == {0, 5}
    assert "'Edema'" in upload(t1ce, like(t1ce.stored(), 2 * box), scheme="brats2023")
