"""Reading a mask that was edited elsewhere. It must lie on the exam's own voxels."""

import hashlib
import re
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
from django.conf import settings
from django.core.files.uploadedfile import UploadedFile

from genunet.errors import InputError
from genunet.imaging.labels import SCHEMES, LabelScheme, Region, Tissue
from genunet.imaging.volume import Grid, Volume, cut
from genunet.sources.label_files import SchemeInDoubt, label_files
from genunet.sources.volume_files import SUFFIXES, image_stem
from genunet.workstation.models import StoredFile, Study
from genunet.workstation.store import masks
from genunet.workstation.viewer.corrections import check_labels
from genunet.workstation.viewer.grids import shown_grid, turned_to

OWN_SCHEME = "genunet"
UPLOAD_SCHEMES = {OWN_SCHEME: masks.STORED_SCHEME, **SCHEMES}
MOST_BYTES = 2**29
_EXAM_CODE = re.compile(r"exam-[0-9a-f]{12}")
# Where tissues cannot be told apart, every scheme reads these alike. 4 may be a cavity.
_ANY_TUMOR = LabelScheme("tumor", dict.fromkeys((1, 2, 3, 5, 255), Tissue.UNDIVIDED))


def read_upload(study: Study, file: UploadedFile, scheme_name: str) -> Volume:
    """`Tissue` values on the shown grid."""
    name = file.name or ""
    codes = set(_EXAM_CODE.findall(name.lower()))
    if codes - {study.code}:
        raise InputError(f"by its name, this file belongs to another exam than {study.code}")
    is_divided = Region.TUMOR_CORE in study.regions
    usual = (masks.STORED_SCHEME if codes else None) if is_divided else _ANY_TUMOR
    found = _read(file, UPLOAD_SCHEMES.get(scheme_name) or usual)
    if not is_divided:
        found = Volume(np.uint8(Tissue.UNDIVIDED) * (found.voxels > 0), found.affine)
    labels = _placed(found, shown_grid(study))
    check_labels(study, labels)
    _check_not_anothers(study, labels)
    return labels


def _read(file: UploadedFile, scheme: LabelScheme | None) -> Volume:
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
        try:
            return label_files([path], scheme)[0].read()
        except SchemeInDoubt as doubt:
            holds = re.split(r"(?<=\])", str(doubt))[0]  # the rest is advice for the command line
            raise InputError(f"{holds}; choose the label scheme that explains them") from None


def _placed(labels: Volume, grid: Grid) -> Volume:
    """A cropped or padded box is put in its place. Nothing is resampled and no header is copied."""
    labels = turned_to(grid, labels)
    corner = np.rint(labels.grid.to_indices(grid.affine[:3, 3])).astype(int).tolist()
    box = tuple(slice(start, start + n) for start, n in zip(corner, grid.shape, strict=True))
    if not labels.grid.crop(box).matches(grid):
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
