import csv
import json
import shutil
from dataclasses import replace
from types import SimpleNamespace

import nibabel as nib
import numpy as np
import pytest
import torch
from phantoms import TINY, write_case
from scipy import stats
from typer.testing import CliRunner

import genunet
from genunet.cli import app
from genunet.errors import GenunetError, InputError, UsageError
from genunet.imaging.volume import Volume
from genunet.networks.config import Form, NetworkConfig
from genunet.networks.genunet import GenUNet
from genunet.preprocessing.prepare import prepare
from genunet.runtime.cuda import predict_with_torch
from genunet.segmentation.outline import outline
from genunet.sources.layouts import find_exams
from genunet.training.data_settings import NO_AUGMENTATION
from genunet.training.experiments import scoring, working
from genunet.training.experiments.lines import Line, lines_of
from genunet.training.experiments.page import page
from genunet.training.experiments.plan import Plan, Trial
from genunet.training.experiments.records import record_of
from genunet.training.experiments.run import experiment
from genunet.training.experiments.study import Study
from genunet.training.experiments.tables import TABLES, tables_named
from genunet.training.experiments.timing import Timing, parameters
from genunet.training.hardware import has_fast_bf16
from genunet.training.settings import combine
from genunet.training.trained import load_trained

SETTINGS = TINY | {
    "budget": {"steps": 50},
    "optimizer": {"learning_rate": 0.05},
    "augmentation": NO_AUGMENTATION,
    "loss": {"rarity_exponent": 0.5},
}
CASES = {
    "train/HGG/Brats18_A_1": (31, 22, 14),
    "train/HGG/Brats18_B_1": (-28, 5, 10),
    "train/LGG/Brats18_C_1": (25, -30, 0),
    "train/LGG/Brats18_D_1": (-20, 30, 20),
    "train/e": (20, 0, 20),
    "train/f": (-25, -25, 5),
    "validation/g": (28, 10, 10),
    "validation/h": (-22, -10, 15),
}
GROUPS = (
    "case,grade,collection\nBrats18_A_1,HGG,old\nBrats18_B_1,HGG,old\nBrats18_C_1,L|<b>,old\n"
    "Brats18_D_1,L|<b>,old\ne,,Africa\nf,,Africa\ng,,old\nh,,Africa\n"
)


@pytest.fixture(scope="module")
def done(tmp_path_factory):
    """A finished comparison of two runs. Tests that would change it take a copy."""
    data, out = tmp_path_factory.mktemp("data"), tmp_path_factory.mktemp("experiment")
    for seed, (name, place) in enumerate(CASES.items()):
        write_case(data / name, seed, 4.0, tumor_mm=place)
    (groups := data / "groups.csv").write_text(GROUPS)
    experiment("fusion", data, out, settings=SETTINGS, groups=groups, device="cpu", report=len)
    return SimpleNamespace(data=data, out=out, study=Study.open(out))


@pytest.fixture
def again(done, tmp_path):
    """Calls `experiment` on a copy."""
    out, lines = shutil.copytree(done.out, tmp_path / "out"), []

    def call(name, **options):
        return experiment(name, done.data, out, device="cpu", report=lines.append, **options)

    return SimpleNamespace(call=call, out=out, lines=lines, plan=lambda: Plan(Study.open(out)))


def rows_of(path):
    with path.open(newline="") as file:
        return list(csv.DictReader(file))


def folders(plan, *names):
    return {trial.run.folder for name in names for trial in plan.trials_of(TABLES[name])}


