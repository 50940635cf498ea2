"""Reports and their addenda."""

import uuid

from django.db import models
from django.utils import timezone

from genunet.workstation.models.access import User
from genunet.workstation.models.masks import MaskVersion
from genunet.workstation.models.patients import Patient
from genunet.workstation.models.studies import Study

REPORT_FILES = "report/"


class Report(models.Model):
    """A draft until `signed_at` is set, and never changed afterwards."""

    study = models.ForeignKey(Study, models.CASCADE, related_name="reports")
    number = models.PositiveIntegerField()  # 0 is the original; addenda count from 1
    # Of the draft. A section that is not among the edits follows the measurements.
    edits = models.JSONField(default=dict)
    left_out = models.JSONField(default=list)  # key images, by name
    edited_by = models.ForeignKey(User, models.PROTECT, null=True, related_name="+")
    edited_at = models.DateTimeField(default=timezone.now)
    # What signing freezes, besides the PDF and the key images among the exam's files.
    signed_by = models.ForeignKey(User, models.PROTECT, null=True, related_name="+")
    signed_at = models.DateTimeField(null=True)
    version = models.ForeignKey(MaskVersion, models.CASCADE, null=True, related_name="reports")
    content = models.JSONField(default=dict)

    class Meta:
        constraints = (models.UniqueConstraint(fields=["study", "number"], name="one_report"),)

    @property
    def title(self) -> str:
        return f"Addendum {self.number}" if self.number else "Report"

    def file_name(self, name: str) -> str:
        return report_file(self.number, name)


class Retraction(models.Model):
    """A report and its addenda, withdrawn. It stays with its patient wherever the exam goes."""

    id = models.UUIDField(primary_key=True, default=uuid.uuid4)
    patient = models.ForeignKey(Patient, models.CASCADE, related_name="retractions")
    study_key = models.UUIDField()
    contents = models.JSONField()  # as they were signed, the original first
    author = models.ForeignKey(User, models.PROTECT, related_name="+")
    time = models.DateTimeField(default=timezone.now)
    notice = models.TextField()  # who, when and why, in words that are frozen as a signature is

    class Meta:
        ordering = ("-time",)

    @property
    def exam(self) -> dict[str, str]:
        """Its date and code."""
        return self.contents[0]["exam"]


def report_file(number: int, name: str) -> str:
    return f"{REPORT_FILES}{number}/{name}"
