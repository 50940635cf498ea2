import pytest
from evaluation.masks import write, write_result

from genunet.errors import UsageError
from genunet.evaluation.pairing import pair_masks
from genunet.sources.layouts import find_exams

SEQUENCES = ("t1", "t1ce", "t2", "flair")


def touch(root, *names):
    for name in names:
        (root / name).parent.mkdir(parents=True, exist_ok=True)
        (root / name).touch()
    return root


def exam(folder, prefix):
    return [f"{folder}/{prefix}{word}.nii.gz" for word in (*SEQUENCES, "seg")]


def paired(predictions, reference):
    pairs, left_over = pair_masks(predictions, reference)
    relative = {
        pair.name: pair.prediction and pair.prediction.path.relative_to(predictions).as_posix()
        for pair in pairs
    }
    return relative, [path.name for path in left_over]


@pytest.mark.parametrize(
    "pattern",
    [
        "{}.nii.gz",
        "{}_seg.nii.gz",
        "{}-pred.nii",
        "pred_{}.nii.gz",
        "{}_tumor_mask.nii.gz",
        "{}.mha",
        "{0}/{0}_seg.nii.gz",
        "{}/labels.nii.gz",
        "{}/mask.nii.gz",
        "{}/output.nii.gz",
        "fold_0/validation/{}.nii.gz",
        "labelsTr/{}.nii.gz",
    ],
)
def test_layouts_of_predictions(tmp_path, pattern):
    reference = touch(tmp_path / "ref", *exam("HGG/c_1", "c_1_"), *exam("LGG/c_10", "c_10_"))
    files = {case: pattern.format(case.upper()) for case in ("c_1", "c_10")}
    assert paired(touch(tmp_path / "out", *files.values()), reference) == (files, [])


@pytest.mark.parametrize(
    "files",
    [
        ["a1_seg.nii.gz", "a2.nii.gz"],
        [*exam(".", "a1_"), *exam(".", "a2_"), "a1_brainmask.nii.gz"],
        [*exam("a1", ""), *exam("a2", "other_"), "a1/brainmask.nii.gz", "a2/mask.nii.gz"],
        ["a1/seg.nii.gz", "a1/uncertainty.nii.gz", "a2/a2.nii.gz", "a2/._a2.nii.gz"],
        ["labelsTr/a1.nii.gz", "labelsTr/a2.nii.gz", "imagesTr/a1.nii.gz", "imagesTs/a3.nii.gz"],
        [
            f"{case}/VSD.Brain.XX.O.{word}.{n}/VSD.Brain.XX.O.{word}.{n}.mha"
            for case in ("a1", "a2")
            for n, word in enumerate(("MR_T1", "MR_T1c", "MR_T2", "MR_Flair", "OT"))
        ],
    ],
)
def test_layouts_of_references(tmp_path, files):
    predictions = touch(tmp_path / "out", "a1.nii.gz", "a2.nii.gz")
    expected = {"a1": "a1.nii.gz", "a2": "a2.nii.gz"}
    assert paired(predictions, touch(tmp_path / "ref", *files)) == (expected, [])


def test_a_reference_with_its_own_file_names_answers_to_them(tmp_path):
    reference = touch(tmp_path / "ref", *exam("Patient 7", "x7_"))
    assert paired(touch(tmp_path / "out", "x7.nii"), reference) == ({"Patient 7": "x7.nii"}, [])


def test_results_of_segment_match_by_their_lengthened_names(tmp_path):
    reference = touch(tmp_path / "ref", *exam("north/p1", ""), *exam("south/p1", ""))
    for found in find_exams([reference]):
        write_result(touch(tmp_path / "out" / found.name, "labels.edited-1.nii.gz"))
    expected = {name: f"{name}/labels.nii.gz" for name in ("north_p1", "south_p1")}
    assert paired(tmp_path / "out", reference) == (expected, [])
    only_south = ({"p1": "south_p1/labels.nii.gz"}, ["labels.nii.gz"])
    assert paired(tmp_path / "out", reference / "south") == only_south


def test_missing_and_extra_predictions_are_kept_apart(tmp_path):
    predictions = touch(tmp_path / "out", "a.nii", "HGG/c.nii")
    reference = touch(tmp_path / "ref", "a.nii", "HGG/b.nii")
    assert paired(predictions, reference) == ({"a": "a.nii", "b": None}, ["c.nii"])


def test_predictions_inside_the_reference_folder_are_no_references(tmp_path):
    touch(tmp_path, "a_seg.nii", "out/a.nii")
    assert paired(tmp_path / "out", tmp_path) == ({"a": "a.nii"}, [])


def test_two_files_pair_whatever_their_names(tmp_path):
    [pair], _ = pair_masks(write(tmp_path / "mine.nii"), write(tmp_path / "theirs.nii"))
    assert (pair.name, pair.prediction.path.name) == ("theirs", "mine.nii")


def test_two_masks_of_one_case_are_never_chosen_between(tmp_path):
    reference = touch(tmp_path / "ref", "a.nii")
    [pair], _ = pair_masks(touch(tmp_path / "one", "a.nii", "a_seg.nii"), reference)
    assert pair.prediction.problem == "a.nii and a_seg.nii are masks of one case"
    with pytest.raises(UsageError, match="both predictions for a"):
        pair_masks(touch(tmp_path / "two", "fold0/a.nii", "fold1/a.nii"), reference)


@pytest.mark.parametrize(
    ("target", "message"),
    [
        ("others", r"others has x1, x2, x3 and 1 more, while .*ref has a$"),
        ("scans", "holds no masks"),
        ("notes.txt", "is not a folder or"),
        ("nowhere", "does not exist"),
    ],
)
def test_wrong_paths_are_named(tmp_path, target, message):
    touch(tmp_path, "ref/a.nii", "notes.txt", *(f"others/x{n}.nii" for n in range(1, 5)))
    touch(tmp_path, *exam("scans", "a_")[:4], "scans/brainmask.nii")
    with pytest.raises(UsageError, match=message):
        pair_masks(tmp_path / target, tmp_path / "ref")
