"""Reports and their addenda."""

from django.db import models
from django.utils import timezone

from genunet.workstation.models.access import User
from genunet.workstation.models.masks import MaskVersion
from genunet.workstation.models.studies import Study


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
        return f"report/{self.number}/{name}"
