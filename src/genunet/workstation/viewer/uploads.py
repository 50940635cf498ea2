"""Reading a mask that was edited elsewhere. It must lie on the exam's own voxels."""

import hashlib
import re
from contextlib import suppress
from itertools import zip_longest
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
from django.conf import settings
from django.core.files.uploadedfile import UploadedFile

from genunet.errors import InputError
from genunet.imaging.labels import LabelScheme, Tissue, tissues_for
from genunet.imaging.resampling import aligned_box
from genunet.imaging.volume import Grid, Volume, cut
from genunet.sources.label_files import label_files
from genunet.sources.segments import Segmentation, read_segmentation
from genunet.sources.volume_files import SUFFIXES, image_stem
from genunet.workstation.models import MaskVersion, StoredFile, Study
from genunet.workstation.store import masks
from genunet.workstation.viewer.corrections import check_labels
from genunet.workstation.viewer.grids import shown_grid, turned_to
from genunet.workstation.viewer.meanings import (
    Meaning,
    MeaningInDoubt,
    nearest_tissue,
    tissue_sizes,
)

MOST_SEGMENTS = 32
MOST_BYTES = 2**29
_EXAM_CODE = re.compile(r"exam-[0-9a-f]{12}")
# Where tissues cannot be told apart, every scheme reads these alike. 4 may be a cavity.
_ANY_TUMOR = LabelScheme("tumor", dict.fromkeys((1, 2, 3, 5, 255), Tissue.UNDIVIDED))


def read_upload(study: Study, file: UploadedFile, chosen: list[Tissue]) -> tuple[Volume, int]:
    """`Tissue` values on the shown grid, and the number of the version that they are an edit of.

    `chosen` is the user's answer to MeaningInDoubt, a tissue for each segment.
    """
    name, grid = (file.name or "").lower(), shown_grid(study)
    codes = set(_EXAM_CODE.findall(name))
    if codes - {study.code}:
        raise InputError(f"by its name, this file belongs to another exam than {study.code}")
    usual = masks.STORED_SCHEME if codes else None
    found, presumed = _read(file, usual if _is_divided(study) else _ANY_TUMOR)
    origin = _named_version(study, name)
    if not chosen:
        chosen = _tissues(found, presumed, origin or study.versions.latest("number"), grid)
    if len(chosen) != len(found.segments):
        raise InputError("choose a tissue for each value of this file")
    labels = _placed(found.painted(chosen), grid)
    check_labels(study, labels)
    _check_not_anothers(study, labels)
    return labels, _latest_like(study, masks.read_labels(origin) if origin else labels)


def _is_divided(study: Study) -> bool:
    return Tissue.UNDIVIDED not in tissues_for(study.regions)


def _named_version(study: Study, name: str) -> MaskVersion | None:
    found = re.search(rf"{study.code}-v(\d{{1,9}})", name)
    return study.versions.filter(number=int(found[1])).first() if found else None


def _latest_like(study: Study, labels: Volume) -> int:
    """The version that differs in the fewest voxels; of equals, such as restored ones, the last."""

    def differences(version: MaskVersion) -> int:
        stored = masks.read_labels(version)
        return int(np.count_nonzero(stored.voxels != turned_to(stored.grid, labels).voxels))

    return min(study.versions.defer("lesions").order_by("-number"), key=differences).number


def _tissues(
    found: Segmentation, presumed: list[Tissue], version: MaskVersion, grid: Grid
) -> list[Tissue]:
    outline = turned_to(grid, masks.read_labels(version)).voxels
    sizes, meanings = tissue_sizes(outline), []
    for segment, named, numbered in zip_longest(found.segments, found.named_tissues(), presumed):
        if not _is_divided(version.study):
            named, numbered = named and Tissue.UNDIVIDED, numbered and Tissue.UNDIVIDED
        inside = _placed(Volume(found.mask(segment), found.layers.affine), grid).voxels > 0
        shared = tissue_sizes(outline[inside])
        nearest = nearest_tissue(segment.size, shared, sizes)
        meanings.append(Meaning(segment, named, numbered, shared, nearest))
    settled = [meaning.settled for meaning in meanings if meaning.settled is not None]
    if len(settled) < len(meanings):
        raise MeaningInDoubt(meanings, grid.voxel_mm3 / 1000)
    return settled


def _read(file: UploadedFile, scheme: LabelScheme | None) -> tuple[Segmentation, list[Tissue]]:
    """The segments, and their tissues if the file's name gives a scheme that can be trusted."""
    name = file.name or ""
    if (stem := image_stem(name, SUFFIXES)) is None:
        raise InputError(f"a mask must be a {', '.join(SUFFIXES)} file")
    if (file.size or 0) > MOST_BYTES:
        raise InputError(f"this file is larger than the limit of {MOST_BYTES >> 20} MB")
    # The name may tell the scheme. The inner folder keeps a stranger's dataset.json out of reach.
    plain = re.sub(r"[^\w.-]", "_", stem[:100], flags=re.ASCII) + name[len(stem) :]
    with TemporaryDirectory(dir=settings.FILE_UPLOAD_TEMP_DIR) as folder:
        path = Path(folder, "upload", plain)
        path.parent.mkdir()
        with path.open("wb") as copy:
            copy.writelines(file.chunks())
        found = read_segmentation(path)
        if len(found.segments) > MOST_SEGMENTS:
            raise InputError(f"this file holds over {MOST_SEGMENTS} values, so it is no tumor mask")
        if not found.names:
            with suppress(InputError):  # the user is asked instead
                return found, label_files([path], scheme)[0].tissues(found)
        return found, []


def _placed(labels: Volume, grid: Grid) -> Volume:
    """A cropped or padded box is put in its place. Nothing is resampled and no header is copied."""
    labels = turned_to(grid, labels)
    if not (box := aligned_box(labels.grid, grid)):
        raise InputError(
            "this mask lies on another grid than the exam's; edit the NIfTI file from this page"
        )
    voxels = cut(labels.voxels, box, np.uint8)
    if np.count_nonzero(voxels) != np.count_nonzero(labels.voxels):
        raise InputError("this mask has tumor outside the exam's scans, so it is another exam's")
    return Volume(voxels, grid.affine)


def _check_not_anothers(study: Study, labels: Volume) -> None:
    """Exams in an atlas's space share one grid, so the grid alone does not tell them apart."""
    own = masks.read_labels(study.versions.get(number=1))
    stored = masks.labels_bytes(Volume(turned_to(own.grid, labels).voxels, own.affine))
    copies = StoredFile.objects.filter(sha256=hashlib.sha256(stored).hexdigest())
    if labels.voxels.any() and copies.exists() and not copies.filter(study=study).exists():
        raise InputError("this is the outline of another exam in this workstation")
