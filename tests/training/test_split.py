from types import SimpleNamespace

import pytest
from phantoms import write_case

from genunet.training.split import split_by_patient


def case(name, patient=None, scan=None):
    return SimpleNamespace(name=name, patient=patient or name, facts={"image_hash": scan or name})


def held_out(cases, *arguments):
    training, held = split_by_patient(cases, *arguments)
    assert sorted(c.name for c in training + held) == sorted(c.name for c in cases)
    return {c.name for c in held}


def test_visits_and_copies_of_a_scan_stay_together(tmp_path, cached):
    groups = [
        {"BraTS2021_00001": 0, "renamed": 0},
        {"sub-01/ses-1": 1, "sub-01/ses-2": 2},
        {"p7_visit1": 3, "p7_visit2": 4},
    ]
    for group in groups:
        for place, seed in group.items():
            write_case(tmp_path / "data" / place, seed, 4.0)
    cases = cached(tmp_path / "data", tmp_path / "cache")
    choices = {frozenset(held_out(cases, 0.34, seed)) for seed in range(30)}
    assert len(choices) == 3
    assert all(len(choice) == 2 for choice in choices)
    assert {frozenset(groups[0]), frozenset(groups[2])} < choices


@pytest.mark.parametrize(
    ("patients", "share", "count"), [(20, 0.15, 3), (20, 0, 0), (2, 0.01, 1), (1, 0.5, 0)]
)
def test_the_share_is_held_out_but_never_every_patient(patients, share, count):
    assert len(held_out([case(f"p{i}") for i in range(patients)], share, 0)) == count


def test_the_split_follows_the_seed_and_not_the_order():
    cases = [case(f"p{i}") for i in range(20)]
    assert held_out(cases, 0.3, 1) == held_out(cases[::-1], 0.3, 1) != held_out(cases, 0.3, 2)


def test_patients_that_the_starting_weights_saw_are_not_held_out():
    cases = [case("BraTS-GLI-00001-001", "brats-gli-00001"), case("site_p2", "p2"), case("new")]
    for seed in range(10):
        assert held_out(cases, 0.5, seed, ["BraTS-GLI-00001-000", "site_p2"]) == {"new"}
