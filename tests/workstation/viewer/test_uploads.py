import re
from itertools import permutations, product

import nibabel as nib
import numpy as np
import SimpleITK as sitk
from databases import sqlite_only
from django.core.files.uploadedfile import SimpleUploadedFile

from genunet.imaging.exam import Sequence

pytestmark = sqlite_only


def post(desk, image, name="mask.nii", tissues=()):
    content = image if isinstance(image, bytes) else image.to_bytes()
    return desk.post("upload", file=SimpleUploadedFile(name, content), tissues=tissues)


def upload(desk, *arguments, **fields):
    """The labels that the viewer gets, or the refusal, or the tissues that a question suggests."""
    answer = post(desk, *arguments, **fields)
    if answer.status_code == 400:
        return answer.json()["error"]
    if "Mask-Origin" not in answer:
        return [int(value) for value in re.findall(r'value="(\d)" selected', answer.text)]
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
        upload(desk, like(mask, np.choose(voxels.astype(int), [0, 2, 1, 3])), tissues=[2, 1, 3]),
        upload(desk, (tmp_path / "a.nrrd").read_bytes(), "Segmentation.seg.nrrd", [1, 2, 3]),
    ):
        assert np.array_equal(found, desk.shown())
    assert desk.study.versions.count() == 1


def test_masks_of_other_grids_and_exams_are_refused(desk, new_desk):
    mask = desk.stored()

    def moved(matrix):
        return upload(desk, like(mask, affine=mask.affine @ matrix), tissues=[1, 2, 3])

    other = new_desk()
    other.save(np.roll(other.shown(), 3, axis=1))
    for refusal, cause in (
        (upload(desk, mask, tissues=[1, 2]), "a tissue for each value"),
        (moved(nib.affines.from_matvec(np.eye(3), [0.4, 0, 0])), "another grid"),
        (moved(np.diag([1, 1, 1.1, 1])), "another grid"),
        (moved(nib.affines.from_matvec(np.eye(3), [60, 0, 0])), "outside the exam's scans"),
        (upload(desk, like(mask, affine=np.diag([2.2, 4.5, 2.6, 1])), "a-seg.nii"), "another grid"),
        (upload(desk, mask, f"{other.study.code}.nii"), "another exam"),
        (upload(desk, other.stored(), tissues=[1, 2, 3]), "another exam"),
        (upload(desk, like(mask, mask.get_fdata() / 2)), "fractions"),
        (upload(desk, mask.to_bytes()[:999]), "truncated"),
        (upload(desk, mask, "mask.png"), "must be a"),
        (upload(desk, mask, tissues=["mine"]), "tissues"),
    ):
        assert cause in refusal


def test_an_exam_of_few_sequences_takes_only_what_it_can_assess(new_desk):
    flair, t1ce = new_desk(Sequence.FLAIR), new_desk(Sequence.T1CE)
    box = np.zeros(flair.stored().shape)
    box[flair.stored().get_fdata() > 0] = 1
    assert set(np.unique(upload(flair, like(flair.stored(), box)))) == {0, 5}
    assert "'Edema'" in upload(t1ce, like(t1ce.stored(), 2 * box), tissues=[2])


def test_renumbered_values_are_read_by_name_or_asked_about(desk, tmp_path):
    mask, name = desk.stored(), f"{desk.study.code}-v1-labels"
    for values in ([3, 1, 2], [2, 1, 3], [1, 3, 2], [30, 10, 20]):
        renumbered = like(mask, np.choose(mask.get_fdata().astype(int), [0, *values]))
        suggested = upload(desk, renumbered, f"{name}.nii")
        assert suggested == [values.index(value) + 1 for value in sorted(values)]
        assert np.array_equal(upload(desk, renumbered, f"{name}.nii", suggested), desk.shown())

    renumbered.to_filename(tmp_path / "a.nii")
    image = sitk.ReadImage(tmp_path / "a.nii")

    def named(*names):
        for n, (value, segment) in enumerate(zip(values, names, strict=True)):
            image.SetMetaData(f"Segment{n}_Name", segment)
            image.SetMetaData(f"Segment{n}_LabelValue", str(value))
        sitk.WriteImage(image, tmp_path / "a.nrrd")
        return upload(desk, (tmp_path / "a.nrrd").read_bytes(), f"{name}.seg.nrrd")

    assert np.array_equal(named("Necrosis", "Edema", "Enhancing tumor"), desk.shown())
    assert named("Segment_1", "Segment_2", "Segment_3") == [2, 3, 1]
    assert named("Necrosis", "Enhancing tumor", "Edema") == [3, 2, 1]


def test_the_version_that_a_file_came_from_is_found(desk):
    first, voxels = desk.stored(), desk.shown()
    voxels[20:23, 40:43, 14:17] = 3
    desk.save(voxels)

    def origin(image, name):
        return int(post(desk, image, name, [1, 2, 3])["Mask-Origin"])

    assert origin(first, "mask.nii") == origin(first, f"{desk.study.code}-v9.nii") == 1
    assert origin(desk.stored(), "mask.nii") == origin(first, f"{desk.study.code}-v2.nii") == 2
    desk.post("1/restore", based_on=2)
    assert origin(first, f"{desk.study.code}-v1-labels.nii") == 3
