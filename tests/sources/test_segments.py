"""Files as 3D Slicer's format lays them out, written by hand."""

import numpy as np
import pytest

from genunet.errors import InputError
from genunet.imaging.labels import scheme_named
from genunet.sources.label_files import SchemeInDoubt, label_files


@pytest.fixture
def read(tmp_path):
    """Takes a row of values for each layer, and (name, layer, value) for each segment."""

    def write_and_read(rows, *segments, option=None):
        voxels = np.zeros((len(rows), 4, 3, 2), np.uint8)
        voxels[:, :, 1, 0] = rows
        sizes, kinds, none = (f"{len(rows)} ", "list ", "none ") if len(rows) > 1 else ("", "", "")
        header = (
            f"NRRD0004\ntype: uchar\ndimension: {4 if kinds else 3}\nsizes: {sizes}4 3 2\n"
            f"space: left-posterior-superior\nspace directions: {none}(1,0,0) (0,2,0) (0,0,3)\n"
            f"kinds: {kinds}domain domain domain\nencoding: raw\nspace origin: (0,0,0)\n"
        )
        for n, segment in enumerate(segments):
            for key, entry in zip(("Name", "Layer", "LabelValue"), segment, strict=False):
                header += f"Segment{n}_{key}:={entry}\n"
        path = tmp_path / "BraTS-GLI-00001-000-seg.seg.nrrd"
        path.write_bytes(f"{header}\n".encode("latin-1") + voxels.tobytes("F"))
        labels = label_files([path], option and scheme_named(option))[0].read()
        assert labels.grid.spacing.tolist() == [1, 2, 3]
        return labels.voxels[:, 1, 0].tolist()

    return write_and_read


def test_names_come_before_any_scheme(read):
    segments = ("OEDEMA", 0, 1), ("Enhancing tumor", 0, 2), ("Necrosis", 0, 3), ("Cavity", 0, 9)
    for option in (None, "brats2023"):
        assert read([[1, 2, 3, 9]], *segments, ("Unused", 0, 7), option=option) == [2, 3, 1, 0]


def test_overlapping_segments_nest(read):
    rows = [[1, 1, 1, 0], [0, 1, 1, 0], [0, 0, 1, 0]]
    assert read(rows, ("Edema", 0, 1), ("Enhancing", 1, 1), ("Necrosis", 2, 1)) == [2, 3, 1, 0]
    assert read(rows, ("Whole tumor",), ("Tumor core",), ("Enhancing",)) == [2, 1, 3, 0]
    assert read([[1, 1, 1, 0], [0, 0, 1, 1]], ("ET", 0, 1), ("Edema", 1, 1)) == [3, 3, 3, 2]


def test_segments_without_telling_names_need_the_users_scheme(read):
    segments = [(f"Segment_{value}", 0, value) for value in (1, 2, 3)]
    with pytest.raises(SchemeInDoubt, match="--labels"):
        read([[1, 2, 3, 0]], *segments)
    assert read([[1, 2, 3, 0]], *segments, option="decathlon") == [2, 1, 3, 0]


@pytest.mark.parametrize(
    "name", ["Segment_2", "Not enhancing", "Unenhanced", "Enhancing + necrosis", "Nékrose"]
)
def test_an_unclear_name_among_clear_ones_is_refused(read, name):
    with pytest.raises(InputError, match="names no tissue"):
        read([[1, 2, 0, 0]], ("Edema", 0, 1), (name, 0, 2), option="brats2023")
