"""Reading NIfTI, MetaImage and NRRD files, with their headers checked before memory is spent."""

import math
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import nibabel as nib
import numpy as np
from isal import igzip, isal_zlib

from genunet.errors import InputError
from genunet.imaging.volume import Affine, Grid, Volume
from genunet.sources import archives
from genunet.sources.itk_files import read_itk
from genunet.sources.volume_checks import checked_shape

NIFTI_SUFFIXES = (".nii.gz", ".nii")
SUFFIXES = (*NIFTI_SUFFIXES, ".mha", ".nrrd")
UNREAD_SUFFIXES = (".mhd", ".nhdr", ".hdr", ".mgz", ".mgh", ".mnc", ".nii.bz2", ".nii.zst")
MAX_HEADER_BYTES = 2**26
MM_PER_UNIT = {1: 1000.0, 3: 0.001}  # NIfTI's codes for meters and microns
CHUNK_BYTES = 2**20
SYNTHETIC_NOTICE = "SYNTHETIC: this exam was drawn by code and shows no real person"
FORMS_DIFFER = "a header's sform and qform disagree; the sform was used"
DAMAGE: tuple[Any, ...] = (*archives.DAMAGE, igzip.BadGzipFile, isal_zlib.error)


@dataclass(frozen=True)
class VolumeFile:
    volume: Volume
    warnings: tuple[str, ...] = ()


@dataclass(frozen=True)
class _Layout:
    """What a NIfTI header says, once checked."""

    shape: tuple[int, ...]
    affine: Affine
    dtype: np.dtype
    offset: int
    scaling: tuple[float | None, float | None]
    warnings: tuple[str, ...]

    @property
    def voxel_bytes(self) -> int:
        return math.prod(self.shape) * self.dtype.itemsize


def stem_of(path: Path) -> str | None:
    """The name without its suffix, or None if this is not a volume file."""
    return image_stem(path.name, SUFFIXES)


def image_stem(name: str, suffixes: tuple[str, ...] = SUFFIXES + UNREAD_SUFFIXES) -> str | None:
    """The same, also for formats that cannot be read but may hold a sequence."""
    lower = name.lower()
    return next((name[: -len(suffix)] for suffix in suffixes if lower.endswith(suffix)), None)


def read_volume(path: Path, label: str = "") -> VolumeFile:
    """Read a 3D volume, or a 4D one with channels last. Axes of length 1 past the third go."""
    with reading(label or path.name):
        if stem_of(path) is None:
            raise InputError(f"is not a {', '.join(SUFFIXES)} file; convert it")
        if path.name.lower().endswith(NIFTI_SUFFIXES):
            return _read_nifti(path)
        return VolumeFile(read_itk(path))


def read_grid(path: Path) -> Grid:
    """The grid of a sound 3D file. Voxels are read only if its length does not prove it whole."""
    if path.name.lower().endswith(NIFTI_SUFFIXES):
        with reading(path.name):
            with _unpacked(path) as file:
                layout = _nifti_layout(file)
            if len(layout.shape) == 3 and _length(path) == layout.offset + layout.voxel_bytes:
                return Grid(layout.shape, layout.affine)
    if (volume := read_volume(path).volume).voxels.ndim != 3:
        raise InputError(f"{path.name} holds several volumes where one is expected")
    return volume.grid


@contextmanager
def reading(label: str) -> Iterator[None]:
    """Turn whatever goes wrong with a file into one line that starts with its label."""
    try:
        yield
    except InputError as error:
        raise InputError(f"{label} {error}") from None
    except DAMAGE:
        raise InputError(f"{label} is truncated or damaged; copy it again") from None
    except OSError as error:
        raise InputError(f"{label} cannot be read: {error.strerror}") from None


@contextmanager
def _unpacked(path: Path) -> Iterator[Any]:
    with archives.open_file(path) as file:
        yield igzip.open(file) if path.suffix.lower() == ".gz" else file


def _length(path: Path) -> int:
    size = archives.size_of(path)
    if path.suffix.lower() != ".gz":
        return size
    with archives.open_file(path) as file:
        file.seek(size - 4)  # gzip ends with the unpacked length
        return int.from_bytes(file.read(4), "little")


def _read_nifti(path: Path) -> VolumeFile:
    with _unpacked(path) as file:
        layout = _nifti_layout(file)
        file.seek(layout.offset)
        stored = np.empty(layout.voxel_bytes, np.uint8)
        for start in range(0, len(stored), CHUNK_BYTES):
            chunk = stored[start : start + CHUNK_BYTES]
            if file.readinto(chunk.data) < len(chunk):
                raise EOFError
        # Reading to the end is what checks gzip's checksum.
        if len(file.read(CHUNK_BYTES)) == CHUNK_BYTES:
            raise InputError("holds more voxels than its header says")
    voxels = stored.view(layout.dtype).reshape(layout.shape, order="F")
    voxels = voxels.astype(layout.dtype.newbyteorder("="), copy=False)
    slope, intercept = layout.scaling
    if slope is not None and (slope, intercept) != (1, 0):
        voxels = voxels * np.float32(slope) + np.float32(intercept)
    return VolumeFile(Volume(voxels, layout.affine), layout.warnings)


def _nifti_layout(file: Any) -> _Layout:
    header = _nifti_header(file.read(nib.Nifti2Header.sizeof_hdr))
    try:
        shape, dtype = header.get_data_shape(), header.get_data_dtype()
        scaling, offset = header.get_slope_inter(), header.get_data_offset()
        with np.errstate(all="ignore"):  # what is not finite is refused
            affine, warnings = _nifti_affine(header)
    except (nib.spatialimages.HeaderDataError, KeyError, ValueError, OverflowError) as error:
        raise InputError(f"has a damaged header ({error})") from error
    shape = checked_shape(shape, affine)
    if dtype.kind not in "iuf":
        raise InputError("holds colors or complex numbers, not MR intensities")
    if not header.single_vox_offset <= offset <= MAX_HEADER_BYTES:
        raise InputError(f"has a damaged header (its voxels start at byte {offset})")
    if header["descrip"].item() == SYNTHETIC_NOTICE.encode():
        warnings += (SYNTHETIC_NOTICE,)
    return _Layout(shape, affine, dtype, offset, scaling, warnings)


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
