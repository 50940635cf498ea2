"""Decoding the slices of a series."""

import io
from collections import defaultdict
from pathlib import Path
from typing import IO

import numpy as np
import pydicom
from numpy.typing import NDArray
from pydicom import Dataset, uid
from pydicom.pixels import get_decoder, pixel_array

from genunet.errors import InputError
from genunet.sources.acquisition import number_of
from genunet.sources.archives import open_file
from genunet.sources.dicom.attributes import Frame, silence_pydicom
from genunet.sources.dicom.decoder import decode_apart


def read_header(path: Path) -> Dataset:
    with open_file(path) as file:
        return _dataset(file, pixels=False)


def read_slices(slices: tuple[tuple[str, int], ...], shape: tuple[int, ...]) -> NDArray[np.float32]:
    """Voxels as (column, row, slice), each slice scaled by its own slope and intercept."""
    frames_of: dict[str, dict[int, int]] = defaultdict(dict)  # by their place in the volume
    for place, (path, index) in enumerate(slices):
        frames_of[path][place] = index
    voxels = np.empty(shape, np.float32, order="F")
    slopes, intercepts = np.empty((2, len(slices)), np.float32)
    jpegs, jpeg_places = [], list[int]()
    for path, frames in frames_of.items():
        with open_file(Path(path)) as file:
            dataset = _dataset(io.BytesIO(content := file.read()), pixels=True)
        if (dataset.Columns, dataset.Rows) != shape[:2]:
            raise InputError("has changed since it was found")
        for place, index in frames.items():
            frame = Frame(dataset, index)
            slopes[place] = number_of(frame.get("RescaleSlope")) or 1
            intercepts[place] = number_of(frame.get("RescaleIntercept"))
        if _is_jpeg(dataset.file_meta.TransferSyntaxUID):
            jpegs.append((content, list(frames.values())))
            jpeg_places += frames
        else:
            for place, index in frames.items():
                voxels[..., place] = pixel_array(dataset, index=index).T
    if jpegs:
        voxels[..., jpeg_places] = decode_apart(jpegs, shape[1], shape[0]).T
    voxels *= slopes
    voxels += intercepts
    return voxels


def _dataset(file: IO[bytes], pixels: bool) -> Dataset:
    silence_pydicom()
    dataset = pydicom.dcmread(file, force=True, stop_before_pixels=not pixels)
    if "TransferSyntaxUID" not in dataset.file_meta:  # an old file without a preamble
        implicit = dataset.original_encoding[0]
        syntax = uid.ImplicitVRLittleEndian if implicit else uid.ExplicitVRLittleEndian
        dataset.file_meta.TransferSyntaxUID = syntax
    return dataset


def _is_jpeg(syntax: uid.UID) -> bool:
    try:
        available = get_decoder(syntax).is_available
    except NotImplementedError:
        available = False
    if not available:
        raise InputError(f"is compressed as {syntax.name}, which no installed codec reads")
    return syntax.is_compressed and syntax != uid.RLELossless
