"""`genunet experiment`: from a folder of labelled cases to the paper's tables."""

from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any

from genunet.errors import GenunetError, UsageError
from genunet.imaging.labels import scheme_named
from genunet.progress import Progress, no_progress
from genunet.training.experiments.plan import Plan
from genunet.training.experiments.report import write_table
from genunet.training.experiments.status import failures, status, tally
from genunet.training.experiments.study import DataSet, Study
from genunet.training.experiments.tables import DOMAIN_SHIFT, Part, Table, tables_named
from genunet.training.experiments.timing import measure
from genunet.training.experiments.working import trials_by_run, work_through
from genunet.training.hardware import training_device
from genunet.training.settings import Settings, preset_named, read_settings_file

# Every table starts from the whole GenU-Net++, and changes these itself.
WHOLE_NETWORK = {
    "form": "full",
    "network": {"architecture": "genunet"},
    "pruning": {"form": "full", "auto": False},
}


def experiment(
    name: str,
    data: str | Path,
    out: str | Path,
    *,
    preset: str | None = None,
    config: str | Path | None = None,
    settings: Mapping[str, Any] | None = None,
    seeds: int | None = None,
    folds: int | None = None,
    cross_validate: bool | None = None,
    groups: str | Path | None = None,
    labels: str | None = None,
    trust_names: bool = False,
    jobs: int = 1,
    only: str | None = None,
    device: str = "auto",
    report: Callable[[str], None] = print,
    progress: Progress = no_progress,
) -> list[Path]:
    """Train and score what the named table, or "all", still needs. Give the pages written.

    `settings` has the TOML file's shape and wins over it. With `only` ("status", "report" or
    "timing") nothing is trained, and `data` is not read. `seeds`, `folds` and `cross_validate`
    are remembered; at first they are 1, 3 and false.
    """
    tables, torch_device = tables_named(name), training_device(device)
    design = {"seeds": seeds, "folds": folds, "cross_validate": cross_validate}
    given = {key: value for key, value in design.items() if value is not None}
    if min(given.get("seeds", 1), jobs, given.get("folds", 2) - 1) < 1:
        raise UsageError("an experiment needs at least 1 seed, 1 job and 2 folds")
    if only not in (None, *Part):
        raise UsageError(f"there is no part '{only}'; choose one of {', '.join(Part)}")
    layers = _layers(preset, config, settings)
    if only:
        study = Study.open(Path(out), layers)
        study = study.regrouped(Path(groups), report) if groups else study
    else:
        scheme = scheme_named(labels) if labels else None
        cases = DataSet(Path(data), scheme, Path(groups) if groups else None, trust_names)
        study = Study.begin(Path(out), layers, cases, progress, report)
    plan = Plan(study, **study.design_with(given))
    if not only:
        _remember(plan, tables)
    if only == Part.STATUS:
        for line in status(plan, tables):
            report(line)
        return []
    if only == Part.TIMING:
        measure(plan, torch_device)
    pages: dict[str, Path] = {}
    for outcome in () if only else work_through(plan, tables, device, jobs):
        report(outcome)
        _write_finished(plan, tables, pages, report)
    _write_finished(plan, tables, pages, report)
    for table in tables:
        if table.name not in pages:
            report(tally(plan, table))
    if not only and (failed := failures(plan, tables)):
        raise GenunetError(f"these runs failed, so their tables are missing: {', '.join(failed)}")
    return list(pages.values())


def _remember(plan: Plan, tables: list[Table]) -> None:
    trials_by_run(plan, tables)  # a design that the data does not allow is refused, and not kept
    design = {"seeds": plan.seeds, "cross_validate": plan.cross_validate}
    folded = plan.uses_folds or any(table.name == DOMAIN_SHIFT for table in tables)
    plan.study.remember(design | ({"folds": plan.folds} if folded else {}))


def _layers(
    preset: str | None, config: str | Path | None, settings: Mapping[str, Any] | None
) -> list[Mapping[str, Any]]:
    layers: list[Mapping[str, Any]] = []
    if preset:  # it stands for every setting, also those that it leaves at their defaults
        layers += [Settings().model_dump(mode="json", exclude={"budget"}), preset_named(preset)]
    if config:
        layers.append(read_settings_file(Path(config)))
    return [*layers, settings or {}, WHOLE_NETWORK]


def _write_finished(
    plan: Plan, tables: list[Table], pages: dict[str, Path], report: Callable[[str], None]
) -> None:
    for table in tables:
        if table.name not in pages and all(trial.finished for trial in plan.trials_of(table)):
            pages[table.name] = write_table(plan, table)
            report(f"{table.title} is in {pages[table.name]}")
