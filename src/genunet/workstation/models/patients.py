"""Patients."""

import uuid

from django.db import models
from django.utils import timezone


class Patient(models.Model):
    id = models.UUIDField(primary_key=True, default=uuid.uuid4)  # what URLs and logs may hold
    name = models.CharField(max_length=200)  # as it is shown: "Family, Given"
    hospital_id = models.CharField(max_length=64)
    birth_date = models.DateField(null=True, blank=True)
    sex = models.CharField(max_length=1, blank=True)  # as in DICOM: M, F or O
    created = models.DateTimeField(default=timezone.now)
