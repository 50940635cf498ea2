"""Decoding the slices of a series."""

from collections import defaultdict
from pathlib import Path

import numpy as np
import pydicom
from numpy.typing import NDArray
from pydicom import Dataset, uid
from pydicom.pixels import get_decoder, pixel_array

from genunet.errors import InputError
from genunet.sources.acquisition import number_of
from genunet.sources.archives import open_file
from genunet.sources.dicom.attributes import Frame, silence_pydicom


def read_dataset(path: Path, pixels: bool) -> Dataset:
    silence_pydicom()
    with open_file(path) as file:
        dataset = pydicom.dcmread(file, force=True, stop_before_pixels=not pixels)
    if "TransferSyntaxUID" not in dataset.file_meta:  # an old file without a preamble
        implicit = dataset.original_encoding[0]
        syntax = uid.ImplicitVRLittleEndian if implicit else uid.ExplicitVRLittleEndian
        dataset.file_meta.TransferSyntaxUID = syntax
    return dataset


def read_slices(slices: tuple[tuple[str, int], ...], shape: tuple[int, ...]) -> NDArray[np.float32]:
    """Voxels as (column, row, slice), each slice scaled by its own slope and intercept."""
    places = defaultdict(list)
    for place, (path, index) in enumerate(slices):
        places[path].append((place, index))
    voxels = np.empty(shape, np.float32, order="F")
    for path, frames in places.items():
        dataset = read_dataset(Path(path), pixels=True)
        _check_codec(dataset.file_meta.TransferSyntaxUID)
        if (dataset.Columns, dataset.Rows) != shape[:2]:
            raise InputError("has changed since it was found")
        for place, index in frames:
            frame = Frame(dataset, index)
            slope = number_of(frame.get("RescaleSlope")) or 1
            intercept = number_of(frame.get("RescaleIntercept"))
            voxels[..., place] = pixel_array(dataset, index=index).T * float(slope) + intercept
    return voxels


def _check_codec(syntax: uid.UID) -> None:
    try:
        available = get_decoder(syntax).is_available
    except NotImplementedError:
        available = False
    if not available:
        raise InputError(f"is compressed as {syntax.name}, which no installed codec reads")
