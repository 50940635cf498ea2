import io
from pathlib import Path

import pydicom
from sources.scanner import slices, write

from genunet.sources.dicom.attributes import silence_pydicom
from genunet.sources.dicom.headers import HeaderReader


def test_a_header_reads_alike_wherever_its_expected_length_ends(tmp_path):
    dataset = slices()[0]
    dataset.IconImageSequence = [icon := pydicom.Dataset()]
    icon.add_new("PixelData", "OB", b"icon")
    dataset["IconImageSequence"].is_undefined_length = True
    write(tmp_path, [dataset])
    (content,) = (path.read_bytes() for path in tmp_path.iterdir())
    silence_pydicom()

    def read(expected_bytes):
        reader = HeaderReader()
        reader._expected_bytes = expected_bytes
        (found,) = reader.slices(io.BytesIO(content), Path("a"), len(content))
        return vars(found.header), found[1:]

    header, rest = read(0)
    assert header["size"] == (dataset.Columns, dataset.Rows)
    assert rest[-1] is None  # no fault
    assert all(read(length) == (header, rest) for length in range(1, len(content) + 1))
