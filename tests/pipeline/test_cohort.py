import csv
import json
import multiprocessing
import os
import re
import time

import pytest
from distributed import Client, LocalCluster
from phantoms import write_case

import genunet
from genunet.errors import InputError
from genunet.pipeline import workers
from genunet.sources import archives, exam_files


def table(out):
    rows = csv.DictReader((out / "cohort.csv").read_text("utf-8").splitlines())
    return {row["exam"]: row for row in rows}


def redone(outcomes):
    return [outcome.name for outcome in outcomes if not outcome.unchanged]


@pytest.fixture
def cohort(tmp_path):
    for seed, name in enumerate("abc"):
        write_case(tmp_path / "in" / name, seed)
    return tmp_path / "in", tmp_path / "out"


def test_a_bad_exam_keeps_its_row_and_stops_no_other(cohort, command):
    scans, out = cohort
    (scans / "b" / "b_t2.nii").write_bytes(b"")
    before = {path: path.read_bytes() for path in scans.rglob("*.nii")}
    status, said, _ = command("segment", scans, "-o", out)
    assert status == 1
    assert "2 segmented, 0 unchanged, 1 failed" in said
    assert [row["status"] for row in table(out).values()] == ["done", "failed", "done"]
    assert "b_t2.nii" in table(out)["b"]["error"]
    assert before == {path: path.read_bytes() for path in scans.rglob("*.*")}


def test_a_rerun_redoes_only_what_changed(cohort):
    scans, out = cohort
    assert redone(genunet.segment_cohort(scans, out)) == ["a", "b", "c"]
    first = table(out)
    (scans / "a" / "a_t1.nii").touch()
    assert redone(genunet.segment_cohort(scans, out)) == []
    assert table(out) == first
    write_case(scans / "b", seed=7)
    (out / "c" / "preview.png").unlink()
    assert redone(genunet.segment_cohort(scans, out)) == ["b", "c"]
    assert table(out)["b"] != first["b"]
    for options in ({"labels": "brats2018"}, {"save": ["brain-mask"]}, {}):
        assert redone(genunet.segment_cohort(scans / "a", out, **options)) == ["a"]
    assert sorted(p.name for p in (out / "a").iterdir()) == [
        "labels.nii.gz",
        "preview.png",
        "summary.json",
    ]
    assert list(table(out)) == ["a", "b", "c"]


def test_a_changed_exam_is_hashed_once(tmp_path, monkeypatch):
    scans, out, hashed = tmp_path / "a", tmp_path / "out", []
    write_case(scans, seed=0)
    genunet.segment_cohort(scans, out)
    write_case(scans, seed=7)

    def watched(path):
        hashed.append(path)
        return archives.content_hash(path)

    monkeypatch.setattr(exam_files, "content_hash", watched)
    assert redone(genunet.segment_cohort(scans, out)) == ["a"]
    assert len(hashed) == len(set(hashed)) == 4
    assert redone(genunet.segment_cohort(scans, out)) == []


def test_the_users_edits_and_files_survive(cohort):
    scans, out = cohort
    genunet.segment_cohort(scans / "a", out)
    (out / "a" / "labels.nii.gz").write_bytes(b"corrected")
    (out / "a" / "notes.txt").write_text("mine")
    noted = (out / "cohort.csv").read_bytes().replace(b"done", b"checked")
    (out / "cohort.csv").write_bytes(noted)
    (outcome,) = genunet.segment_cohort(scans / "a", out)
    assert [path.read_bytes() for path in outcome.kept_aside] == [b"corrected"]
    assert (out / "a" / "notes.txt").read_text() == "mine"
    assert [path.read_bytes() for path in out.glob("cohort.edited-*.csv")] == [noted]


def test_a_later_releases_result_is_left_alone(cohort):
    scans, out = cohort
    later = json.dumps({"format": "genunet-result", "format_version": 99})
    (out / "a").mkdir(parents=True)
    (out / "a" / "summary.json").write_text(later)
    (outcome,) = genunet.segment_cohort(scans / "a", out)
    assert "later genunet" in outcome.error
    assert (out / "a" / "summary.json").read_text() == later


def test_names_stay_text_and_the_page_is_ordered(cohort):
    scans, out = cohort
    hostile = '=1+1 <b onload="x"> #é'
    (scans / "a").rename(scans / hostile)
    (scans / "c" / "c_t2.nii").write_bytes(b"")
    outcomes = {o.name: o for o in genunet.segment_cohort(scans, out)}
    page = (out / "review.html").read_text("utf-8")
    assert f"'{hostile}" in table(out)
    assert "<b " not in page
    assert "http" not in page.replace("http-equiv", "")
    shown = re.findall(r"<span>(failed|confidence [\d.]+)</span>", page)
    confidences = sorted(outcomes[name].summary["confidence"] for name in (hostile, "b"))
    assert shown == ["failed", *(f"confidence {value:.2f}" for value in confidences)]


