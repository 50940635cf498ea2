import pytest
from sources.scanner import labels_of, noise, only_exam, slices, write

from genunet.sources.acquisition import acquisition_from
from genunet.sources.layouts import survey
from genunet.sources.recognition import recognize

NAMES = {
    "t1": "T1 SE TRA|t1_mprage_sag_p2_iso|Ax T1 FLAIR|sT1W_3D_TFE|3D BRAVO|AX T1 PRE GAD|T1 nativ|"
    "T1 sans gado|T1 ohne KM|T1 senza mdc|T1 sin contraste|AX T1 w/o contrast|MP-RAGE|T1 C-|"
    "T1 post-op|t1_mpr_ns_sag|Т1 без контраста|T1平扫|AxT1|T1 non-contrast|T1 pre-contrast",  # noqa: RUF001
    "t1ce": "Ax T1 +C|T1 C+|3DAXT1postcontrast|t1_mprage_sag_KM|T1W_SE gd|+C Ax T1 FLAIR|"
    "POST AX T1|3D T1 GADO|T1 con mdc|AXIAL T1 pós|T1 con contraste|Sag FSPGR BRAVO post|"
    "T1 gado sans fatsat|"
    "Т1 с контрастом|T1増強 造影|T1增强|T1GD|CE-T1WI|T1 avec injection|t1_se_tra_post no fs",  # noqa: RUF001
    "t2": "T2 TSE|t2_tse_tra_512|Ax T2 PROPELLER|T2W_TSE|3D_AX_T2_SPACE|AxT2FSE|T2 +C|PD/T2",
    "flair": "FLAIR|Ax T2 FLAIR|t2_tirm_tra_dark-fluid|t2_spc_da-fl_sag|3D_Brain_VIEW_FLAIR_SHC|"
    "Sag CUBE FLAIR +C|FLAIR T2|AxT2FLAIR|FLAIR_longTR",
}
LEFT_OUT = {
    "scout": "localizer|AAHead_Scout_MPR_sag|3-Plane Loc|SURVEY|T1 scout|Repérage",
    "diffusion": "ep2d_diff_3scan_trace|DWI b1000|ADC (mm2/s)|DTI 30 dir",
    "perfusion": "ep2d_perf|T1 DCE|3D ASL",
    r"T2*": "SWI|Ax T2* GRE|t2_fl2d_tra_hemo|T2W_FFE|t2_swi3d_tra|T2 star",
    "subtraction": "T1 post SUB|t1_vibe_KM_Subtraktion",
    "reformat": "T1 post ax reformat|t1_mprage_sag_MPR_Tra",
    "mask": "T1 tumor mask",
    "part of the body": "Sag T2 C-SPINE|T1 post pituitary",
    "map": "T1 map|mp2rage_INV1",
    "nothing says": "series 7|patient1|set1|",
}


def verdicts(*series):
    return recognize([acquisition_from(attributes.get) for attributes in series])


@pytest.mark.parametrize(("sequence", "names"), NAMES.items())
def test_names_across_vendors_and_languages(sequence, names):
    found = {n: verdicts({"SeriesDescription": n})[0].sequence for n in names.split("|")}
    assert found == dict.fromkeys(found, sequence)


@pytest.mark.parametrize(("reason", "names"), LEFT_OUT.items())
def test_other_images_are_left_out_with_their_reason(reason, names):
    for name in names.split("|"):
        (verdict,) = verdicts({"SeriesDescription": name})
        assert verdict.sequence is None, name
        assert reason in verdict.reason, name


@pytest.mark.parametrize(
    ("name", "technique", "tr", "te", "ti", "expected"),
    [
        ("", "SE", 500, 12, 0, "t1"),
        ("", "GR IR", 2300, 3, 900, "t1"),
        ("", "SE", 4500, 100, 0, "t2"),
        ("", "SE IR", 9000, 120, 2500, "flair"),
        ("t2_spc", "SE IR", 5000, 390, 1800, "flair"),
        ("AX FLAIR", "SE IR", 2100, 22, 860, "t1"),
        ("FLAIR", "SE", 11000, 125, 0, "flair"),
        ("t2_tirm", "SE IR", 5000, 70, 160, None),
        ("T2", "GR", 700, 20, 0, None),
        ("PD T2", "SE", 3000, 15, 0, None),
        ("", "EP", 4000, 90, 0, None),
        ("T1", "SE", 4500, 100, 0, None),
    ],
)
def test_timing_settles_what_names_leave_open(name, technique, tr, te, ti, expected):
    header = {"RepetitionTime": tr, "EchoTime": te, "InversionTime": ti}
    (verdict,) = verdicts(header | {"SeriesDescription": name, "ScanningSequence": technique})
    assert verdict.sequence == expected


