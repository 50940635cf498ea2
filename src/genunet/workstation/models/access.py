"""Accounts, the ways into them, and the audit trail."""

import uuid
from typing import Any, ClassVar, Self

from django.contrib.auth.base_user import AbstractBaseUser, BaseUserManager
from django.db import models
from django.utils import timezone


class Role(models.IntegerChoices):
    """Each may do all that those before it may."""

    VIEWER = 1
    CLINICIAN = 2
    ADMIN = 3


class User(AbstractBaseUser):
    """Never deleted, since versions and reports name their authors."""

    key = models.UUIDField(default=uuid.uuid4)  # unlike the id, no other database has it
    username = models.CharField(max_length=64, unique=True)
    full_name = models.CharField(max_length=128)
    role = models.PositiveSmallIntegerField(choices=Role, default=Role.VIEWER)
    is_active = models.BooleanField(default=True)

    USERNAME_FIELD = "username"
    objects: ClassVar[BaseUserManager[Self]] = BaseUserManager()

    @classmethod
    def normalize_username(cls, username: Any) -> Any:
        return super().normalize_username(username).casefold()

    def __str__(self) -> str:
        return self.full_name or self.username

    @property
    def is_clinician(self) -> bool:
        return self.role >= Role.CLINICIAN

    @property
    def is_admin(self) -> bool:
        return self.role >= Role.ADMIN


class OneTimeLink(models.Model):
    """Lets its holder set a user's password or, with no user, become the first admin."""

    digest = models.CharField(max_length=64, primary_key=True)  # of the token, which is not kept
    user = models.ForeignKey(User, models.CASCADE, null=True, related_name="links")
    expires = models.DateTimeField()


class WrongPassword(models.Model):
    """Counts against an account, an address or a browser for a few minutes."""

    source = models.CharField(max_length=64, db_index=True)  # a digest
    time = models.DateTimeField(default=timezone.now, db_index=True)


class AuditEvent(models.Model):
    """It outlives a deleted patient, so it holds keys and no details of theirs."""

    time = models.DateTimeField(default=timezone.now, db_index=True)
    user = models.ForeignKey(User, models.PROTECT, null=True, related_name="+")
    action = models.CharField(max_length=64)
    detail = models.CharField(max_length=200, blank=True)
    patient_key = models.UUIDField(null=True, db_index=True)
    study_key = models.UUIDField(null=True)

    class Meta:
        indexes = (models.Index(fields=["user", "action", "time"], name="recent_events"),)
