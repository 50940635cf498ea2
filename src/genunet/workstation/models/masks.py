"""The versions of an exam's mask."""

from django.db import models
from django.utils import timezone

from genunet.workstation.models.access import User
from genunet.workstation.models.studies import Study


class MaskVersion(models.Model):
    study = models.ForeignKey(Study, models.CASCADE, related_name="versions")
    number = models.PositiveIntegerField()  # 1 is the model's, which has no author
    author = models.ForeignKey(User, models.PROTECT, null=True, related_name="+")
    created = models.DateTimeField(default=timezone.now)
    note = models.CharField(max_length=200, blank=True)
    volumes_ml = models.JSONField()  # these two as in summary.json
    lesions = models.JSONField()
    is_corrected = models.BooleanField(default=False)  # whether it differs from the model's
    share_in_brain = models.FloatField(default=1)  # of its tumor
    confirmed_by = models.ForeignKey(User, models.PROTECT, null=True, related_name="+")
    confirmed_at = models.DateTimeField(null=True)

    class Meta:
        constraints = (models.UniqueConstraint(fields=["study", "number"], name="one_version"),)

    @property
    def file_name(self) -> str:
        return f"mask/{self.number}"

    @property
    def author_name(self) -> str:
        return str(self.author or "The model")
