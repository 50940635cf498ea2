"""The forms for accounts."""

from typing import Any

from django import forms
from django.contrib.auth.forms import SetPasswordForm, UsernameField
from django.contrib.auth.validators import UnicodeUsernameValidator

from genunet.workstation.models import Role, User
from genunet.workstation.patients.forms import VisibleText

PASSWORD_HELP = "At least 10 characters; not a common password, a number or your name."


def password_field(label: str) -> forms.CharField:
    widget = forms.PasswordInput({"autocomplete": "current-password"})
    return forms.CharField(label=label, strip=False, widget=widget)


class NameField(UsernameField):
    def __init__(self, **options: Any) -> None:
        super().__init__(label="User name", max_length=64, **options)

    def to_python(self, value: Any) -> str:
        return User.normalize_username(super().to_python(value))


class Plain(forms.Form):
    def __init__(self, *arguments: Any, **options: Any) -> None:
        super().__init__(*arguments, **options)
        self.label_suffix = ""


class SignIn(Plain):
    username = NameField(widget=forms.TextInput({"autofocus": True}))
    password = password_field("Password")


class Person(Plain):
    username = NameField(validators=[UnicodeUsernameValidator()])
    full_name = VisibleText(
        max_length=128, keep_shaping=True, help_text="As reports are to show it."
    )

    def clean_username(self) -> str:
        if User.objects.filter(username=self.cleaned_data["username"]).exists():
            raise forms.ValidationError("That user name is taken.")
        return self.cleaned_data["username"]


class Standing(Plain):
    role = forms.TypedChoiceField(choices=Role.choices, coerce=int, initial=Role.CLINICIAN)


class NewUser(Standing, Person):
    pass


class Details(Standing):
    full_name = Person.base_fields["full_name"]
    field_order = ("full_name", "role")


class NewPassword(SetPasswordForm, Plain):
    def __init__(self, user: User, data: Any) -> None:
        super().__init__(user, data)
        self.fields["new_password1"].help_text = PASSWORD_HELP
        self.fields["new_password2"].help_text = ""
        self.fields["new_password2"].label = "The same again"


class FirstAdmin(NewPassword, Person):
    def clean(self) -> dict[str, Any] | None:
        for name in Person.base_fields:  # which the password must not resemble
            setattr(self.user, name, self.cleaned_data.get(name, ""))
        return super().clean()


class ChangedPassword(NewPassword):
    old_password = password_field("Current password")
    field_order = ("old_password",)