def test_scores_are_those_that_evaluate_gives(done, tmp_path):
    row = rows_of(done.out / "tables/fusion.csv")[1]
    trained = load_trained(done.out / "runs" / row["runs"])
    network = trained.network.to(memory_format=torch.channels_last_3d)
    for exam in find_exams([done.data / "validation"]):
        prepared = prepare(exam.read(), 4)
        image = prepared.image.voxels.T.astype(np.float16).astype(np.float32)
        maps = predict_with_torch(network, Form.FULL, image, has_fast_bf16(torch.device("cpu")))
        found = outline(Volume(maps.T, prepared.image.affine), prepared.brain, prepared.source)
        voxels = np.array([0, 1, 2, 4], np.uint8)[found.labels.voxels]
        nib.save(nib.Nifti1Image(voxels, found.labels.affine), tmp_path / f"{exam.name}_seg.nii")
    summary = genunet.evaluate(tmp_path, done.data / "validation").summary
    whole = next(iter(summary.regions.values()))
    assert float(row["dice_wt"]) == pytest.approx(whole["dice"].mean) and whole["dice"].mean > 0.2
    assert float(row["hd95_mm_wt"]) == pytest.approx(whole["hd95_mm"].mean)
    assert float(row["miou"]) == pytest.approx(summary.paper["miou"].mean)
    assert (row["baseline"], row["paired"], row["ms"]) == ("Average", "True", "")
    assert len(rows_of(done.out / "tables/fusion-cases.csv")) == 4
    assert len(list(done.out.glob("tables/fusion-*.png"))) == 2


def test_tables_share_runs_and_no_two_rows_of_one_are_the_same(done):
    plan = Plan(done.study)
    assert len(folders(plan, "table1", "table2", "table4")) == 13
    assert folders(plan, "fusion") & folders(plan, "schedule") & folders(plan, "table1")
    assert len(folders(Plan(done.study, seeds=2, cross_validate=True), "fusion")) == 2 * 2 * 3
    for table in TABLES.values():
        trials = [(trial.run.folder, trial.form) for trial in plan.trials_of(table)]
        assert len(set(trials)) == len(trials) >= len(table.rows)


def test_no_run_sees_what_it_is_tested_on(done):
    plan = Plan(done.study)
    for split in plan.splits + plan.fold_splits + plan.transfer_splits:
        cases = split.training + split.held_out + split.testing
        assert len(set(cases)) == len(cases)
        assert not {*split.training, *split.held_out} & {*done.study.testing}
    tested = sorted(case.name for split in plan.fold_splits for case in split.testing)
    assert tested == sorted(case.name for case in done.study.training)
    assert {case.name for case in plan.transfer_splits[0].testing} == set("efgh")


def test_domain_shift_scores_each_group_and_keeps_its_name_as_text(again, monkeypatch):
    fit = working.fit

    def brief(out, settings, *cases, **options):
        budget = settings.budget.model_copy(update={"steps": 1})
        return fit(out, settings.model_copy(update={"budget": budget}), *cases, **options)

    monkeypatch.setattr(working, "fit", brief)
    (path,) = again.call("Domain shift", folds=2)
    rows = rows_of(path.with_suffix(".csv"))
    assert [int(row["cases"]) for row in rows] == [6, 2, 2, 4, 2, 2, 1, 3]
    assert [row["paired"] for row in rows] == ["", "", "False", "", "False", "True", "", "False"]
    assert r"Grade L\|\<b\>, over folds" in path.read_text()


def test_a_run_that_was_killed_while_scoring_is_finished_alike_by_other_jobs(again):
    table = (again.out / "tables/fusion.csv").read_text()
    scores = next(again.out.glob("runs/*/scores-own.json"))
    scores.unlink()
    assert again.call("fusion", only="report") == []
    assert again.lines == ["fusion: 1 of 2 runs are finished."]
    again.call("fusion", jobs=2)
    assert (again.out / "tables/fusion.csv").read_text() == table


def test_a_claimed_run_is_left_to_its_owner_and_a_failed_one_is_told(again, monkeypatch):
    trial = next(again.plan().trials_of(TABLES["upsampling"]))
    trial.run.folder.mkdir()
    with working.claim_of(trial.run):
        assert again.call("upsampling") == []

    def diverge(*arguments, **options):
        raise GenunetError("the loss stopped being a number")

    monkeypatch.setattr(working, "fit", diverge)
    with pytest.raises(GenunetError, match=trial.run.folder.name):
        again.call("upsampling")
    again.call("upsampling", only="status")
    assert any("failed: the loss stopped" in line and "transposed" in line for line in again.lines)


