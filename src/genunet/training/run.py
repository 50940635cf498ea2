"""`genunet train`: from a folder of labelled cases to a model folder."""

import importlib.util
from collections.abc import Callable, Iterator, Mapping
from contextlib import AbstractContextManager, contextmanager, nullcontext
from pathlib import Path
from typing import Any, TypeAlias

import filelock

from genunet.errors import UsageError
from genunet.files import make_output_folder
from genunet.imaging.labels import scheme_named
from genunet.networks.config import Form
from genunet.runtime.cuda import load_network
from genunet.runtime.model_folder import ModelFolder
from genunet.training import hardware
from genunet.training.cases import check_and_cache, find_labelled
from genunet.training.export import export
from genunet.training.holdout import mean_dice
from genunet.training.loop import run_to_budget
from genunet.training.run_folder import RunFolder
from genunet.training.settings import Settings, combine, preset_named, read_settings_file
from genunet.training.split import split_by_patient
from genunet.training.trainer import Trainer

Progress: TypeAlias = Callable[[str, int], AbstractContextManager[Callable[[], None]]]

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
    device: str = "auto",
    report: Callable[[str], None] = print,
    progress: Progress = lambda description, total: nullcontext(lambda: None),
) -> Path | None:
    """Train, or resume the run in `out`, and give the model folder.

    `settings` has the TOML file's shape and wins over it. `fine_tune` is a model folder or
    "bundled". Gives None where OpenVINO is absent: `export` then finishes the run elsewhere.
    """
    folder = RunFolder(Path(out))
    parent = ModelFolder.open(fine_tune) if fine_tune else None
    chosen = _choose_settings(folder, parent, preset, config, settings or {})
    scheme = scheme_named(labels) if labels else None
    torch_device = hardware.training_device(device)
    exams, aside = find_labelled(Path(data))
    if aside:
        report(f"Leaving out {len(aside)} cases that lie in validation or test folders.")
    with _claim(folder):
        with progress("Checking cases", len(exams)) as advance:
            cases = check_and_cache(
                exams, scheme, chosen.data.spacing_mm, folder.path / "cache", advance
            )
        keys = {case.name: case.cache.name for case in cases}
        if folder.started:
            folder.check_same_cases(keys)
            origin = folder.read()["fine_tuned_from"]
        else:
            origin = parent and parent.lineage
        seen = origin["training_cases"] if origin else []
        training, held_out = split_by_patient(cases, chosen.data.holdout, chosen.seed, seen)
        trainer = Trainer(chosen, training, torch_device)
        if folder.started:
            trainer.load(folder.checkpoint)
            report(f"Resuming from step {trainer.position.step}.")
        elif parent:
            trainer.network.load_state_dict(load_network(parent).state_dict())
        record = {
            "settings": chosen.model_dump(mode="json"),
            "cases": keys,
            "training_cases": [case.name for case in training],
            "held_out_cases": [case.name for case in held_out],
            "fine_tuned_from": origin,
            "hardware": hardware.describe(torch_device),
            "held_out_dice": {},
        }
        folder.write(record)
        report(
            f"Training on {len(training)} cases, {len(held_out)} held out, "
            f"in {'bf16' if trainer.bf16 else 'fp32'} on {record['hardware']}."
        )
        run_to_budget(trainer, held_out, folder, report)
        scores = {
            form.value: mean_dice(
                trainer.network, form, held_out, chosen.data.spacing_mm, trainer.bf16
            )
            for form in (Form if held_out else ())
        }
        folder.write(record | {"held_out_dice": scores})
        if importlib.util.find_spec("openvino") is None:
            report(f"OpenVINO is not installed. Where it is, finish with: genunet export {out}")
            return None
        return export(folder.path)


def _choose_settings(
    folder: RunFolder,
    parent: ModelFolder | None,
    preset: str | None,
    config: str | Path | None,
    options: Mapping[str, Any],
) -> Settings:
    layers: list[Mapping[str, Any]] = [preset_named(preset)] if preset else []
    if parent:
        inherited = {"network": parent.network, "data": {"spacing_mm": parent.spacing_mm}}
        layers += [inherited, {"optimizer": {"learning_rate": FINE_TUNING_RATE}}]
    layers += [read_settings_file(Path(config)) if config else {}, options]
    if folder.started:
        record = folder.read()
        stored = record["settings"]
        if any("budget" in layer for layer in layers):
            del stored["budget"]
        if parent and parent.lineage != record["fine_tuned_from"]:
            raise folder.another_run("other starting weights")
        chosen = combine(stored, *layers)
        folder.check_same_settings(chosen)
        return chosen
    chosen = combine(*layers)
    if parent and chosen.network != parent.network:
        raise UsageError("[network] settings cannot change when fine-tuning: the weights fix them")
    if folder.model.exists():
        raise UsageError(f"{folder.model} exists and would be replaced; give a new folder with -o")
    return chosen


@contextmanager
def _claim(folder: RunFolder) -> Iterator[None]:
    make_output_folder(folder.path)
    try:
        lock = filelock.FileLock(folder.path / ".lock").acquire(blocking=False)
    except filelock.Timeout as error:
        raise UsageError(f"another training is running in {folder.path}") from error
    with lock:
        for leftover in folder.path.glob("**/.partial-*.*"):  # of a run that was killed
            leftover.unlink()
        yield
