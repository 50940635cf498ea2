"""Writing a finished table: its figures, its CSV files and its page."""

import warnings
from pathlib import Path

from matplotlib.figure import Figure

from genunet.files import make_output_folder, replacing, write_csv
from genunet.runtime.forms import AUTO, LEAST_HELD_OUT
from genunet.training.checkpoint import read_checkpoint
from genunet.training.experiments.lines import Line, lines_of
from genunet.training.experiments.outlines import draw_outlines
from genunet.training.experiments.page import page
from genunet.training.experiments.plan import Plan
from genunet.training.experiments.records import SCORES, record_of
from genunet.training.experiments.tables import DOMAIN_SHIFT, Table
from genunet.training.experiments.timing import Timing
from genunet.training.experiments.tradeoff import draw_tradeoff
from genunet.training.run_folder import RunFolder


def write_table(plan: Plan, table: Table) -> Path:
    """Gives the page."""
    folder = plan.study.path / "tables"
    make_output_folder(folder)
    lines, timing = lines_of(plan, table), Timing.read(plan.study.path)
    records = [record_of(line, timing) for line in lines]
    write_csv(folder / f"{table.name}.csv", list(records[0]), records)
    _write_cases(folder / f"{table.name}-cases.csv", plan, lines)
    figures = {f"{table.name}-outlines.png": draw_outlines(_side_by_side(lines))}
    if table.name != DOMAIN_SHIFT:
        figures[f"{table.name}-time.png"] = draw_tradeoff(table.title, lines, records)
    for name, figure in figures.items():
        _save(figure, folder / name)
    budget = _budget(plan, table, lines) + _too_few_held_out(lines)
    text = page(table.title, budget, records, timing.covers, list(figures))
    with replacing(path := folder / f"{table.name}.md") as partial:
        partial.write_text(text, "utf-8")
    return path


def _side_by_side(lines: list[Line]) -> list[Line]:
    paired = [line for line in lines if line.is_paired]
    return [paired[0].baseline or lines[0], *paired] if paired else lines[:1]


def _write_cases(path: Path, plan: Plan, lines: list[Line]) -> None:
    rows = [
        {"row": line.name, "seed": seed, "case": case, **{key: scores[key] for key in SCORES}}
        for line in lines
        for seed, of_seed in enumerate(line.scores, plan.study.recipe.seed)
        for case, scores in of_seed.items()
    ]
    write_csv(path, list(rows[0]), rows)


def _save(figure: Figure, path: Path) -> None:
    with replacing(path) as partial, warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing")  # the tables hold such names in full
        figure.savefig(partial, format="png", dpi=110, backend="agg")


def _budget(plan: Plan, table: Table, lines: list[Line]) -> str:
    runs = {trial.run.folder: trial.run for line in lines for trial in line.trials}
    steps = read_checkpoint(RunFolder(next(iter(runs))).checkpoint)[1].step
    hardware = sorted({RunFolder(folder).read()["hardware"] for folder in runs})
    training = _span([len(run.split.training) for run in runs.values()])
    held_out = _span([len(run.split.held_out) for run in runs.values()])
    data, folded = plan.study.recipe.data, plan.uses_folds or table.name == DOMAIN_SHIFT
    return (
        f"Each run took {steps:,} steps of {data.batch} patches of {data.patch} voxels a side, at "
        f"{data.spacing_mm:g} mm, on {training} cases, with {held_out} more held out "
        f"({'; '.join(hardware)}). Seeds: {plan.seeds}. Scores are against the labels as given, "
        + (f"over {plan.folds} folds of the training cases." if folded else "on the test cases.")
    )


def _too_few_held_out(lines: list[Line]) -> str:
    automatic = [trial for line in lines for trial in line.trials if trial.form == AUTO]
    if all(len(trial.run.split.held_out) >= LEAST_HELD_OUT for trial in automatic):
        return ""
    return f" With fewer than {LEAST_HELD_OUT} held-out cases, no form is chosen at inference."


def _span(counts: list[int]) -> str:
    return " to ".join(map(str, sorted({min(counts), max(counts)})))