def test_timing_fills_the_columns_without_the_data(again, tmp_path):
    arguments = ["experiment", "FUSION", str(tmp_path / "gone"), "-o", str(again.out)]
    result = CliRunner().invoke(app, [*arguments, "--only", "timing", "--device", "cpu"])
    assert result.exit_code == 0, result.exception
    for row in rows_of(again.out / "tables/fusion.csv"):
        assert float(row["ms"]) > 0 and float(row["step_ms"]) > 0


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"settings": {"budget": {"steps": 5}}}, "budget.steps was 50, not 5"),
        ({"preset": "default"}, "other settings"),
        ({"seeds": 0}, "at least 1 seed"),
        ({"only": "tables"}, "no part 'tables'"),
        ({"folds": 7}, "too few patients for 7 folds"),
        ({"cross_validate": True}, "cross_validate = False, not True"),
    ],
)
def test_wrong_calls_name_their_cause(again, options, cause):
    with pytest.raises(UsageError, match=cause):
        again.call("domain-shift", **options)


def test_other_cases_later_formats_minutes_and_unknown_names_are_refused(done, again, tmp_path):
    with pytest.raises(UsageError, match=r"other cases or labels \(g, h\)"):
        experiment("fusion", done.data / "train", again.out)
    with pytest.raises(UsageError, match="same steps"):
        experiment("fusion", done.data, tmp_path / "new", settings={"budget": {"minutes": 1}})
    with pytest.raises(UsageError, match="choose one of all, table1"):
        tables_named("table5")
    record = again.out / "experiment.json"
    record.write_text(json.dumps(json.loads(record.read_text()) | {"format_version": 2}))
    with pytest.raises(UsageError, match="later genunet"):
        again.call("fusion")


def test_a_test_case_that_is_also_trained_on_is_refused(tmp_path):
    for name in ("train/a", "validation/b"):
        write_case(tmp_path / "data" / name, 0, 4.0, tumor_mm=(31, 22, 14))
    with pytest.raises(InputError, match=r"flatter every score: b$"):
        experiment("fusion", tmp_path / "data", tmp_path / "out", settings=SETTINGS)


def line_of(values, baseline=None, prefix="case"):
    scores = [{f"{prefix}{i}": {"x": x} for i, x in enumerate(row)} for row in values]
    return Line("", [], scores, baseline=baseline)


@pytest.mark.parametrize("paired", [True, False])
@pytest.mark.parametrize("seeds", [1, 2])
def test_noise_is_seldom_called_a_difference(paired, seeds):
    rng, called = np.random.default_rng(1), []
    for _ in range(400):
        noise = rng.beta(5, 1, (2, seeds, 6)) + (seeds - 1) * rng.normal(0, 0.1, (2, seeds, 1))
        line = line_of(noise[0], line_of(noise[1], prefix="case" if paired else "other"))
        _, low, high = line.difference("x")
        called.append(low > 0 or high < 0)
    assert np.mean(called) < 0.06


def test_an_even_difference_gets_the_paired_t_interval_and_five_cases_get_none():
    theirs = np.random.default_rng(1).normal(size=9)
    ours = theirs + np.arange(9)
    expected = stats.ttest_rel(ours, theirs).confidence_interval()
    assert line_of([ours], line_of([theirs])).difference("x") == pytest.approx((4, *expected))
    assert line_of([ours[:5]], line_of([theirs[:5]])).difference("x").low is None


def test_only_what_the_printed_interval_supports_is_bold(done):
    record = record_of(lines_of(Plan(done.study), TABLES["fusion"])[1], Timing())
    for score, size in (("dice_wt", -1e-4), ("dice_tc", 0.1)):
        record |= {f"{score}_difference_{part}": size for part in ("mean", "low", "high")}
    text = page("", "", [record], "", [])
    assert "| +0.000 [+0.000, +0.000] | **+0.100 [+0.100, +0.100]** |" in text


