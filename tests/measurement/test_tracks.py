"""Drawn shapes of known size, measured on their own grids and matched across visits."""

from datetime import date

import numpy as np
import pytest
from exams import AXIS_ORDERS, reordered

from genunet.imaging.exam import Sequence
from genunet.imaging.labels import Region, Tissue
from genunet.imaging.volume import Grid, Volume
from genunet.measurement.change.comparison import compare_visits
from genunet.measurement.change.rano import PRODUCTS
from genunet.measurement.change.survey import Disease, survey_outline
from genunet.measurement.change.visits import IN_PLACE, Registration, Visit
from genunet.measurement.lesions import find_lesions
from genunet.preprocessing.registration.poses import rigid


def ball(x, radius, tissue=Tissue.ENHANCING):
    return x, radius, tissue


def drawn(*balls, spacing=(1, 1, 1)):
    shape = np.ceil(np.divide((100, 50, 50), spacing)).astype(int)
    affine = np.diag([*spacing, 1.0])
    affine[:3, 3] = -(shape // 2) * spacing
    x, y, z = np.ix_(*((np.arange(n) - n // 2) * s for n, s in zip(shape, spacing, strict=True)))
    voxels = np.zeros(shape, np.uint8)
    for center, radius, tissue in balls:
        voxels[(x - center) ** 2 + y**2 + z**2 < radius**2] = tissue
    return Volume(voxels, affine)


def survey(labels, flair_mm=1):
    scan, no_brain = (Volume(np.full(labels.voxels.shape, v), labels.affine) for v in (True, False))
    scanned = {
        Sequence.T1CE: labels.grid,
        Sequence.FLAIR: Grid((9, 9, 9), np.diag([1, 1, flair_mm, 1])),
    }
    return survey_outline(labels, tuple(Region), dict.fromkeys(scanned, scan), scanned, no_brain)


def compare(*masks, register=lambda *_: IN_PLACE):
    visits = [Visit("", date(2020 + n, 1, 1), (), survey(m), True) for n, m in enumerate(masks)]
    return compare_visits(visits, register)


def story(comparison):
    return {
        t.name: [t.events.get(row.visit) for row in comparison.rows[1:]] for t in comparison.tracks
    }


@pytest.mark.parametrize("spacing", [(1, 1, 1), (0.6, 0.6, 3)])
def test_a_ring_measures_its_size_without_the_volume_of_its_necrosis(spacing):
    labels = drawn(
        ball(0, 20, Tissue.EDEMA), ball(0, 15), ball(0, 10, Tissue.CORE), spacing=spacing
    )
    for order in AXIS_ORDERS[::23]:
        ring, whole = (survey(reordered(labels, order)).burdens[d].foci for d in Disease)
        assert [(f.longest_mm, f.perpendicular_mm) for f in ring + whole] == [
            pytest.approx((30, 30), abs=1),
            pytest.approx((40, 40), abs=1),
        ]
        assert ring[0].volume_ml == pytest.approx(4 / 3 * np.pi * (1.5**3 - 1), rel=0.03)


def test_thick_slices_raise_the_least_size_for_the_sequence_that_has_them():
    def measurable(found):
        return [found.burdens[disease].foci[0].measurable for disease in Disease]

    assert measurable(survey(drawn(ball(0, 6)))) == [True, True]
    assert measurable(survey(drawn(ball(0, 6)), flair_mm=7)) == [True, False]
    assert measurable(survey(drawn(ball(0, 6), spacing=(1, 1, 7)))) == [False, False]


def test_exactly_two_fifths_more_voxels_is_progression_whatever_their_size():
    def column(slices):
        voxels = np.zeros((30, 30, 20), np.uint8)
        voxels[3:26, 3:20, 2 : 2 + slices] = Tissue.ENHANCING
        return Volume(voxels, np.diag(np.float32([0.9, 0.9, 1.1, 1])).astype(float))

    assert compare(column(10), column(14)).rows[1].assessment.category == "progressive disease"
    assert compare(column(10), column(13)).rows[1].assessment.category == "stable disease"


def test_lesions_split_merge_vanish_return_and_appear():
    found = compare(
        drawn(ball(-25, 18), ball(20, 6)),
        drawn(ball(-35, 6), ball(-15, 6)),
        drawn(ball(-25, 16), ball(21, 4), ball(40, 4)),
    )
    assert story(found) == {
        "A": ["split", "merged"],
        "B": ["vanished", "returned"],
        "C": [None, "new"],
    }
    both_pieces = found.rows[1].assessment.reading.courses[PRODUCTS].from_baseline.after
    assert float(both_pieces) == pytest.approx(2 * 12 * 12, rel=0.1)


def test_lesions_that_grow_together_become_one_but_neighbors_do_not():
    apart = drawn(ball(-12, 10), ball(11, 8))
    assert story(compare(apart, apart, drawn(ball(0, 22)))) == {"A+B": [None, "merged"]}
    assert story(compare(apart, apart)) == {"A": [None], "B": [None]}


@pytest.mark.parametrize("bed", [Tissue.EDEMA, Tissue.CORE])
def test_a_new_enhancing_focus_within_the_old_tumor_is_a_new_lesion(bed):
    old = [ball(-20, 24, bed), ball(15, 24, bed), ball(-25, 18)]
    found = compare(drawn(*old), drawn(*old, ball(25, 5.6)))
    assert story(found) == {"A": [None], "B": ["new"]}
    assert found.rows[1].assessment.category == "progressive disease"


def test_a_ring_that_shrinks_inward_or_shifts_a_little_is_the_same_lesion():
    hollow = drawn(ball(-20, 22), ball(-20, 19, Tissue.BACKGROUND), ball(30, 3))
    assert story(compare(hollow, drawn(ball(-20, 7), ball(37, 3)))) == {"A": [None], "B": [None]}


def test_lesions_are_matched_through_the_registration_and_measured_without_it():
    labels = drawn(ball(-30, 9), ball(30, 6))
    pose = rigid(np.array([0.1, -0.2, 0.4]), np.zeros(3), np.array([60, -5, 9]))
    back = Registration(np.linalg.inv(pose), 1)
    found = compare(labels, labels.moved(pose), register=lambda *_: back)
    assert story(found) == {"A": [None], "B": [None]}
    assert found.rows[1].volumes[Region.ENHANCING].from_baseline.percent == 0


def test_a_track_is_tied_to_the_number_that_each_exam_gives_its_lesion():
    before = drawn(ball(-30, 9), ball(0, 6), ball(30, 6))  # two of them alike in size
    after = drawn((-30, 7, Tissue.ENHANCING), (18, 24, Tissue.EDEMA), ball(4, 3), ball(30, 6))
    found = compare(before, after)
    for labels, row in zip((before, after), found.rows, strict=True):
        lesions = find_lesions(labels, Volume(np.zeros((2, 2, 2), bool), labels.affine))
        for track in found.tracks:
            x = track.largest(row.visit).center_mm[0]
            nearest = np.argmin([abs(lesion.center_mm[0] - x) for lesion in lesions])
            assert track.label(row.visit) == f"{nearest + 1} [{track.name}]"
    assert [track.lesions(row.visit) for track in found.tracks] == ["2", "1", "1"]
