import pytest

from genunet.errors import UsageError
from genunet.evaluation.groups import group_cases
from genunet.evaluation.mask_files import MaskFile
from genunet.evaluation.pairing import Pair

CLEAN = "case,site,grade\na1,Zürich,HGG\na2,Lagos,HGG\na3,Lagos,\n"


def pairs_at(root, *places):
    paths = [root / f"{place}_seg.nii.gz" for place in places]
    return [
        Pair((root / place).name, None, MaskFile(path, root / place))
        for place, path in zip(places, paths, strict=True)
    ]


def grouped(tmp_path, content, by=()):
    table = tmp_path / "groups.csv"
    table.write_bytes(content.encode() if isinstance(content, str) else content)
    return group_cases(pairs_at(tmp_path, "a1", "a2", "a3"), table, by)


@pytest.mark.parametrize(
    "content",
    [
        CLEAN,
        CLEAN.replace(",", ";"),
        CLEAN.replace(",", "\t"),
        CLEAN.replace(",", " , "),
        CLEAN.replace("\n", "\r\n\r\n"),
        CLEAN.replace("\n", ",,\n,,,,\n"),
        "\ufeff" + CLEAN,
        "sep=;\n" + CLEAN.replace(",", ";"),
        "Cases, by site; March\nName,our study\n\n" + CLEAN,
        CLEAN.replace("case,site,grade", 'Case ID, "SITE",Grade').replace("a1", "A1"),
        CLEAN.replace("a2,Lagos,HGG", "a2,Lagos,hgg").replace("a3,Lagos,", "a3,LAGOS"),
        CLEAN + "a1,Zürich,HGG\nother,Oslo,LGG\n",
        "site,grade,case\nZürich,HGG,a1\nLagos,HGG,a2\nLagos,,a3",
    ],
)
def test_tables_as_people_save_them(tmp_path, content):
    grouping = grouped(tmp_path, content)
    assert grouping.warnings == []
    assert grouping.cases == {
        "a1": {"site": "Zürich", "grade": "HGG"},
        "a2": {"site": "Lagos", "grade": "HGG"},
        "a3": {"site": "Lagos", "grade": "(unknown)"},
    }


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (CLEAN.encode("utf-16"), "save it as 'CSV UTF-8'"),
        (CLEAN.encode("cp1252"), "save it as 'CSV UTF-8'"),
        ("", "no header with a 'case' column"),
        ("a1,HGG\na2,LGG\n", "no header with a 'case' column"),
        (CLEAN + "a1,Oslo,HGG\n", "line 5: a1 is listed again"),
        (CLEAN.replace("Zürich", "Zürich, CH"), "line 2: there are more cells"),
        (CLEAN.replace("Zürich", '"Zürich'), "line 2: a quote is not closed"),
        (CLEAN.replace("site", "Grade"), "two columns named 'grade'"),
        ("case,grade\nb1,HGG\n", "it has b1, while the reference has a1, a2, a3"),
    ],
)
def test_a_faulty_table_names_its_fault(tmp_path, content, message):
    with pytest.raises(UsageError, match=message):
        grouped(tmp_path, content)


def test_unlisted_cases_stay_in_a_group_of_their_own(tmp_path):
    grouping = grouped(tmp_path, "case,grade\na1,HGG\na2,HGG\n")
    assert grouping.cases["a3"] == {"grade": "(unknown)"}
    assert "does not list a3" in grouping.warnings[0]


def test_by_picks_columns(tmp_path):
    assert grouped(tmp_path, CLEAN, [" Grade", "grade"]).columns == ["grade"]
    with pytest.raises(UsageError, match=r"no column 'age'; .* has site, grade"):
        grouped(tmp_path, CLEAN, ["age"])


def test_groups_that_paths_and_names_show(tmp_path):
    expected = {
        "HGG/Brats18_CBICA_AAA_1": ("HGG", "BraTS2018"),
        "lgg/BraTS19_TCIA10_103_1": ("LGG", "BraTS2019"),
        "BraTS20_Training_001": ("(unknown)", "BraTS2020"),
        "BraTS2021_00001": ("(unknown)", "BraTS2021"),
        "BraTS-SSA-00002-000": ("(unknown)", "BraTS-SSA"),
        "HGG/brats_2013_pat0001_1": ("HGG", "BraTS2013"),
        "patient": ("(unknown)", "(unknown)"),
    }
    cases = group_cases(pairs_at(tmp_path, *expected), None, ()).cases
    assert [tuple(groups.values()) for groups in cases.values()] == list(expected.values())