def test_the_branchs_signs_are_its_runs_last_and_a_dead_one_is_called_so(done):
    average, weighted = rows_of(done.out / "tables/fusion.csv")
    last = rows_of(done.out / "runs" / weighted["runs"] / "history.csv")[-1]
    for sign in ("fusion_weight", "sample_variance"):
        assert float(weighted[sign]) == pytest.approx(float(last[sign]))
    assert (float(average["fusion_weight"]), average["kl"]) == (0.5, "")
    record = record_of(lines_of(Plan(done.study), TABLES["fusion"])[0], Timing())
    assert "effectively off" not in page("", "", [record], "", [])
    assert "effectively off" in page("", "", [record | {"fusion_weight": 5e-4}], "", [])


def test_one_held_out_case_chooses_no_form(done):
    run = Plan(done.study).trials(TABLES["table4"].rows[1], Plan(done.study).splits)[0][0].run
    trained = load_trained(run.folder)
    level = SimpleNamespace(read=lambda: record)
    record = json.loads((run.folder / "run.json").read_text())
    record["held_out_dice"] = {form: {"whole_tumor": 0.9} for form in Form}
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(scoring, "RunFolder", lambda folder: level)
        assert scoring._form(Trial(run, "auto"), trained) is Form.FULL
        record["held_out_cases"] *= 5
        assert scoring._form(Trial(run, "auto"), trained) is Form.L3


def test_the_design_is_remembered_and_no_table_shrinks_unasked(again, monkeypatch):
    monkeypatch.setattr(working, "_take", lambda *task: None)
    again.call("fusion", seeds=2)
    again.call("domain-shift", seeds=1, folds=2)
    assert again.call("fusion", only="report") == []
    assert again.lines[-1] == "fusion: 2 of 4 runs are finished."
    again.call("domain-shift", only="report")
    assert again.lines[-1] == "domain-shift: 0 of 6 runs are finished."
    with pytest.raises(UsageError, match="folds = 2, not 3"):
        again.call("domain-shift", folds=3)


def test_groups_are_read_with_only_and_filled_in_from_the_names(again, tmp_path):
    with pytest.raises(UsageError, match=r"gone\.csv"):
        again.call("fusion", only="status", groups=tmp_path / "gone.csv")
    (tmp_path / "g.csv").write_text("case,grade\nBrats18_A_1,LGG\nBrats18_C_1,\n")
    again.call("fusion", only="status", groups=tmp_path / "g.csv")
    groups = again.plan().study.groups
    assert groups["Brats18_A_1"] == groups["Brats18_C_1"]
    assert groups["Brats18_B_1"] == {"grade": "HGG", "collection": "BraTS2018"}


def test_no_patch_is_turned_over_when_slices_are_compared(done):
    recipe = combine(TINY)
    trials = Plan(replace(done.study, recipe=recipe)).trials_of(TABLES["third-dimension"])
    assert recipe.augmentation.turn_over > 0
    assert [trial.run.settings.augmentation.turn_over for trial in trials] == [0, 0]
    assert folders(Plan(done.study), "third-dimension") & folders(Plan(done.study), "fusion")


def test_the_page_shows_the_papers_figures_beside_ours(done):
    record = record_of(lines_of(Plan(done.study), TABLES["fusion"])[0], Timing())
    text = page("", "", [record | {"pa": 0.5, "paper_pa": 0.9652}], "", [])
    assert "| Average | 2 | 0.5000 (0.9652) |" in text


def test_only_the_weights_that_a_form_computes_are_counted():
    config = NetworkConfig(**{k: tuple(v) for k, v in TINY["network"].items() if "widths" in k})
    network = GenUNet(config)
    parts = (*network.backbone.encoder[:2], network.backbone.nested["0_1"], network.heads[0])
    counts = [parameters(config, form) for form in Form]
    assert counts[-1] == sum(weight.numel() for part in parts for weight in part.parameters())
    assert counts == sorted(set(counts), reverse=True)
