"""A line as one row of figures, which the CSV file and the Markdown page both show."""

from collections.abc import Iterable
from typing import Any

import numpy as np

from genunet.evaluation.conventions import PAPER_SCORES, REGION_SCORES
from genunet.imaging.labels import Region
from genunet.networks.config import Form
from genunet.training.checkpoint import read_checkpoint
from genunet.training.experiments.lines import Difference, Line
from genunet.training.experiments.plan import Run
from genunet.training.experiments.scoring import read_scores
from genunet.training.experiments.tables import Published
from genunet.training.experiments.timing import Timing, key_of, parameters
from genunet.training.experiments.working import training_seconds
from genunet.training.run_folder import RunFolder
from genunet.training.settings import DEFAULT_STEPS

PAPERS = {key: PAPER_SCORES[key] for key in ("pa", "miou", "p", "r")}
REGIONAL = {key: REGION_SCORES[key] for key in ("dice", "hd95_mm", "lesion_dice")}
BRANCH_SIGNS = ("fusion_weight", "sample_variance", "discriminator_accuracy", "kl")


def by_region(score: str) -> list[str]:
    return [f"{score}_{region.short.lower()}" for region in Region]


SCORES = [*PAPERS, *(key for score in REGIONAL for key in by_region(score))]


def record_of(line: Line, timing: Timing) -> dict[str, Any]:
    runs = [trial.run for trial in line.trials]
    forms = [Form(read_scores(trial)["form"]) for trial in line.trials]
    counts = [parameters(run.settings.network, form) for run, form in zip(runs, forms, strict=True)]
    branched = [r for r, f in zip(runs, forms, strict=True) if r.settings.network.runs_branch(f)]
    record = {
        "row": line.name,
        "cases": len(line.cases),
        "seeds": len(line.scores),
        "form": " ".join(dict.fromkeys(forms)),
        **{score: float(line.values(score).mean()) for score in SCORES},
        **{f"{key}_median": float(np.median(line.values(key))) for key in by_region("hd95_mm")},
        "parameters": round(sum(counts) / len(counts)),
        "ms": _mean(timing.pass_ms.get(key_of(trial)) for trial in line.trials),
        "step_ms": _mean(timing.step_ms.get(run.folder.name) for run in runs),
        "training_seconds": _mean(_training_seconds(run, timing) for run in runs),
        **_branch_signs(branched),
        **{f"paper_{key}": getattr(line.published, key, None) for key in Published._fields},
        "baseline": line.baseline and line.baseline.name,
        "paired": line.baseline and line.is_paired,
    }
    for score in SCORES:
        difference = line.difference(score)
        for part in Difference._fields:
            record[f"{score}_difference_{part}"] = getattr(difference, part, None)
    return record | {"runs": " ".join(run.folder.name for run in runs)}


def _branch_signs(runs: list[Run]) -> dict[str, Any]:
    """The mean of the runs' last logged values, and each one's step of the stop rule."""
    lasts, stops = [], []
    for run in runs:
        position = read_checkpoint(RunFolder(run.folder).checkpoint)[1]
        lasts.append({key: value for row in position.history for key, value in row.items()})
        if run.settings.network.generator.is_adversarial:
            stops.append(str(position.adversary_stopped_at or "never"))
    signs = {sign: _mean(last.get(sign) for last in lasts) for sign in BRANCH_SIGNS}
    return signs | {"stop_rule_step": " ".join(stops) or None}


def _training_seconds(run: Run, timing: Timing) -> float | None:
    noted, step_ms = training_seconds(run), timing.step_ms.get(run.folder.name)
    if noted is None and step_ms:
        return step_ms / 1000 * (run.settings.budget.steps or DEFAULT_STEPS)
    return noted


def _mean(values: Iterable[float | None]) -> float | None:
    given = list(values)
    known = [value for value in given if value is not None]
    return sum(known) / len(known) if 0 < len(known) == len(given) else None
