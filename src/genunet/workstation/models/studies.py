"""An imported exam, and its files."""

import uuid
from datetime import date
from typing import TYPE_CHECKING

from django.db import models
from django.utils import timezone

from genunet.imaging.exam import Sequence
from genunet.imaging.labels import Region
from genunet.segmentation.support import assessable_regions
from genunet.workstation.intake.wording import NAMES_IN_DOUBT
from genunet.workstation.models.access import User
from genunet.workstation.models.patients import Patient

if TYPE_CHECKING:
    from genunet.workstation.models.masks import MaskVersion


class State(models.TextChoices):
    QUEUED = "queued", "Queued"
    RUNNING = "running", "Segmenting"
    FAILED = "failed", "Failed"
    REVIEW = "review", "To review"
    CONFIRMED = "confirmed", "Outline confirmed"
    SIGNED = "signed", "Signed"


class Study(models.Model):
    id = models.UUIDField(primary_key=True, default=uuid.uuid4)
    patient = models.ForeignKey(Patient, models.CASCADE, related_name="studies")
    date = models.DateField(db_index=True)
    fingerprint = models.CharField(max_length=64, unique=True)  # of its scans
    imported = models.DateTimeField(default=timezone.now)
    imported_by = models.ForeignKey(User, models.PROTECT, null=True, related_name="+")
    sequence_names = models.JSONField()
    is_dicom = models.BooleanField(default=False)
    scanned_as = models.JSONField(default=dict)  # the patient, as its DICOM headers give them
    import_warnings = models.JSONField(default=list)
    state = models.CharField(max_length=16, choices=State, default=State.QUEUED, db_index=True)
    # Of the model's own outline:
    confidence = models.FloatField(null=True)
    warnings = models.JSONField(default=list)
    provenance = models.JSONField(default=dict)
    # Its segmentation, as a job:
    trust_names = models.BooleanField(default=False)
    stage = models.CharField(max_length=64, blank=True)
    progress = models.PositiveSmallIntegerField(default=0)  # in percent
    worker = models.CharField(max_length=64, blank=True)
    claim = models.UUIDField(null=True)  # a new one for each attempt
    lease_until = models.DateTimeField(null=True)
    attempts = models.PositiveSmallIntegerField(default=0)
    crashes = models.PositiveSmallIntegerField(default=0)
    error = models.TextField(blank=True)

    @property
    def code(self) -> str:
        """Names it in downloads, and tells nothing of the patient."""
        return f"exam-{self.id.hex[:12]}"

    @property
    def sequences(self) -> tuple[Sequence, ...]:
        return tuple(map(Sequence, self.sequence_names))

    @property
    def regions(self) -> tuple[Region, ...]:
        return assessable_regions(self.sequences)

    @property
    def is_signed(self) -> bool:
        """It stays so while an addendum is reviewed."""
        return any(report.signed_at for report in self.reports.all())

    @property
    def scanned_patient(self) -> Patient | None:
        """Not saved."""
        if not (given := self.scanned_as):
            return None
        born = date.fromisoformat(given["birth_date"]) if given["birth_date"] else None
        return Patient(name=given["name"], hospital_id=given["hospital_id"], birth_date=born)

    @property
    def contradictions(self) -> list[str]:
        """Of the patient's details as they are today, by the scanner's."""
        from genunet.workstation.patients.matching import contradictions  # it needs the models

        scanned = self.scanned_patient
        return contradictions(self.patient, scanned) if scanned else []

    @property
    def job(self) -> dict[str, str | int]:
        state = {"state": self.state, "state_name": self.get_state_display()}
        if self.state == State.RUNNING:
            return {"stage": self.stage, "percent": self.progress, **state}
        return {"stage": "Waiting for its turn", "percent": 0, **state}

    @property
    def names_in_doubt(self) -> bool:
        return NAMES_IN_DOUBT in self.error

    def newest_version(self) -> "MaskVersion | None":
        return self.versions.order_by("-number").first()

    def lock(self) -> None:
        """Make others who change this exam wait for the end of the transaction."""
        Study.objects.select_for_update().only("id").get(id=self.id)

    def move_to(self, state: State) -> None:
        self.state = state
        self.save(update_fields=["state"])


class Mark(models.Model):
    """A digest of one of an exam's scans or DICOM studies, by which a second copy is known."""

    study = models.ForeignKey(Study, models.CASCADE, related_name="marks")
    digest = models.CharField(max_length=64, unique=True)


class StoredFile(models.Model):
    """An exam's, or once its report is retracted, that retraction's."""

    study = models.ForeignKey(Study, models.CASCADE, null=True, related_name="files")
    retraction = models.ForeignKey("Retraction", models.CASCADE, null=True, related_name="files")
    name = models.CharField(max_length=100)
    size = models.BigIntegerField()
    sha256 = models.CharField(max_length=64)

    class Meta:
        constraints = (models.UniqueConstraint(fields=["study", "name"], name="one_file_by_name"),)


class Chunk(models.Model):
    file = models.ForeignKey(StoredFile, models.CASCADE, related_name="chunks")
    start = models.BigIntegerField()
    content = models.BinaryField()

    class Meta:
        constraints = (models.UniqueConstraint(fields=["file", "start"], name="one_chunk_there"),)
