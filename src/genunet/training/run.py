"""`genunet train`: from a folder of labelled cases to a model folder."""

from collections.abc import Callable, Mapping
from dataclasses import asdict
from pathlib import Path
from typing import Any

from genunet.errors import UsageError
from genunet.imaging.labels import scheme_named
from genunet.progress import Progress, no_progress
from genunet.runtime.model_folder import ModelFolder
from genunet.training import hardware
from genunet.training.cases import Case, check_and_cache, find_labelled, remarks
from genunet.training.export import export, missing_packages
from genunet.training.fitting import Plan, follow, lead
from genunet.training.ranks import Ranks
from genunet.training.review import Watching
from genunet.training.run_folder import RunFolder
from genunet.training.settings import Settings, combine, preset_named, read_settings_file
from genunet.training.split import split_by_patient

FINE_TUNING_RATE = 3e-4


def train(
    data: str | Path,
    out: str | Path,
    *,
    preset: str | None = None,
    config: str | Path | None = None,
    settings: Mapping[str, Any] | None = None,
    fine_tune: str | Path | None = None,
    labels: str | None = None,
    trust_names: bool = False,
    device: str = "auto",
    report: Callable[[str], None] = print,
    progress: Progress = no_progress,
) -> Path | None:
    """Train, or resume the run in `out`, and give the model folder.

    `settings` has the TOML file's shape and wins over it. `fine_tune` is a model folder or
    "bundled". Gives None where OpenVINO or ONNX is absent: `export` finishes the run elsewhere.
    Under `torchrun` only the first process reports, writes and gives the folder.
    """
    folder, ranks = RunFolder(Path(out)), Ranks.of_this_process()
    torch_device = hardware.training_device(device)
    with ranks.joined(torch_device):
        if not ranks.leads:
            follow(folder, torch_device, ranks)
            return None
        parent = ModelFolder.open(fine_tune) if fine_tune else None
        chosen = _choose_settings(folder, parent, preset, config, settings or {})
        labels = labels or (folder.read().get("labels") if folder.started else None)
        scheme = scheme_named(labels) if labels else None
        exams, aside = find_labelled(Path(data))
        if aside:
            report(f"Cases left out because they lie in validation or test folders: {len(aside)}.")
        with folder.claimed():
            with progress("Checking cases", len(exams)) as advance:
                cases = check_and_cache(
                    exams, scheme, chosen.data.spacing_mm, folder.cache, advance, trust_names
                )
            for remark in remarks(cases):
                report(remark)
            training, held_out = _split(folder, cases, chosen, parent)
            if chosen.data.holdout and not held_out:
                report(
                    "No patient can be held out: too few, or the starting weights have seen them."
                )
            plan = Plan(chosen, training, held_out, parent, labels)
            lead(folder, plan, torch_device, Watching(), report, ranks)
            if missing := ", ".join(missing_packages()):
                report(f"Trained. Finish on a machine that has {missing}: genunet export {out}")
                return None
            return export(folder.path)


def _split(
    folder: RunFolder, cases: list[Case], settings: Settings, parent: ModelFolder | None
) -> tuple[list[Case], list[Case]]:
    """A resumed run keeps the split that it began with."""
    if not folder.started:
        seen = parent.lineage["training_cases"] if parent else []
        return split_by_patient(cases, settings.data.holdout, settings.seed, seen)
    folder.check_same_cases({case.name: case.cache.name for case in cases})
    record, by_name = folder.read(), {case.name: case for case in cases}
    training, held_out = (
        [by_name[name] for name in record[part]] for part in ("training_cases", "held_out_cases")
    )
    return training, held_out


def _choose_settings(
    folder: RunFolder,
    parent: ModelFolder | None,
    preset: str | None,
    config: str | Path | None,
    options: Mapping[str, Any],
) -> Settings:
    layers = [
        _inherited(parent) if parent else {},
        preset_named(preset) if preset else {},
        read_settings_file(Path(config)) if config else {},
        options,
    ]
    if folder.started:
        record = folder.read()
        stored = record["settings"]
        if preset:  # it stands for every setting, also those that it leaves at their defaults
            stored = {"budget": stored["budget"]}
        if any("budget" in layer for layer in layers):
            del stored["budget"]
        if parent and parent.lineage != record["fine_tuned_from"]:
            raise folder.another_run("other starting weights")
        chosen = combine(stored, *layers)
        folder.check_same_settings(chosen)
        return chosen
    chosen = combine(*layers)
    if not parent:
        chosen.check_from_scratch()
    if parent and chosen.network != parent.network:
        raise UsageError(
            "the preset or [network] settings ask for another network than the one to fine-tune"
        )
    if folder.model.exists():
        raise UsageError(f"{folder.model} exists and would be replaced; give a new folder with -o")
    return chosen


def _inherited(parent: ModelFolder) -> dict[str, Any]:
    return {
        "network": asdict(parent.network),
        "form": parent.form,
        "pruning": {"form": parent.cut},
        "data": {"spacing_mm": parent.spacing_mm},
        "optimizer": {"learning_rate": FINE_TUNING_RATE},
    }
