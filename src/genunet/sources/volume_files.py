"""Reading NIfTI and MetaImage files, with their headers checked before memory is spent."""

import math
import zlib
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import nibabel as nib
import numpy as np
from isal import igzip, isal_zlib

from genunet.errors import InputError
from genunet.imaging.volume import Affine, Grid, Volume

SUFFIXES = (".nii.gz", ".nii", ".mha")
MAX_VOXELS = 2**28  # 640 x 640 x 640, in all channels together
MAX_FIELD_OF_VIEW_MM = 1000
MAX_HEADER_BYTES = 2**26
SPACING_RANGE_MM = (0.05, 15.0)
MM_PER_UNIT = {1: 1000.0, 3: 0.001}  # NIfTI's codes for meters and microns
CHUNK_BYTES = 2**20
SYNTHETIC_NOTICE = "SYNTHETIC: this exam was drawn by code and shows no real person"
FORMS_DIFFER = "a header's sform and qform disagree; the sform was used"
DAMAGE: tuple[type[Exception], ...] = (EOFError, igzip.BadGzipFile, isal_zlib.error, zlib.error)


@dataclass(frozen=True)
class VolumeFile:
    volume: Volume
    warnings: tuple[str, ...] = ()


def stem_of(path: Path) -> str | None:
    """The name without its suffix, or None if this is not a volume file."""
    for suffix in SUFFIXES:
        if path.name.lower().endswith(suffix):
            return path.name[: -len(suffix)]
    return None


def read_volume(path: Path) -> VolumeFile:
    """Read a 3D volume, or a 4D one with channels last. Axes of length 1 past the third go."""
    if stem_of(path) is None:
        raise InputError(f"{path.name} is not a {', '.join(SUFFIXES)} file")
    try:
        return _read_metaimage(path) if path.suffix.lower() == ".mha" else _read_nifti(path)
    except InputError as error:
        raise InputError(f"{path.name} {error}") from error
    except DAMAGE as error:
        raise InputError(f"{path.name} is truncated or damaged; copy it again") from error
    except OSError as error:
        raise InputError(f"{path.name} cannot be read: {error.strerror}") from error


def _read_nifti(path: Path) -> VolumeFile:
    with igzip.open(path) if path.suffix.lower() == ".gz" else path.open("rb") as file:
        header = _nifti_header(file.read(nib.Nifti2Header.sizeof_hdr))
        try:
            shape, dtype = header.get_data_shape(), header.get_data_dtype()
            slope, intercept = header.get_slope_inter()
            offset = header.get_data_offset()
            affine, warnings = _nifti_affine(header)
        except (nib.spatialimages.HeaderDataError, KeyError, ValueError, OverflowError) as error:
            raise InputError(f"has a damaged header ({error})") from error
        shape = _checked_shape(shape, affine)
        if dtype.kind not in "iuf":
            raise InputError("holds colors or complex numbers, not MR intensities")
        if not header.single_vox_offset <= offset <= MAX_HEADER_BYTES:
            raise InputError(f"has a damaged header (its voxels start at byte {offset})")
        file.seek(offset)
        stored = np.empty(math.prod(shape) * dtype.itemsize, np.uint8)
        for start in range(0, len(stored), CHUNK_BYTES):
            chunk = stored[start : start + CHUNK_BYTES]
            if file.readinto(chunk.data) < len(chunk):
                raise EOFError
        # Reading to the end is what checks gzip's checksum.
        if len(file.read(CHUNK_BYTES)) == CHUNK_BYTES:
            raise InputError("holds more voxels than its header says")
    if header["descrip"].item() == SYNTHETIC_NOTICE.encode():
        warnings += (SYNTHETIC_NOTICE,)
    voxels = stored.view(dtype).reshape(shape, order="F")
    voxels = voxels.astype(dtype.newbyteorder("="), copy=False)
    if slope is not None and (slope, intercept) != (1, 0):
        voxels = voxels * np.float32(slope) + np.float32(intercept)
    return VolumeFile(Volume(voxels, affine), warnings)


def _nifti_header(block: bytes) -> Any:
    for kind in (nib.Nifti1Header, nib.Nifti2Header):
        if kind.may_contain_header(block):
            return kind(block[: kind.sizeof_hdr], check=False)
    if len(block) < nib.Nifti1Header.sizeof_hdr:
        raise EOFError
    raise InputError("is not a NIfTI file")


def _nifti_affine(header: Any) -> tuple[Affine, tuple[str, ...]]:
    """The sform where it is set, else the qform."""
    header["pixdim"][0] = -1 if header["pixdim"][0] < 0 else 1  # the standard reads 0 as 1
    header["pixdim"][1:4] = np.abs(header["pixdim"][1:4])
    forms = [header.get_sform(coded=True)[0], header.get_qform(coded=True)[0]]
    forms = [form for form in forms if form is not None]
    if not forms:
        raise InputError("has neither sform nor qform, so left and right are unknown")
    if not np.isfinite(forms[0]).all():
        raise ValueError("its position is not a number")
    if np.linalg.det(forms[0]) * np.linalg.det(forms[-1]) < 0:
        raise InputError("has an sform and a qform that disagree about left and right")
    warnings = () if np.allclose(forms[0], forms[-1], atol=0.05) else (FORMS_DIFFER,)
    affine = forms[0].astype(np.float64)
    affine[:3] *= MM_PER_UNIT.get(int(header["xyzt_units"]) % 8, 1.0)
    return affine, warnings


def _read_metaimage(path: Path) -> VolumeFile:
    import SimpleITK as sitk

    reader = sitk.ImageFileReader()
    reader.SetFileName(str(path))
    reader.SetImageIO("MetaImageIO")
    try:
        reader.ReadImageInformation()
        if reader.GetDimension() != 3 or reader.GetNumberOfComponents() != 1:
            raise InputError("is not a 3D volume with one value per voxel")
        affine = np.eye(4)
        affine[:3, :3] = np.reshape(reader.GetDirection(), (3, 3)) * reader.GetSpacing()
        affine[:3, 3] = reader.GetOrigin()
        affine[:2] *= -1  # ITK's world is LPS
        _checked_shape(reader.GetSize(), affine)
        return VolumeFile(Volume(sitk.GetArrayFromImage(reader.Execute()).T, affine))
    except RuntimeError as error:
        raise EOFError from error


def _checked_shape(shape: tuple[int, ...], affine: Affine) -> tuple[int, ...]:
    size = " x ".join(map(str, shape))
    shape = (*shape[:3], *(n for n in shape[3:] if n != 1))
    if len(shape) not in (3, 4) or min(shape) < 2:
        raise InputError(f"is not a 3D volume: its header claims {size} voxels")
    if math.prod(shape) > MAX_VOXELS:
        raise InputError(f"claims {size} voxels; the limit is {MAX_VOXELS:,}")
    grid = Grid(shape[:3], affine)
    least, most = SPACING_RANGE_MM
    if not least <= grid.spacing.min() <= grid.spacing.max() <= most:
        spacing = " x ".join(f"{mm:g}" for mm in grid.spacing)
        raise InputError(f"claims voxels of {spacing} mm; the limits are {least:g} to {most:g} mm")
    if (width := (grid.spacing * grid.shape).max()) > MAX_FIELD_OF_VIEW_MM:
        raise InputError(f"claims to be {width:.0f} mm wide; the limit is {MAX_FIELD_OF_VIEW_MM}")
    if grid.voxel_mm3 < 0.5 * grid.spacing.prod():
        raise InputError("has a damaged header (its axes are nearly parallel)")
    return shape
