"""Whether an exam's patient is one who is known. Anything short of agreement is put to the user."""

from django.db.models import Q

from genunet.workstation.models import Patient, key_of_id
from genunet.workstation.patients import names, search

MOST_NAMESAKES, MOST_LOOKED_AT = 5, 500
NO_ID, NO_NAME = "no ID to go by", "no name to go by"


def holder_of(hospital_id: str) -> Patient | None:
    return Patient.objects.filter(id_key=key_of_id(hospital_id) or "").first()


def namesakes(given: Patient) -> list[Patient]:
    if names.names_no_one(given.name):
        return []
    alike = Patient.objects.filter(search.containing(given.name.partition("=")[0]))
    if given.birth_date:
        alike = alike.filter(Q(birth_date=given.birth_date) | Q(birth_date=None))
    same = [known for known in alike[:MOST_LOOKED_AT] if _sound_alike(known.name, given.name)]
    return same[:MOST_NAMESAKES]


def resembling(given: Patient) -> list[Patient]:
    holder = holder_of(given.hospital_id)
    return list(dict.fromkeys([*([holder] if holder else []), *namesakes(given)]))


def doubts(known: Patient, given: Patient) -> list[str]:
    """What stands against their being one person."""
    found = []
    if not (key := key_of_id(given.hospital_id)):
        found.append(NO_ID)
    elif key != known.id_key:
        found.append("another ID")
    if names.names_no_one(given.name):
        found.append(NO_NAME)
    elif not names.same_name(known.name, given.name):
        found.append("another name")
    if known.birth_date and given.birth_date and known.birth_date != given.birth_date:
        found.append("another birth date")
    if {known.sex, given.sex} == {"F", "M"}:
        found.append("another sex")
    return found


def contradictions(known: Patient, given: Patient) -> list[str]:
    """The doubts that do not come from anonymizing."""
    return [doubt for doubt in doubts(known, given) if doubt not in (NO_ID, NO_NAME)]


def _sound_alike(*both: str) -> bool:
    """Müller may be Mueller, which is reason to ask but not to merge."""
    return names.same_name(*both) or names.same_name(*map(names.spelled_out, both))
