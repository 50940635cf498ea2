import gzip
import json

import nibabel as nib
import numpy as np
import pytest
import SimpleITK as sitk
from sources.scanner import assert_same_in_world, noise, write_volumes, zipped

from genunet.errors import InputError
from genunet.imaging.labels import Tissue
from genunet.imaging.volume import Volume
from genunet.sources.dataset_json import read_description
from genunet.sources.names import parse_name, patient_of
from genunet.sources.volume_files import FORMS_DIFFER, read_volume

VOLUME = noise(degrees=(10, -25, 40))


def with_header(tmp_path, **fields):
    path = write_volumes(tmp_path, "t1", volume=VOLUME) / "t1.nii"
    whole = path.read_bytes()
    header = nib.Nifti1Header(whole[:348])
    for name, value in fields.items():
        header[name] = value
    path.write_bytes(header.binaryblock + whole[348:])
    return path


@pytest.mark.parametrize("kind", [nib.Nifti1Image, nib.Nifti2Image])
@pytest.mark.parametrize("dtype", ["<i2", ">i2", ">f8", "u1"])
@pytest.mark.parametrize(("name", "trailing"), [("a.nii", ()), ("a.nii.gz", (1, 1))])
def test_any_storage_reads_as_nibabel_reads_it(tmp_path, kind, dtype, name, trailing):
    header = kind.header_class(endianness=">" if ">" in dtype else "<")
    header.set_data_dtype(dtype)
    voxels = VOLUME.voxels.reshape(VOLUME.voxels.shape + trailing) * 0.37 + 5
    nib.save(kind(voxels, VOLUME.affine, header), tmp_path / name)
    expected = Volume(nib.load(tmp_path / name).get_fdata().squeeze(), VOLUME.affine)
    assert_same_in_world(read_volume(tmp_path / name).volume, expected, rtol=1e-5)


@pytest.mark.parametrize("name", ["ä.mha", "ä.nrrd"])
@pytest.mark.parametrize("compressed", [False, True])
def test_itk_formats_lie_where_their_nifti_does(tmp_path, name, compressed):
    folder = write_volumes(tmp_path / "in", "t1", volume=VOLUME)
    sitk.WriteImage(sitk.ReadImage(folder / "t1.nii"), folder / name, compressed)
    for home in (folder, zipped(folder, tmp_path / "a.zip")):
        assert_same_in_world(read_volume(home / name).volume, VOLUME)
    (folder / name).write_bytes((folder / name).read_bytes()[:-40])
    with pytest.raises(InputError, match="truncated"):
        read_volume(folder / name)


NRRD = "NRRD0004\ntype: uchar\ndimension: 3\nsizes: 2 2 2\nencoding: raw\n"
RAS = "space: RAS\nspace directions: (1,0,0) (0,2,0) (0,0,3)\nspace origin: (4,5,6)\n"


def test_nrrd_in_ras(tmp_path):
    (tmp_path / "a.nrrd").write_text(f"{NRRD}{RAS}\n12345678", newline="")
    expected = [[1, 0, 0, 4], [0, 2, 0, 5], [0, 0, 3, 6]]
    assert read_volume(tmp_path / "a.nrrd").volume.affine[:3].tolist() == expected


@pytest.mark.parametrize(
    ("name", "content", "cause"),
    [
        ("a.nrrd", f"{NRRD}\n12345678", "left and right are unknown"),
        ("a.nrrd", f"{NRRD}{RAS}data file: other.raw\n", "another file"),
        ("a.nrrd", f"{NRRD.replace('2 2 2', '900 900 900')}{RAS}\n1", "the limit is"),
        ("a.mha", "NDims = 3\nDimSize = 2 2 2\nElementDataFile = other.raw\n", "another file"),
        ("a.nii", "text " * 200, "not a NIfTI file"),
        ("a.nii.gz", "text " * 200, "truncated or damaged"),
    ],
)
def test_files_that_are_not_what_they_claim(tmp_path, name, content, cause):
    (tmp_path / name).write_text(content, newline="")
    with pytest.raises(InputError, match=cause):
        read_volume(tmp_path / name)


@pytest.mark.parametrize("name", ["t1.nii", "t1.nii.gz"])
def test_a_file_cut_anywhere_is_refused(tmp_path, name):
    path = write_volumes(tmp_path, name) / name
    whole = path.read_bytes()
    for length in (*range(0, len(whole), 17), len(whole) - 1):
        path.write_bytes(whole[:length])
        with pytest.raises(InputError, match=f"{name} is truncated"):
            read_volume(path)


