"""`genunet train`: from a folder of labelled cases to a model folder."""

from collections.abc import Callable, Mapping
from dataclasses import asdict
from pathlib import Path
from typing import Any

from genunet.errors import InputError, UsageError
from genunet.imaging.labels import scheme_named
from genunet.networks.config import Form
from genunet.progress import Progress, no_progress
from genunet.runtime.cuda import load_network
from genunet.runtime.model_folder import ModelFolder
from genunet.training import hardware
from genunet.training.cases import Case, check_and_cache, find_labelled, remarks
from genunet.training.export import export, missing_packages
from genunet.training.holdout import mean_dice
from genunet.training.loop import run_to_budget
from genunet.training.run_folder import RunFolder
from genunet.training.settings import Settings, combine, preset_named, read_settings_file
from genunet.training.split import split_by_patient
from genunet.training.trainer import Trainer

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
    """
    folder = RunFolder(Path(out))
    parent = ModelFolder.open(fine_tune) if fine_tune else None
    chosen = _choose_settings(folder, parent, preset, config, settings or {})
    labels = labels or (folder.read().get("labels") if folder.started else None)
    scheme = scheme_named(labels) if labels else None
    torch_device = hardware.training_device(device)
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
        record = _record_of_cases(folder, cases, chosen, parent)
        record |= {
            "settings": chosen.model_dump(mode="json"),
            "labels": labels,
            "hardware": hardware.describe(torch_device),
            "held_out_dice": {},
        }
        by_name = {case.name: case for case in cases}
        training = [by_name[name] for name in record["training_cases"]]
        held_out = [by_name[name] for name in record["held_out_cases"]]
        trainer = Trainer(chosen, training, torch_device)
        if folder.started:
            trainer.load(folder.checkpoint)
            report(f"Resuming from step {trainer.position.step}.")
        elif parent:
            trainer.network.load_state_dict(load_network(parent).state_dict())
        folder.write(record)
        if not folder.started:  # a run that is killed at once must resume as this same run
            trainer.save(folder.checkpoint)
        if chosen.data.holdout and not held_out:
            report("No patient can be held out: too few, or the starting weights have seen them.")
        report(
            f"Training on {len(training)} of {len(cases)} cases, {len(held_out)} held out, "
            f"in {'bf16' if trainer.bf16 else 'fp32'} on {record['hardware']}."
        )
        run_to_budget(trainer, held_out, folder, report)
        folder.write(record | {"held_out_dice": _score_forms(trainer, held_out, report)})
        if missing := ", ".join(missing_packages()):
            report(f"Trained. Finish on a machine that has {missing}: genunet export {out}")
            return None
        return export(folder.path)


def _record_of_cases(
    folder: RunFolder, cases: list[Case], settings: Settings, parent: ModelFolder | None
) -> dict[str, Any]:
    """Which cases play which part. A resumed run keeps the split that it began with."""
    keys = {case.name: case.cache.name for case in cases}
    if folder.started:
        folder.check_same_cases(keys)
        return folder.read()
    origin = parent.lineage if parent else None
    seen = origin["training_cases"] if origin else []
    training, held_out = split_by_patient(cases, settings.data.holdout, settings.seed, seen)
    if not any(any(case.facts["counts"][1:]) for case in training):
        raise InputError("no case to train on has any tumor in its labels")
    return {
        "cases": keys,
        "training_cases": [case.name for case in training],
        "held_out_cases": [case.name for case in held_out],
        "fine_tuned_from": origin,
    }


def _score_forms(
    trainer: Trainer, held_out: list[Case], report: Callable[[str], None]
) -> dict[str, dict[str, float]]:
    scores = {}
    for form in Form if held_out else ():
        spacing_mm = trainer.settings.data.spacing_mm
        scores[form.value] = mean_dice(trainer.network, form, held_out, spacing_mm, trainer.bf16)
        figures = " / ".join(f"{score:.3f}" for score in scores[form.value].values())
        report(f"Held-out Dice, WT / TC / ET: {figures}  {form}")
    return scores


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
        "data": {"spacing_mm": parent.spacing_mm},
        "optimizer": {"learning_rate": FINE_TUNING_RATE},
    }
