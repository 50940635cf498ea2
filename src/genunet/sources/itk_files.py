"""Reading MetaImage and NRRD files through SimpleITK."""

import re
import shutil
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import numpy as np

from genunet.errors import InputError
from genunet.imaging.volume import Grid, Volume
from genunet.sources.archives import open_file
from genunet.sources.volume_checks import checked_shape

MAX_HEADER_BYTES = 2**20
_ANATOMICAL_SPACE = rb"(?im)^space: *(ras|las|lps|(right|left)-(anterior|posterior)-superior)\s*$"


def read_itk(path: Path) -> Volume:
    with _reader(path) as reader:
        if reader.GetNumberOfComponents() != 1:
            raise InputError("is not a 3D volume with one value per voxel")
        return _volume(reader)


def read_itk_layers(path: Path) -> tuple[Volume, dict[str, str]]:
    """A volume that may have layers, which come last, and its header's fields."""
    with _reader(path) as reader:
        fields = {key: reader.GetMetaData(key) for key in reader.GetMetaDataKeys()}
        # SimpleITK passes bytes that are not UTF-8 as surrogates, which no page or log can hold.
        return _volume(reader), {k: v.encode(errors="replace").decode() for k, v in fields.items()}


def _volume(reader: Any) -> Volume:
    import SimpleITK as sitk

    affine = _grid(reader).affine
    return Volume(sitk.GetArrayFromImage(reader.Execute()).swapaxes(0, 2), affine)


@contextmanager
def _reader(path: Path) -> Iterator[Any]:
    """ITK opens only plain files with plain names, so it gets a private copy."""
    import SimpleITK as sitk

    is_nrrd = path.suffix.lower() == ".nrrd"
    with tempfile.TemporaryDirectory() as folder, open_file(path) as file:
        _check_header(file.read(MAX_HEADER_BYTES), is_nrrd)
        file.seek(0)
        copy = Path(folder, "volume" + path.suffix.lower())
        with copy.open("wb") as target:
            shutil.copyfileobj(file, target)
        reader = sitk.ImageFileReader()
        reader.SetFileName(str(copy))
        reader.SetImageIO("NrrdImageIO" if is_nrrd else "MetaImageIO")
        try:
            reader.ReadImageInformation()
            yield reader
        except RuntimeError as error:
            raise EOFError from error


def _check_header(start: bytes, is_nrrd: bool) -> None:
    end = re.search(rb"\r?\n\r?\n" if is_nrrd else rb"(?m)^\s*ElementDataFile.*\n", start)
    header = start[: end.end() if end else None]
    # Voxels in another file would be in no hash, and could be any file of this machine.
    if re.search(rb"(?im)^data ?file:|^\s*ElementDataFile\s*=(?!\s*local\s*$)", header):
        raise InputError("keeps its voxels in another file; save it as one file")
    if not end:
        raise EOFError
    if is_nrrd and not re.search(_ANATOMICAL_SPACE, header):
        raise InputError("names no anatomical space, so left and right are unknown")


def _grid(reader: Any) -> Grid:
    if reader.GetDimension() != 3:
        raise InputError("is not a 3D volume")
    affine = np.eye(4)
    affine[:3, :3] = np.reshape(reader.GetDirection(), (3, 3)) * reader.GetSpacing()
    affine[:3, 3] = reader.GetOrigin()
    affine[:2] *= -1  # ITK's world is LPS
    shape = checked_shape((*reader.GetSize(), reader.GetNumberOfComponents()), affine)
    return Grid(shape[:3], affine)