def test_a_changed_byte_fails_the_checksum(tmp_path):
    packed = bytearray(gzip.compress(with_header(tmp_path).read_bytes(), 0))
    packed[-20] ^= 1
    (tmp_path / "a.nii.gz").write_bytes(packed)
    with pytest.raises(InputError, match="damaged"):
        read_volume(tmp_path / "a.nii.gz")


@pytest.mark.parametrize(
    ("fields", "cause"),
    [
        ({"dim": [3, 30000, 30000, 30000, 1, 1, 1, 1]}, "the limit is"),
        ({"dim": [2, 6, 5, 1, 1, 1, 1, 1]}, "not a 3D volume"),
        ({"dim": [3, -6, 5, 8, 1, 1, 1, 1]}, "not a 3D volume"),
        ({"datatype": 128}, "colors"),
        ({"datatype": 77}, "damaged header"),
        ({"vox_offset": 1e12}, "damaged header"),
        ({"srow_x": [np.nan] * 4}, "damaged header"),
        ({"xyzt_units": 1}, "claims voxels of 2000"),
        ({"sform_code": 0, "qform_code": 0}, "left and right are unknown"),
        ({"srow_x": -VOLUME.affine[0]}, "disagree about left and right"),
    ],
)
def test_absurd_headers(tmp_path, fields, cause):
    with pytest.raises(InputError, match=cause):
        read_volume(with_header(tmp_path, **fields))


@pytest.mark.filterwarnings("error")
def test_random_header_damage_is_read_or_refused(tmp_path):
    path, random, refused = with_header(tmp_path), np.random.default_rng(0), 0
    whole = np.frombuffer(path.read_bytes(), np.uint8)
    for _ in range(600):
        damaged = whole.copy()
        damaged[random.integers(0, 348, 4)] = random.choice([0, 127, 128, 255], 4)
        path.write_bytes(damaged)
        try:
            assert np.isfinite(read_volume(path).volume.affine).all()
        except InputError:
            refused += 1
    assert 0 < refused < 600


@pytest.mark.parametrize(
    ("fields", "warnings"),
    [
        ({"qoffset_x": 50}, (FORMS_DIFFER,)),
        ({"sform_code": 0, "srow_x": 0}, ()),
        ({"qform_code": 0}, ()),
    ],
)
def test_the_sform_counts_and_else_the_qform(tmp_path, fields, warnings):
    file = read_volume(with_header(tmp_path, **fields))
    assert_same_in_world(file.volume, VOLUME)
    assert file.warnings == warnings


@pytest.mark.parametrize(
    ("stem", "expected"),
    [
        ("BraTS-GLI-00001-000-t2f", ("flair", "BraTS-GLI-00001-000")),
        ("T2_study_t1_post", ("t1ce", "T2_study")),
        ("a_T2_FLAIR", ("flair", "a")),
        ("a_t1_seg", ("labels", "a_t1")),
        ("a_t1_brainmask", None),
        ("patient1", None),
    ],
)
def test_a_name_gives_its_role_and_case(stem, expected):
    named = parse_name(stem)
    assert (named and (named.role, named.case)) == expected


def test_visits_and_reissues_are_one_patient():
    assert patient_of("BraTS-GLI-00001-000") == patient_of("BraTS-GLI-00001-001")
    assert patient_of("Brats18_CBICA_AAA_1") == patient_of("BraTS19_CBICA_AAA_1")
    assert patient_of("sub-01_ses-a") == patient_of("sub-01") != patient_of("sub-02")
    assert patient_of("p7_visit2") == patient_of("P7_baseline") != patient_of("p8_visit2")


@pytest.mark.parametrize(
    "labels",
    [
        {"0": "background", "1": "edema", "2": "non-enhancing tumor", "3": "enhancing tumour"},
        {"background": 0, "SNFH": 1, "necrosis": 2, "ET": 3},
        {"background": 0, "whole tumor": [1, 2, 3], "tumor core": [2, 3], "enhancing tumor": 3},
    ],
)
def test_a_description_gives_the_labels_meanings(tmp_path, labels):
    (tmp_path / "dataset.json").write_text(json.dumps({"labels": labels}))
    tissues = read_description(tmp_path / "dataset.json").scheme.tissues
    assert tissues == {1: Tissue.EDEMA, 2: Tissue.CORE, 3: Tissue.ENHANCING}
