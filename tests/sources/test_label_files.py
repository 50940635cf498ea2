import json

import numpy as np
import pytest
from phantoms import save

from genunet.errors import InputError
from genunet.imaging.labels import Tissue, scheme_named
from genunet.sources.label_files import SchemeInDoubt, label_files

NONE, CORE, EDEMA, ENHANCING = Tissue.BACKGROUND, Tissue.CORE, Tissue.EDEMA, Tissue.ENHANCING
DECATHLON = {"0": "background", "1": "edema", "2": "non-enhancing tumor", "3": "enhancing tumour"}


def write(path, values, shape=(5, 2, 2)):
    voxels = np.zeros(shape, np.float32 if isinstance(values[0], float) else np.int16)
    voxels[: len(values), 0, 0] = values
    return save(path, voxels, np.eye(4))


def describe(folder, labels):
    (folder / "dataset.json").write_text(json.dumps({"labels": labels}))


def read(*paths, option=None):
    """The first file's tissues, in the order in which its values were written."""
    file = label_files(paths, option and scheme_named(option))[0]
    return np.trim_zeros(file.read().voxels[:, 0, 0], "b").tolist()


@pytest.mark.parametrize(
    ("name", "values", "tissues"),
    [
        ("VSD.Brain_3more.XX.O.OT.54517.nii", [1, 2, 3, 4], [CORE, EDEMA, CORE, ENHANCING]),
        ("Brats18_TCIA01_131_1_seg.nii.gz", [1, 2, 4], [CORE, EDEMA, ENHANCING]),
        ("mine_seg.nii", [1.0, 2.0001, 3.9999], [CORE, EDEMA, ENHANCING]),
        ("BraTS-SSA-00002-000-seg.nii.gz", [1, 2, 3], [CORE, EDEMA, ENHANCING]),
        ("BraTS-PED-00002-000-seg.nii", [1, 2, 3, 4], [ENHANCING, CORE, CORE, EDEMA]),
        ("labels.nii", [0], []),
    ],
)
def test_the_layout_gives_the_scheme(tmp_path, name, values, tissues):
    assert read(write(tmp_path / name, values)) == tissues


def test_the_post_treatment_grid_makes_4_a_cavity(tmp_path):
    path = write(tmp_path / "BraTS-GLI-02000-100-seg.nii", [4, 1, 2, 3], (182, 218, 182))
    assert read(path) == [NONE, CORE, EDEMA, ENHANCING]


@pytest.mark.parametrize(
    ("name", "values", "cause"),
    [
        ("labels.nii", [1, 2, 3], "--labels .*brats2023.*decathlon"),
        ("labels.nii", [1, 2], "--labels"),
        ("BraTS-PED-00002-000-seg.nii", [1, 2, 3], "one of brats2023, pediatric2024"),
        ("mine_seg.nii", [1, 2, 3], "its layout .brats2021. explains"),
        ("BraTS-GLI-00002-000-seg.nii", [1, 4], "--labels .*brats2024"),
        ("labels.nii", [1, 7], "no known scheme fits"),
    ],
)
def test_a_scheme_in_doubt_is_asked_for(tmp_path, name, values, cause):
    with pytest.raises(SchemeInDoubt, match=cause):
        read(write(tmp_path / name, values))


def test_the_option_overrides_a_layout_that_all_files_share(tmp_path):
    path = write(tmp_path / "mine_seg.nii", [1, 2])
    assert read(path, option="decathlon") == [EDEMA, CORE]
    with pytest.raises(SchemeInDoubt, match="but decathlon has"):
        read(write(path, [1, 4]), option="decathlon")


def test_in_a_mix_the_option_settles_only_what_is_open(tmp_path):
    known = write(tmp_path / "BraTS2021_00001_seg.nii", [1, 2])
    for name in ("labels.nii", "mine_seg.nii"):
        open_ = write(tmp_path / name, [1, 2, 3])
        assert read(known, open_, option="decathlon") == [CORE, EDEMA]
        assert read(open_, known, option="decathlon") == [EDEMA, CORE, ENHANCING]


def test_in_a_mix_a_names_ending_does_not_outvote_the_option(tmp_path):
    low_grade = write(tmp_path / "mine_seg.nii", [1, 2])
    other = write(tmp_path / "BraTS-GLI-00002-000-seg.nii", [1, 2, 3])
    assert read(low_grade, other, option="brats2023") == [CORE, EDEMA]
    with pytest.raises(SchemeInDoubt, match="brats2021 and decathlon read differently"):
        read(low_grade, other, option="decathlon")


def test_a_description_outranks_names_but_only_in_its_own_data_set(tmp_path):
    (tmp_path / "imagesTr").mkdir()
    describe(tmp_path, DECATHLON)
    own = write(tmp_path / "labelsTr" / "BraTS-GLI-00002-000.nii", [1, 2])
    guest = write(tmp_path / "BraTS-GLI-00003-000" / "BraTS-GLI-00003-000-seg.nii", [1, 2])
    assert read(own, guest) == [EDEMA, CORE]
    assert read(guest, own) == [CORE, EDEMA]


@pytest.mark.parametrize("option", [None, "brats2023"])
@pytest.mark.parametrize("name", ["labels.nii", "mine_seg.nii"])
def test_undivided_tumor_is_refused_with_its_cause(tmp_path, name, option):
    with pytest.raises(InputError, match="could not subdivide") as raised:
        read(write(tmp_path / name, [2, 5]), option=option)
    assert not isinstance(raised.value, SchemeInDoubt)


def test_only_a_description_that_defines_5_makes_it_readable(tmp_path):
    path = write(tmp_path / "labels.nii", [1, 5])
    describe(tmp_path, DECATHLON)
    with pytest.raises(InputError, match="could not subdivide"):
        read(path)
    describe(tmp_path, DECATHLON | {"5": "necrosis"})
    assert read(path) == [EDEMA, CORE]


@pytest.mark.parametrize(
    ("value", "cause"), [(1.5, "fractions"), (np.nan, "NaN"), (257, "0 to 255"), (-1, "0 to 255")]
)
def test_values_that_are_no_labels_are_refused(tmp_path, value, cause):
    with pytest.raises(InputError, match=cause):
        read(write(tmp_path / "mine_seg.nii", [value]))
