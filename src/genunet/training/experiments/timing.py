"""What each row costs to run. Times are measured apart from training, so on a quiet machine."""

import time
from collections import defaultdict
from collections.abc import Callable
from dataclasses import dataclass, field
from functools import cache, partial
from pathlib import Path
from statistics import median
from typing import Self

import numpy as np
import torch

from genunet.errors import UsageError
from genunet.files import read_versioned, write_json
from genunet.imaging.exam import Sequence
from genunet.networks.build import build_network
from genunet.networks.config import Form, NetworkConfig
from genunet.runtime.cuda import predict_with_torch
from genunet.training import hardware
from genunet.training.checkpoint import read_checkpoint
from genunet.training.experiments.plan import Plan, Run, Trial
from genunet.training.experiments.scoring import read_scores
from genunet.training.experiments.tables import TABLES, Table
from genunet.training.run_folder import RunFolder
from genunet.training.trained import load_trained
from genunet.training.trainer import Trainer

RECORD, FORMAT, FORMAT_VERSION = "timing.json", "genunet-experiment-timing", 1
PASSES = 7
WARM_STEPS, STEPS = 2, 10


@dataclass(frozen=True)
class Timing:
    covers: str = "Times have not been measured; measure them with --only timing."
    pass_ms: dict[str, float] = field(default_factory=dict)  # by `key_of` a trial
    step_ms: dict[str, float] = field(default_factory=dict)  # by a run's name

    @classmethod
    def read(cls, study: Path) -> Self:
        if not (study / RECORD).exists():
            return cls()
        record = read_versioned(study / RECORD, FORMAT, FORMAT_VERSION)
        return cls(record["covers"], record["pass_ms"], record["step_ms"])


def key_of(trial: Trial) -> str:
    return f"{trial.run.folder.name} {trial.form}"


def measure(plan: Plan, device: torch.device) -> None:
    """Time all finished rows, of any table, in one sitting: only then are they comparable."""
    trials = [trial for table in TABLES.values() for trial in _finished(plan, table)]
    if not trials:
        raise UsageError("no run is finished, so there is nothing to time")
    cases = sorted(plan.study.testing or plan.study.training, key=lambda case: case.image.size)
    image = np.asarray(cases[len(cases) // 2].image, np.float32)
    covers = (
        f"Time is one pass of the network in torch over a whole brain of "
        f"{' x '.join(map(str, image.shape[1:]))} voxels, without reading, preparing or outlining: "
        f"the median of {PASSES}, in {'bf16' if hardware.has_fast_bf16(device) else 'fp32'} on "
        f"{hardware.describe(device)}. A step is the mean of {STEPS} at the end of training."
    )
    timing = Timing(covers, _pass_ms(trials, image, device), _step_ms(trials, device))
    header = {"format": FORMAT, "format_version": FORMAT_VERSION}
    write_json(plan.study.path / RECORD, header | vars(timing))


@cache
def parameters(config: NetworkConfig, form: Form) -> int:
    """The weights that an answer in this form depends on."""
    network = build_network(config).eval()
    network(torch.zeros(1, len(Sequence), 48, 48, 48), form).sum().backward()
    return sum(weight.numel() for weight in network.parameters() if weight.grad is not None)


def _finished(plan: Plan, table: Table) -> list[Trial]:
    try:
        return [trial for trial in plan.trials_of(table) if trial.finished]
    except UsageError:  # the data or the recipe does not allow that table
        return []


def _pass_ms(trials: list[Trial], image: np.ndarray, device: torch.device) -> dict[str, float]:
    passes: dict[object, Callable[[], object]] = {}
    kinds = {key_of(t): (t.run.settings.network, Form(read_scores(t)["form"])) for t in trials}
    for trial in trials:
        if (kind := kinds[key_of(trial)]) not in passes:
            network = load_trained(trial.run.folder).network
            network.to(device, memory_format=torch.channels_last_3d)  # type: ignore[call-overload]
            bf16 = hardware.has_fast_bf16(device)
            passes[kind] = partial(predict_with_torch, network, kind[1], image, bf16)
    times = defaultdict(list)
    for _ in range(1 + PASSES):  # in turns, so that a slow spell costs every row alike
        for what, one_pass in passes.items():
            times[what].append(_ms(one_pass))
    return {key: median(times[kind][1:]) for key, kind in kinds.items()}


def _step_ms(trials: list[Trial], device: torch.device) -> dict[str, float]:
    times, by_kind = {}, {}
    for run in {trial.run.folder: trial.run for trial in trials}.values():
        # Seeds and folds change nothing in a step's work, unless they are pruned differently.
        cut = read_checkpoint(RunFolder(run.folder).checkpoint)[1].cut
        kind = run.settings.model_copy(update={"seed": 0}).model_dump_json(), cut
        if kind not in by_kind:
            by_kind[kind] = _mean_step_ms(run, device)
        times[run.folder.name] = by_kind[kind]
    return times


def _mean_step_ms(run: Run, device: torch.device) -> float:
    trainer = Trainer(run.settings, list(run.split.training), device)
    trainer.load(RunFolder(run.folder).checkpoint)
    times = [_ms(lambda: trainer.step()["loss"].item()) for _ in range(WARM_STEPS + STEPS)]
    return sum(times[WARM_STEPS:]) / STEPS


def _ms(work: Callable[[], object]) -> float:
    began = time.perf_counter()
    work()
    return 1000 * (time.perf_counter() - began)
