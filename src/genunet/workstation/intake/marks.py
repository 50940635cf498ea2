"""Knowing an exam that is already stored, however it was packed, named or converted."""

import hashlib
from collections.abc import Iterable

import numpy as np

from genunet.imaging.volume import Volume
from genunet.sources.identity import Identity
from genunet.workstation.models import Study


def of_scan(volume: Volume) -> str:
    """Of its values alone, since converters change the type and axis order, and round the grid."""
    voxels = np.asfortranarray(volume.canonical().voxels, np.float32)
    digest = hashlib.sha256(ascii(voxels.shape).encode())
    digest.update(voxels.T.data)
    return digest.hexdigest()


def of_study(who: Identity) -> str:
    """Some anonymizers give every study one UID, so it does not stand alone."""
    return joined([f"uid {who.study_uid}", f"day {who.study_date}", f"id {who.patient_id}"])


def joined(marks: Iterable[str]) -> str:
    return hashlib.sha256(ascii(sorted(marks)).encode()).hexdigest()


def stored_with(marks: Iterable[str]) -> Study | None:
    return Study.objects.filter(marks__digest__in=list(marks)).select_related("patient").first()
