"""Admins' pages for accounts."""

from django.contrib import messages
from django.db import IntegrityError, transaction
from django.http import HttpResponse
from django.shortcuts import get_object_or_404, redirect, render
from django.views.decorators.http import require_POST

from genunet.errors import InputError
from genunet.workstation.access import audit, forms, links
from genunet.workstation.access.roles import Request, needs
from genunet.workstation.models import Role, User
from genunet.workstation.responses import Conflict
from genunet.workstation.site import current_site


@needs(Role.ADMIN)
def users(request: Request) -> HttpResponse:
    form = forms.NewUser(request.POST or None)
    if not form.is_valid():
        context = {"form": form, "people": User.objects.order_by("-is_active", "username")}
        return render(request, "workstation/access/users.html", context)
    person = User(**form.cleaned_data)
    person.set_unusable_password()
    try:
        with transaction.atomic():
            person.save()
            _record(request, "added a user", person)
            path = links.issue(person)
    except IntegrityError:
        raise Conflict("that user name has just been taken") from None
    return _show_link(request, person, path)


@needs(Role.ADMIN)
def user(request: Request, user_id: int) -> HttpResponse:
    person = get_object_or_404(User, id=user_id)
    shown = {"full_name": person.full_name, "role": person.role}
    form = forms.Details(request.POST or None, initial=shown)
    if not form.is_valid():
        return render(request, "workstation/access/user.html", {"form": form, "person": person})
    person.full_name, person.role = form.cleaned_data["full_name"], form.cleaned_data["role"]
    with transaction.atomic():
        _save_keeping_an_admin(person, "full_name", "role")
        _record(request, "changed a user", person)
    messages.success(request, f"Saved {person}.")
    return redirect("worklist" if person == request.user and not person.is_admin else "users")


@require_POST
@needs(Role.ADMIN)
@transaction.atomic
def deactivate(request: Request, user_id: int) -> HttpResponse:
    person = get_object_or_404(User, id=user_id)
    person.is_active = False
    person.set_unusable_password()  # which ends their sessions for good
    _save_keeping_an_admin(person, "is_active", "password")
    person.links.all().delete()
    _record(request, "deactivated a user", person)
    return redirect("users")


@require_POST
@needs(Role.ADMIN)
@transaction.atomic
def new_link(request: Request, user_id: int) -> HttpResponse:
    person = get_object_or_404(User, id=user_id)
    _record(request, "made a password link" if person.is_active else "reactivated a user", person)
    person.is_active = True
    person.save(update_fields=["is_active"])
    return _show_link(request, person, links.issue(person))


def _save_keeping_an_admin(person: User, *fields: str) -> None:
    # Locked, so that two admins cannot remove each other at the same moment.
    list(User.objects.select_for_update().order_by("id"))
    person.save(update_fields=fields)
    if not any(admin.has_usable_password() for admin in links.admins()):
        raise InputError("that would leave no admin who can sign in")


def _record(request: Request, action: str, person: User) -> None:
    audit.record(
        request.user, action, detail=f"{person.username}, {Role(person.role).label.lower()}"
    )


def _show_link(request: Request, person: User, path: str) -> HttpResponse:
    """In this answer alone, as a message would put the token in the database."""
    context = {"person": person, "link": current_site().address + path}
    return render(request, "workstation/access/link.html", context)
