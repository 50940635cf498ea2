"""Signing in and out, and setting one's own password."""

from django.contrib import messages
from django.contrib.auth import authenticate, logout, update_session_auth_hash
from django.contrib.auth.decorators import login_not_required
from django.db import transaction
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect, render
from django.utils.http import url_has_allowed_host_and_scheme
from django.views.decorators.http import require_POST

from genunet.workstation.access import audit, forms, links, sessions, throttle
from genunet.workstation.access.roles import Request
from genunet.workstation.models import Role, User
from genunet.workstation.responses import refusal

SPENT = "this link has been used or has expired; ask an admin for a new one, or sign in"


@login_not_required
def sign_in(request: HttpRequest) -> HttpResponse:
    form, status = forms.SignIn(request.POST or None), 200
    if form.is_valid():
        try:
            if user := _identify(request, **form.cleaned_data):
                return _enter(request, user)
            form.add_error(None, "The user name or password is wrong.")
        except throttle.Throttled as error:
            form.add_error(None, f"{str(error).capitalize()}.")
            status = 429
    context = {"form": form, "unclaimed": not links.admins().exists()}
    return render(request, "workstation/access/sign_in.html", context, status=status)


@require_POST
def sign_out(request: Request) -> HttpResponse:
    audit.record(request.user, "signed out")
    logout(request)
    return redirect("sign-in")


@login_not_required
def welcome(request: HttpRequest) -> HttpResponse:
    """Its script posts the link's token."""
    return render(request, "workstation/access/opening.html")


@login_not_required
def choose_password(request: HttpRequest) -> HttpResponse:
    """Only the form spends the link, so a mail program's preview of it does no harm."""
    if not (link := links.find(token := request.POST.get("token", ""))):
        return refusal(request, SPENT, 410)
    user = link.user or User(role=Role.ADMIN)
    typed = request.POST if "new_password1" in request.POST else None
    form = (forms.NewPassword if link.user else forms.FirstAdmin)(user, typed)
    if not form.is_valid():
        context = {"form": form, "invited": link.user, "token": token}
        return render(request, "workstation/access/welcome.html", context)
    form.save(commit=False)
    with transaction.atomic():
        if not links.spend(link):
            return refusal(request, SPENT, 410)
        user.save(update_fields=["password"] if link.user else None)
        audit.record(user, "set a password by link" if link.user else "became the first admin")
    return _enter(request, user)


def account(request: Request) -> HttpResponse:
    user = request.user
    form = forms.ChangedPassword(user, request.POST or None)
    if form.is_valid():
        limits = {f"session {user.username}": throttle.PER_ACCOUNT}
        if throttle.attempt(limits, lambda: user.check_password(request.POST["old_password"])):
            form.save(commit=False)
            with transaction.atomic():
                user.save(update_fields=["password"])
                user.links.all().delete()
                audit.record(user, "changed their password")
            update_session_auth_hash(request, user)
            messages.success(request, "Your password is changed, and other browsers signed out.")
            return redirect("account")
        form.add_error("old_password", "That is not your current password.")
    return render(request, "workstation/access/account.html", {"form": form})


def _identify(request: HttpRequest, username: str, password: str) -> User | None:
    limits = throttle.sign_in_limits(request, username)
    right = throttle.attempt(
        limits, lambda: bool(authenticate(request, username=username, password=password))
    )
    user = User.objects.filter(username=username).first()
    if not right:  # an unknown name is not recorded: it may be a password in the wrong box
        audit.record(user, "was refused sign-in", detail=f"from {request.META['REMOTE_ADDR']}")
    return user if right else None


def _enter(request: HttpRequest, user: User) -> HttpResponse:
    sessions.begin(request, user)
    audit.record(user, "signed in", detail=f"from {request.META['REMOTE_ADDR']}")
    wanted = request.GET.get("next", "")
    is_ours = wanted.startswith("/") and url_has_allowed_host_and_scheme(wanted, None)
    response = redirect(wanted if is_ours else "worklist")
    throttle.remember_browser(response, user)
    return response
