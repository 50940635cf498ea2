"""What is typed of a patient or an exam."""

import datetime
from typing import Any

from django import forms
from django.core.exceptions import ValidationError

from genunet.errors import InputError
from genunet.sources.dates import parse_date
from genunet.workstation.models import Patient
from genunet.workstation.patients import characters, names

SEXES = {"": "Unknown", "F": "Female", "M": "Male", "O": "Other"}
NAME_LENGTH = 200
UNREMEMBERED = {"autocomplete": "off", "dir": "auto"}  # a browser keeps what is typed otherwise


class VisibleText(forms.CharField):
    def __init__(self, keep_shaping: bool = False, **options: Any) -> None:
        super().__init__(**options)
        self.keep_shaping = keep_shaping

    def to_python(self, value: Any) -> str:
        return characters.visible(super().to_python(value) or "", self.keep_shaping)


class TypedDate(forms.Field):
    widget = forms.TextInput({"placeholder": "YYYY-MM-DD", "autocomplete": "off"})

    def to_python(self, value: str | None) -> datetime.date | None:
        if not (value := characters.visible(value or "")):
            return None
        try:
            day = parse_date(value)
        except InputError as error:
            raise ValidationError(f"{error}.") from None
        if day > datetime.date.today() + datetime.timedelta(days=1):  # it is tomorrow somewhere
            raise ValidationError("That day has not come yet.")
        return day


class Details(forms.Form):
    use_required_attribute = False  # on the import page the fields may be hidden

    name = forms.CharField(
        max_length=NAME_LENGTH,
        widget=forms.TextInput(UNREMEMBERED | {"placeholder": "Family, Given"}),
    )
    hospital_id = VisibleText(
        label="ID", max_length=64, required=False, widget=forms.TextInput(UNREMEMBERED)
    )
    birth_date = TypedDate(required=False)
    sex = forms.ChoiceField(choices=SEXES, required=False)

    def clean_name(self) -> str:
        if not (name := names.shown_name(self.cleaned_data["name"])[:NAME_LENGTH].strip()):
            raise ValidationError("Give a name.")
        return name

    def patient(self) -> Patient:
        """Not saved."""
        return Patient(**self.cleaned_data)


class ExamDay(forms.Form):
    date = TypedDate(label="Exam date")

    def day_for(self, patient: Patient | None) -> datetime.date | None:
        """None, with the form's errors set, unless the patient can have been examined then."""
        if not self.is_valid():
            return None
        day = self.cleaned_data["date"]
        if patient and patient.birth_date and day < patient.birth_date:
            self.add_error("date", f"That is before the patient's birth on {patient.birth_date}.")
            return None
        return day


def details_of(patient: Patient) -> dict[str, object]:
    return {field: getattr(patient, field) for field in Details.base_fields}


def picked_patient(key: str) -> Patient | None:
    try:
        return Patient.objects.filter(id=key).first()
    except ValidationError:
        return None
