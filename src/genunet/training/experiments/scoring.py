"""Scoring a finished run on its test cases, as `segment` and then `evaluate` would."""

from dataclasses import asdict
from typing import Any

import numpy as np
import torch

from genunet.evaluation.scores import Scores, score_labels
from genunet.files import read_versioned, replacing, write_json
from genunet.imaging.volume import Volume
from genunet.networks.config import Form
from genunet.pipeline.blas import one_blas_thread
from genunet.runtime.cuda import predict_with_torch
from genunet.runtime.forms import AUTO, automatic_choice
from genunet.segmentation.outline import outline
from genunet.training.experiments.plan import OWN_FORM, Trial
from genunet.training.experiments.references import Reference
from genunet.training.hardware import has_fast_bf16
from genunet.training.run_folder import RunFolder
from genunet.training.trained import Trained

FORMAT, FORMAT_VERSION = "genunet-experiment-scores", 1


@one_blas_thread()
def score(trial: Trial, trained: Trained, device: torch.device) -> None:
    form, network = _form(trial, trained), trained.network
    network.to(device, memory_format=torch.channels_last_3d)  # type: ignore[call-overload]
    cases, slices = {}, []
    for case in trial.run.split.testing:
        reference, image = Reference.of(case), np.asarray(case.image, np.float32)
        maps = predict_with_torch(network, form, image, has_fast_bf16(device))
        brain, truth = reference.brain, reference.labels
        labels = outline(Volume(maps.T, brain.affine), brain, truth.grid).labels.voxels
        cases[case.name] = _flat(score_labels(labels, truth))
        slices.append(reference.cut(labels).copy())
    with replacing(trial.slices) as partial:
        np.savez_compressed(partial, *slices)
    header = {"format": FORMAT, "format_version": FORMAT_VERSION}
    write_json(trial.scores, header | {"form": form.value, "cases": cases})


def read_scores(trial: Trial) -> dict[str, Any]:
    """The `form` that ran, and the `cases`' scores, in the order of the stored slices."""
    return read_versioned(trial.scores, FORMAT, FORMAT_VERSION)


def _form(trial: Trial, trained: Trained) -> Form:
    if trial.form == OWN_FORM:
        return trained.form
    if trial.form != AUTO:
        return Form(trial.form)
    record = RunFolder(trial.run.folder).read()
    return automatic_choice(record, trained.form, trained.network.forms).form


def _flat(scores: Scores) -> dict[str, Any]:
    return asdict(scores.paper) | {
        f"{name}_{region.short.lower()}": value
        for region, of_region in scores.regions.items()
        for name, value in asdict(of_region).items()
    }
