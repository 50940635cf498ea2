"""Patients."""

import hashlib
import uuid
from collections.abc import Iterable
from typing import Any, ClassVar

from django.db import models
from django.utils import timezone

from genunet.workstation.patients import names

SEARCHED_NAME_LENGTH, SEARCHED_ID_LENGTH = 300, 100  # folding can lengthen a text
RESPELLED_LENGTH = 100


def key_of_id(hospital_id: str) -> str | None:
    """A digest, since databases differ in which texts they take for equal."""
    if names.identifies_no_one(hospital_id):
        return None
    return hashlib.sha256(names.plain_id(hospital_id).encode()).hexdigest()


class Patients(models.Manager["Patient"]):
    def bulk_create(self, objs: Iterable["Patient"], *args: Any, **kwargs: Any) -> list["Patient"]:
        return super().bulk_create([patient.with_keys() for patient in objs], *args, **kwargs)


class Patient(models.Model):
    id = models.UUIDField(primary_key=True, default=uuid.uuid4)  # what URLs and logs may hold
    name = models.CharField(max_length=200)  # as it is shown: "Family, Given"
    hospital_id = models.CharField(max_length=64)
    birth_date = models.DateField(null=True, blank=True)
    sex = models.CharField(max_length=1, blank=True)  # as in DICOM: M, F or O
    created = models.DateTimeField(default=timezone.now)
    revision = models.PositiveIntegerField(default=0)  # counts edits, so that a stale one is seen
    # Derived from the above:
    id_key = models.CharField(max_length=64, null=True, unique=True)
    search_text = models.CharField(max_length=520, default="")

    objects: ClassVar[Patients] = Patients()

    class Meta:
        # A search reads only this index, which is already in the order of its results.
        indexes = (models.Index(fields=["search_text", "id"], name="patients_by_name"),)

    def save(self, **options: Any) -> None:
        if fields := options.get("update_fields"):
            options["update_fields"] = [*fields, "id_key", "search_text"]
        self.with_keys()
        super().save(**options)

    def with_keys(self) -> "Patient":
        name = " ".join(names.parts(self.name))[:SEARCHED_NAME_LENGTH]
        number = " ".join(names.parts(self.hospital_id))[:SEARCHED_ID_LENGTH]
        born = names.folded(str(self.birth_date or ""))
        respelled = " ".join(p for p in names.parts(names.spelled_out(self.name)) if p not in name)
        self.search_text = f"{name}  {number} {born} {respelled[:RESPELLED_LENGTH]}".rstrip()
        self.id_key = key_of_id(self.hospital_id)
        return self
