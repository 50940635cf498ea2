"""A patient's stored exams as the library's visits, compared as their clinician has chosen."""

from dataclasses import dataclass, replace

from genunet.measurement.change.comparison import Comparison, compare_visits
from genunet.measurement.change.survey import Disease
from genunet.measurement.change.visits import Visit
from genunet.workstation.followup.kept import Registrar, survey_of
from genunet.workstation.models import FollowUpChoice, MaskVersion, Patient, Study


@dataclass(frozen=True, eq=False)
class History:
    choice: FollowUpChoice
    exams: list[Study]  # by date, with those that are left out
    versions: dict[str, MaskVersion]  # by a visit's key

    @property
    def left_out(self) -> list[Study]:
        return [study for study in self.exams if str(study.id) in self.choice.left_out]

    @property
    def counted(self) -> list[Study]:
        return [study for study in self.exams if str(study.id) not in self.choice.left_out]

    def until(self, study: Study) -> "History":
        return replace(self, exams=[exam for exam in self.exams if exam.date <= study.date])

    def compare(self, baseline: Study | None) -> Comparison:
        """At least one exam must count."""
        visits = {study: self.visit(study) for study in self.counted}
        disease = Disease(self.choice.disease) if self.choice.disease else None
        chosen = visits.get(baseline) if baseline else None
        return compare_visits(visits.values(), Registrar(self.exams), chosen, disease)

    def visit(self, study: Study) -> Visit:
        key = str(study.id)
        if not (version := self.versions.get(key)):
            return Visit(key, study.date, study.sequences, None)
        confirmed = version.confirmed_at is not None
        return Visit(key, study.date, study.sequences, survey_of(version), confirmed)


def choice_of(patient: Patient) -> FollowUpChoice:
    stored = FollowUpChoice.objects.filter(patient=patient).select_related("baseline").first()
    return stored or FollowUpChoice(patient=patient)


def history_of(patient: Patient) -> History:
    """With each exam's newest mask."""
    exams = list(patient.studies.order_by("date", "imported", "id"))
    versions = MaskVersion.objects.filter(study__in=exams).select_related("study")
    newest = {
        str(v.study_id): v for v in versions.defer("lesions", "volumes_ml").order_by("number")
    }
    return History(choice_of(patient), exams, newest)
