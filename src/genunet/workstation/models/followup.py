"""What a clinician has chosen for a patient's follow-up."""

from django.db import models

from genunet.workstation.models.patients import Patient
from genunet.workstation.models.studies import Study


class FollowUpChoice(models.Model):
    patient = models.OneToOneField(Patient, models.CASCADE, related_name="+")
    baseline = models.ForeignKey(Study, models.SET_NULL, null=True, related_name="+")
    disease = models.CharField(max_length=16, blank=True)  # blank: as the baseline looks
    left_out = models.JSONField(default=list)  # the ids of exams, as text
    revision = models.PositiveIntegerField(default=0)
