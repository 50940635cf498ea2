"""The versions of an exam's mask. A save adds one; none is ever changed."""

from dataclasses import asdict, dataclass
from typing import Any

import numpy as np
from django.db import transaction
from django.utils import timezone

from genunet.imaging.labels import BRATS_2023, LabelScheme
from genunet.imaging.resampling import resample
from genunet.imaging.volume import Volume, bounding_box
from genunet.measurement.lesions import find_lesions, total_volumes_ml
from genunet.workstation.access import audit
from genunet.workstation.models import MaskVersion, State, Study, User
from genunet.workstation.responses import Conflict
from genunet.workstation.store import files
from genunet.workstation.store.studies import read_brain
from genunet.workstation.templatetags.formats import moment

# As in the files that `segment` writes by default.
STORED_SCHEME = LabelScheme(
    BRATS_2023.name, {value: t for t, value in BRATS_2023.written_values.items() if value}
)


def read_labels(version: MaskVersion) -> Volume:
    """`Tissue` values, on the grid of the exam's reference scan."""
    stored = files.get_volume(version.study, version.file_name)
    return Volume(STORED_SCHEME.decode(stored.voxels), stored.affine)


def labels_bytes(labels: Volume) -> bytes:
    """A NIfTI file of `Tissue` values, in the stored scheme."""
    return files.volume_bytes(Volume(STORED_SCHEME.encode(labels.voxels), labels.affine))


@dataclass(frozen=True)
class Measured:
    """A mask as a file, with its numbers. That is slow, so it is done before any transaction."""

    content: bytes
    fields: dict[str, Any]

    @transaction.atomic
    def store(
        self, study: Study, author: User | None, based_on: int, note: str = ""
    ) -> MaskVersion:
        study.lock()
        check_newest(study, based_on)
        number = based_on + 1
        version = study.versions.create(number=number, author=author, note=note, **self.fields)
        files.put(study, version.file_name, self.content)
        study.move_to(State.REVIEW)
        if author:
            audit.record(author, "saved mask", study, f"version {number}")
        return version


def measure(study: Study, labels: Volume, brain: Volume) -> Measured:
    fields = {
        "volumes_ml": total_volumes_ml(labels, study.regions),
        "lesions": [asdict(lesion) for lesion in find_lesions(labels, brain, study.regions)],
        "share_in_brain": _share_within(brain, labels),
        "is_corrected": _differs_from_models(study, labels),
    }
    return Measured(labels_bytes(labels), fields)


def add_version(
    study: Study, labels: Volume, author: User | None, based_on: int, note: str = ""
) -> MaskVersion:
    """`based_on` is the newest version that the author has seen; 0 for the model's own."""
    return measure(study, labels, read_brain(study)).store(study, author, based_on, note)


def _differs_from_models(study: Study, labels: Volume) -> bool:
    first = study.versions.filter(number=1).first()
    return first is not None and not np.array_equal(read_labels(first).voxels, labels.voxels)


def _share_within(brain: Volume, labels: Volume) -> float:
    if (box := bounding_box(labels.voxels > 0)) is None:
        return 1
    tumor = labels.crop(box)
    return float(resample(brain, tumor.grid).voxels[tumor.voxels > 0].mean())


@transaction.atomic
def confirm(version: MaskVersion, user: User) -> None:
    """Record that a clinician has checked this version, which must be the newest."""
    version.study.lock()
    check_newest(version.study, version.number)
    version.refresh_from_db(fields=["confirmed_by", "confirmed_at"])
    if not version.confirmed_at:
        version.confirmed_by, version.confirmed_at = user, timezone.now()
        version.save(update_fields=["confirmed_by", "confirmed_at"])
        version.study.move_to(State.CONFIRMED)
        audit.record(user, "confirmed outline", version.study, f"version {version.number}")


def check_newest(study: Study, number: int) -> None:
    newest = study.newest_version()
    if newest and newest.number != number:
        raise Conflict(
            f"{newest.author_name} saved version {newest.number} of this mask "
            f"at {moment(newest.created)}"
        )
