"""One-time links, by which every password is first set."""

import secrets
from datetime import timedelta

from django.db import transaction
from django.db.models import QuerySet
from django.urls import reverse
from django.utils import timezone

from genunet.errors import UsageError
from genunet.workstation.access import audit
from genunet.workstation.access.digests import digest_of
from genunet.workstation.models import OneTimeLink, Role, User

LIFETIME = timedelta(hours=24)


@transaction.atomic
def issue(user: User | None) -> str:
    """The path of a new link. A user's earlier one ends.

    The token is its fragment, which browsers put in no request line or Referer for a proxy to log.
    """
    if user:
        user.links.all().delete()
    token = secrets.token_urlsafe(32)
    OneTimeLink.objects.create(
        digest=digest_of(token), user=user, expires=timezone.now() + LIFETIME
    )
    return f"{reverse('welcome')}#{token}"


def find(token: str) -> OneTimeLink | None:
    link = OneTimeLink.objects.filter(digest=digest_of(token), expires__gt=timezone.now()).first()
    if link and (link.user.is_active if link.user else not admins().exists()):
        return link
    return None


@transaction.atomic
def spend(link: OneTimeLink) -> bool:
    """End it, with any other for the same account. False if someone else just did."""
    same_account = OneTimeLink.objects.filter(user=link.user)
    held = [other.digest for other in same_account.select_for_update().order_by("digest")]
    if link.digest in held:
        same_account.delete()
    return link.digest in held


def admins() -> QuerySet[User]:
    return User.objects.filter(role=Role.ADMIN, is_active=True).order_by("username")


@transaction.atomic
def issue_to_owner(username: str | None) -> tuple[User | None, str]:
    """For whoever can read the folder or the database's password, and so could read it all."""
    if username:
        users = User.objects.filter(username=User.normalize_username(username), is_active=True)
    else:
        users = admins()
    if len(users) > 1 or (username and not users):
        names = ", ".join(admins().values_list("username", flat=True)) or "none yet"
        raise UsageError(f"name an active user; the admins are: {names}")
    if user := users.first():
        audit.record(None, "made a password link", detail=f"{user.username}, by command line")
    return user, issue(user)