def test_workers_give_what_one_process_gives(cohort, tmp_path):
    scans, out = cohort
    genunet.segment_cohort(scans, out)
    genunet.segment_cohort(scans, tmp_path / "parallel", workers=2)
    assert table(tmp_path / "parallel") == table(out)
    assert not multiprocessing.active_children()


def test_a_worker_that_dies_or_hangs_costs_one_job(monkeypatch):
    with workers.open_executor(1, None) as executor:
        with pytest.raises(InputError, match="died"):
            executor.submit(os._exit, 1).result()
        assert executor.submit(abs, -1).result() == 1
        with monkeypatch.context() as patch, pytest.raises(InputError, match="stopped after"):
            patch.setattr(workers, "EXAM_LIMIT_SECONDS", 0.2)
            executor.submit(time.sleep, 600).result()
        assert executor.submit(abs, -2).result() == 2


def test_a_dask_cluster_finishes_after_losing_a_worker(cohort):
    scans, out = cohort
    for seed in range(3, 7):
        write_case(scans / f"more{seed}", seed)
    killed = []
    with (
        LocalCluster(
            n_workers=2, threads_per_worker=1, host="127.0.0.1", dashboard_address=None
        ) as cluster,
        Client(cluster) as client,
    ):
        pids = client.run(os.getpid)

        def kill_a_busy_worker(outcome):
            if not killed:
                killed.append(next(pids[w] for w, tasks in client.processing().items() if tasks))
                os.kill(killed[0], 9)

        outcomes = genunet.segment_cohort(
            scans, out, scheduler=cluster.scheduler_address, finished=kill_a_busy_worker
        )
        assert killed[0] not in client.run(os.getpid).values()
    assert [outcome.error for outcome in outcomes] == [None] * 7
    assert redone(genunet.segment_cohort(scans, out)) == []
    assert not list(out.glob(".partial*"))


def test_another_exam_of_the_same_name_replaces_nothing(tmp_path):
    out = tmp_path / "out"
    for seed, patient in enumerate("AB"):
        genunet.segment_cohort(write_case(tmp_path / patient / "nifti", seed), out)
    assert list(table(out)) == ["nifti", "nifti.earlier-1"]
    genunet.segment_cohort([tmp_path / "A", tmp_path / "B"], out)
    assert list(table(out)) == ["A_nifti", "B_nifti"]


def test_two_models_volumes_never_share_a_table(cohort):
    scans, out = cohort
    genunet.segment_cohort(scans / "a", out)
    summary = json.loads((out / "a" / "summary.json").read_text())
    summary["model"]["sha256"] = "another"
    (out / "a" / "summary.json").write_text(json.dumps(summary))
    genunet.segment_cohort(scans / "b", out)
    assert [row["whole_tumor_ml"] == "" for row in table(out).values()] == [True, False]


def test_a_result_is_not_saved_among_its_scans(cohort, segmenter):
    with pytest.raises(genunet.UsageError, match="holds the exam's scans"):
        segmenter.segment(cohort[0] / "a", t1=None).save(cohort[0] / "a")


def test_evaluate_keeps_the_users_own_files(cohort, tmp_path):
    scans, out = cohort
    genunet.segment_cohort(scans / "a", out)
    (tmp_path / "summary.csv").write_text("mine")
    for _ in range(2):
        genunet.evaluate(out, scans / "a").save(tmp_path)
    assert [path.read_text() for path in tmp_path.glob("*.edited-*")] == ["mine"]


def test_losing_the_cluster_costs_no_result(cohort):
    scans, out = cohort
    genunet.segment_cohort(scans, out)
    options = {"n_workers": 1, "threads_per_worker": 1, "dashboard_address": None}
    with (
        LocalCluster(host="127.0.0.1", **options) as cluster,
        pytest.raises(genunet.GenunetError, match="cluster was lost"),
    ):
        write_case(scans / "slow", 5, 1.0)
        genunet.segment_cohort(
            [scans / "a", scans / "slow"],
            out,
            scheduler=cluster.scheduler_address,
            finished=lambda outcome: cluster.sync(cluster.scheduler.close),
        )
    assert table(out)["slow"]["status"] == "failed"
    assert redone(genunet.segment_cohort([scans / name for name in "abc"], out)) == []


@pytest.mark.parametrize("count", [0, 1])
def test_a_refused_call_leaves_the_table_as_it_was(cohort, count):
    scans, out = cohort
    genunet.segment_cohort(scans / "a", out, device="cpu", precision="fp32")
    assert table(out)["a"]["runtime"] == "openvino fp32"
    before = {path: path.read_bytes() for path in out.rglob("*.*")}
    with pytest.raises(genunet.UsageError, match="int8 needs"):
        genunet.segment_cohort(scans, out, prune="L1", precision="int8", workers=count)
    assert before == {path: path.read_bytes() for path in out.rglob("*.*")}
