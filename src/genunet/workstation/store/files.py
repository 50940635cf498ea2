"""An exam's files, kept in the database in chunks. A file is written once and never changed."""

import hashlib
from collections.abc import Iterator
from io import BytesIO

import nibabel as nib
import numpy as np
from django.db import transaction
from isal import igzip

from genunet.errors import GenunetError
from genunet.imaging.volume import Grid, Volume
from genunet.results.nifti import nifti_bytes
from genunet.workstation.models import Chunk, Retraction, StoredFile, Study

CHUNK_BYTES = 2**20  # escaping may double it, and MySQL's smallest default packet is 4 MiB


@transaction.atomic
def put(owner: Study | Retraction, name: str, content: bytes) -> None:
    digest = hashlib.sha256(content).hexdigest()
    file = owner.files.create(name=name, size=len(content), sha256=digest)
    for start in range(0, len(content), CHUNK_BYTES):
        Chunk.objects.create(file=file, start=start, content=content[start : start + CHUNK_BYTES])


def chunks(file: StoredFile) -> Iterator[bytes]:
    """One query for each, so that neither memory nor a lock is held while a browser reads."""
    start = 0
    while start < file.size:
        content = bytes(file.chunks.values_list("content", flat=True).get(start=start))
        start += len(content)
        yield content


def get(owner: Study | Retraction, name: str) -> bytes:
    file = owner.files.get(name=name)
    content = b"".join(chunks(file))
    if hashlib.sha256(content).hexdigest() != file.sha256:
        raise GenunetError(f"this exam's {name} is damaged in the database; restore a backup")
    return content


def volume_bytes(volume: Volume) -> bytes:
    voxels = volume.voxels
    if voxels.dtype == bool:
        voxels = voxels.view(np.uint8)
    elif voxels.dtype.kind in "iu" and voxels.dtype.itemsize == 8:  # few readers take these
        narrow = voxels.astype(np.int32)
        voxels = narrow if np.array_equal(narrow, voxels) else voxels.astype(np.float64)
    return nifti_bytes(Volume(voxels, volume.affine), "genunet")


def get_volume(study: Study, name: str) -> Volume:
    image = nib.Nifti1Image.from_bytes(igzip.decompress(get(study, name)))
    return Volume(np.asarray(image.dataobj), image.affine)


def get_grid(study: Study, name: str) -> Grid:
    """Only the volume's header is unpacked."""
    header = nib.Nifti1Header.from_fileobj(igzip.open(BytesIO(get(study, name))))
    return Grid(header.get_data_shape()[:3], header.get_best_affine())
