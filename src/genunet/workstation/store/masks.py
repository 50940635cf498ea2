"""The versions of an exam's mask. A save adds one; none is ever changed."""

from dataclasses import asdict

from django.db import transaction
from django.utils import timezone

from genunet.imaging.labels import BRATS_2023, LabelScheme
from genunet.imaging.volume import Volume
from genunet.measurement.lesions import find_lesions, total_volumes_ml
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


def add_version(
    study: Study, labels: Volume, author: User | None, based_on: int, note: str = ""
) -> MaskVersion:
    """`based_on` is the newest version that the author has seen; 0 for the model's own."""
    content = files.volume_bytes(Volume(STORED_SCHEME.encode(labels.voxels), labels.affine))
    volumes_ml = total_volumes_ml(labels, study.regions)
    lesions = [asdict(lesion) for lesion in find_lesions(labels, read_brain(study), study.regions)]
    with transaction.atomic():
        study.lock()
        check_newest(study, based_on)
        version = study.versions.create(
            number=based_on + 1, author=author, note=note, volumes_ml=volumes_ml, lesions=lesions
        )
        files.put(study, version.file_name, content)
        study.move_to(State.REVIEW)
    return version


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


def check_newest(study: Study, number: int) -> None:
    newest = study.newest_version()
    if newest and newest.number != number:
        raise Conflict(
            f"{newest.author_name} saved version {newest.number} of this mask "
            f"at {moment(newest.created)}"
        )
