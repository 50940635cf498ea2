import csv
import json

import pytest
import typer
from evaluation.masks import tumor, write
from PIL import Image
from typer.testing import CliRunner

from genunet.cli.evaluate import evaluate

ODD_NAME = "=[bold]$x^$ 腫瘍"


@pytest.fixture
def run(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for name, shift in (("a", 0), ("b", 3), (ODD_NAME, 6)):
        write(tmp_path / "ref" / f"{name}_seg.nii.gz", tumor(enhancing=4))
        write(tmp_path / "out" / f"{name}-seg.nii.gz", tumor(shift))
    app = typer.Typer()
    app.command()(evaluate)
    return lambda *more: CliRunner().invoke(app, ["out", "ref", *more], catch_exceptions=False)


def rows_of(path):
    return list(csv.DictReader(path.read_text("utf-8").splitlines()))


def test_without_an_output_folder_it_only_prints(run, tmp_path):
    before = set(tmp_path.rglob("*"))
    result = run("--tolerance", "2.5")
    text = " ".join(result.output.split())
    assert result.exit_code == 0
    assert "b 0.750 0.500 0.500 3.0 3.0 3.0" in text
    assert f"{ODD_NAME} 0.500 0.000 0.000" in text
    assert "Surface Dice allows 2.5 mm" in text
    assert "Cases missed 0 1 1" in text
    assert set(tmp_path.rglob("*")) == before


def test_the_files_hold_the_same_scores_and_keep_text_as_text(run, tmp_path):
    groups = f"case,$\\site$\na,[/]$^$\nb,[/]$^$\n{ODD_NAME},@x\n"
    (tmp_path / "groups.csv").write_text(groups, "utf-8")
    write(tmp_path / "out/extra-seg.nii.gz")
    result = run("--groups", "groups.csv", "-o", "report")
    assert result.exit_code == 0
    assert "[/]$^$" in result.output
    assert "extra-seg.nii.gz: no reference" in result.output

    cases = rows_of(tmp_path / "report/scores.csv")
    assert [(row["case"], row["group_$\\site$"], row["whole_tumor_dice"]) for row in cases] == [
        (f"'{ODD_NAME}", "'@x", "0.5"),
        ("a", "[/]$^$", "1.0"),
        ("b", "[/]$^$", "0.75"),
    ]
    means = {
        row["group"]: float(row["mean"])
        for row in rows_of(tmp_path / "report/summary.csv")
        if (row["region"], row["score"]) == ("whole_tumor", "dice")
    }
    assert means == {"all": 0.75, "'@x": 0.5, "[/]$^$": 0.875}

    document = json.loads((tmp_path / "report/evaluation.json").read_text())
    assert (document["format"], document["format_version"]) == ("genunet-evaluation", 1)
    assert "373.13" in document["conventions"]["empty masks"]
    assert document["summary"]["regions"]["whole_tumor"]["dice"]["mean"] == 0.75
    assert document["cases"][0]["name"] == ODD_NAME
    assert document["without_reference"] == [str(tmp_path / "out/extra-seg.nii.gz")]
    with Image.open(tmp_path / "report/scores.png") as plot:
        assert (0x00, 0x72, 0xB2) in {color for _, color in plot.convert("RGB").getcolors(2**20)}


def test_a_missing_prediction_is_scored_and_named(run, tmp_path):
    (tmp_path / "out/b-seg.nii.gz").unlink()
    result = run()
    assert result.exit_code == 0
    assert "b: counted as a miss" in result.output


@pytest.mark.parametrize("damaged", ["out/b-seg.nii.gz", "ref/b_seg.nii.gz"])
def test_an_unreadable_mask_gives_status_1_after_the_results(run, tmp_path, damaged):
    (tmp_path / damaged).write_bytes(b"")
    result = run("-o", "report")
    assert result.exit_code == 1
    assert "truncated or damaged" in result.output
    assert "truncated or damaged" in rows_of(tmp_path / "report/scores.csv")[2]["note"]