@pytest.mark.parametrize(
    ("series", "expected"),
    [
        ([("T1", "", "10:00"), ("T1", "Gadovist", "10:10")], ["t1", "t1ce"]),
        ([("T1", "NONE", "10:00"), ("T1", "0.0", "10:10")], ["t1", "t1"]),
        ([("T1 pre", "Dotarem", "10:00"), ("T1 post", "Dotarem", "10:10")], ["t1", "t1ce"]),
        (
            [("T1", "", "23:50"), ("T1 +C", "", "23:58"), ("MPRAGE", "", "00:04")],
            ["t1", "t1ce", "t1ce"],
        ),
        ([("T1", "Dotarem", "10:00"), ("MPRAGE", "Dotarem", "10:10")], ["doubt", "doubt"]),
    ],
)
def test_before_and_after_contrast(series, expected):
    keys = ("SeriesDescription", "ContrastBolusAgent", "SeriesTime")
    found = verdicts(*(dict(zip(keys, one, strict=True)) for one in series))
    assert ["doubt" if v.doubt else v.sequence for v in found] == expected


WHOLE = {"shape": (18, 18, 28), "spacing": (10, 10, 5)}


@pytest.mark.parametrize(
    ("worse", "attributes", "why"),
    [
        ({"shape": (12, 12, 12), "spacing": (15, 15, 15)}, {}, "thinner slices"),
        ({"shape": (8, 8, 8), "spacing": (1, 1, 1)}, {}, "more of a brain"),
        (WHOLE, {"ImageType": ["DERIVED", "SECONDARY"]}, "original"),
    ],
)
def test_a_clearly_better_series_wins_and_says_why(tmp_path, worse, attributes, why):
    write(tmp_path, slices(noise(**worse), **attributes) + slices(noise(**WHOLE), number=2))
    (finding,) = survey([tmp_path])
    assert labels_of(finding.exam) == {"t2": "series 2 (t2 tse)"}
    assert all(why in candidate.reason for candidate in finding.candidates)


def test_equals_are_not_guessed_between(tmp_path):
    write(tmp_path, slices() + slices(number=2))
    assert "series 1 (t2 tse) and series 2 (t2 tse) are equally good" in only_exam(tmp_path).problem


@pytest.mark.parametrize(
    ("name", "attributes", "warned"),
    [
        ("special", {}, "may be the T1 or T1ce or FLAIR"),
        ("T1 +C", {"ImageType": ["DERIVED", "SECONDARY", "MPR"]}, "may be the T1ce"),
        ("DWI", {}, None),
        ("T1", {"Modality": "CT"}, None),
        ("T1", {"ImageType": ["ORIGINAL", "PRIMARY", "LOCALIZER"]}, None),
    ],
)
def test_what_may_be_a_missing_sequence_is_a_warning(tmp_path, name, attributes, warned):
    write(tmp_path, slices() + slices(None, name, 2, **attributes))
    exam = only_exam(tmp_path).read()
    assert list(exam.volumes) == ["t2"]
    assert [warned in warning for warning in exam.warnings] == [True] * bool(warned)


@pytest.mark.parametrize(
    ("name", "attributes", "used", "maybe"),
    [
        ("AX T1 BRAIN/IAC", {}, "t1", ()),
        ("HEAD T2", {"BodyPartExamined": "CSPINE"}, "t2", ()),
        ("T2W_TSE DRIVE", {"RepetitionTime": 4500, "EchoTime": 100}, "t2", ()),
        ("T2W_3D DRIVE", {"RepetitionTime": 1500, "EchoTime": 250}, None, ("t2",)),
        ("AX T1 POST", {"BodyPartExamined": "CSPINE"}, None, ("t1ce",)),
        ("COR T1 POST ORBITS", {}, None, ("t1ce",)),
        ("SAG T2 L SPINE", {}, None, ()),
    ],
)
def test_what_may_show_the_brain_is_used_or_kept_in_mind(name, attributes, used, maybe):
    (verdict,) = verdicts({"SeriesDescription": name} | attributes)
    assert (verdict.sequence, verdict.maybe) == (used, maybe)


@pytest.mark.parametrize(("slices_of_3_mm", "winner"), [(36, "series 1"), (56, "series 2")])
def test_a_coronal_series_must_span_the_brains_length(tmp_path, slices_of_3_mm, winner):
    axial = noise(shape=(23, 23, 26), spacing=(10, 10, 5.5))
    coronal = noise(shape=(80, 80, slices_of_3_mm), spacing=(3, 3, 3), degrees=(90, 0, 0))
    write(tmp_path, slices(axial) + slices(coronal, number=2))
    assert labels_of(only_exam(tmp_path))["t2"].startswith(winner)
