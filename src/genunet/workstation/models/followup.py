"""What a clinician has chosen for a patient's follow-up, and which signed ones are outdated."""

from uuid import UUID

from django.db import models, transaction
from django.db.models.signals import post_save, pre_delete
from django.dispatch import receiver
from django.utils import timezone

from genunet.workstation.models.patients import Patient
from genunet.workstation.models.studies import Study


class FollowUpChoice(models.Model):
    patient = models.OneToOneField(Patient, models.CASCADE, related_name="+")
    baseline = models.ForeignKey(Study, models.SET_NULL, null=True, related_name="+")
    disease = models.CharField(max_length=16, blank=True)  # blank: as the baseline looks
    left_out = models.JSONField(default=list)  # the ids of exams, as text
    revision = models.PositiveIntegerField(default=0)


class Outdated(models.Model):
    """An exam whose signed comparison is out of date, so that the worklist need not search."""

    # Without a constraint, adding one waits for no one who holds the exam's lock.
    study = models.OneToOneField(Study, models.CASCADE, db_constraint=False)
    since = models.DateTimeField(default=timezone.now)


def recheck_after_commit(patient_id: UUID) -> None:
    """Only then are changes seen that were made at the same moment."""
    from genunet.workstation.followup.outdated import recheck  # it needs the models

    transaction.on_commit(lambda: recheck(patient_id), robust=True)


@receiver([post_save, pre_delete], sender=FollowUpChoice)
@receiver([post_save, pre_delete], sender=Study)
def _changed(sender: type[Study | FollowUpChoice], instance: models.Model, **_: object) -> None:
    """Adding or confirming a mask, signing and retracting all save the exam's state."""
    # Read anew, since a job's exam may have been moved to another patient meanwhile.
    for patient_id in sender.objects.filter(pk=instance.pk).values_list("patient", flat=True):
        recheck_after_commit(patient_id)
