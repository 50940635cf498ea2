"""Turning a run's checkpoint into a model folder, whose ONNX graph is checked against torch."""

import importlib.util
import shutil
from pathlib import Path
from typing import Any

import numpy as np
from safetensors.torch import save

from genunet import __version__
from genunet.errors import GenunetError, UsageError
from genunet.imaging.exam import Sequence
from genunet.networks.network import Network
from genunet.preprocessing import prepare as preprocessing
from genunet.runtime.choice import open_runtime
from genunet.runtime.cuda import predict_with_torch
from genunet.runtime.model_folder import (
    DESCRIPTION,
    FILES,
    INT8_STEPS,
    WEIGHTS,
    ModelFolder,
    write_description,
)
from genunet.runtime.precision import Precision
from genunet.sources.synthetic import draw_exam
from genunet.training.calibration import calibrate
from genunet.training.graphs import write_forms_graph
from genunet.training.run_folder import RunFolder
from genunet.training.trained import Trained, load_trained

MAX_DIFFERENCE = 0.02  # in any voxel's probability
KEPT_OF_THE_RUN = {
    "settings",
    "training_cases",
    "held_out_cases",
    "held_out_dice",
    "fine_tuned_from",
    "hardware",
}


def missing_packages() -> list[str]:
    """What export needs and training does not, as far as it is absent here."""
    return [
        name for name in ("onnx", "onnxscript", "openvino") if not importlib.util.find_spec(name)
    ]


def export(run: str | Path) -> Path:
    """Write RUN/model from the run's latest checkpoint."""
    folder, trained = RunFolder(Path(run)), load_trained(run)
    if missing := missing_packages():
        raise UsageError(f"export needs more packages; run: pip install {' '.join(missing)}")
    network, description = trained.network, _description(trained, folder.read())
    weights = {n: t.half() if t.ndim > 1 else t for n, t in network.state_dict().items()}
    network.load_state_dict(weights)

    draft = folder.path / ".partial-model"
    shutil.rmtree(draft, ignore_errors=True)
    draft.mkdir()
    (draft / WEIGHTS).write_bytes(save(weights))
    write_forms_graph(network, draft)
    write_description(draft, description)
    difference = _largest_difference(network, ModelFolder.open(draft))
    if not difference <= MAX_DIFFERENCE:
        raise GenunetError(f"the ONNX graph differs from torch by {difference:.3g} in probability")
    cases = [case for case in folder.training_cases() if case.is_cached]
    steps, cost = calibrate(ModelFolder.open(draft), cases)
    if steps:
        np.savez(draft / INT8_STEPS, allow_pickle=False, **steps)
    write_description(draft, description | {"onnx_difference": difference, "int8_dice_cost": cost})
    folder.model.mkdir(exist_ok=True)
    for name in (*FILES, DESCRIPTION):
        if (draft / name).exists():
            (draft / name).replace(folder.model / name)
        else:
            (folder.model / name).unlink(missing_ok=True)
    draft.rmdir()
    return folder.model


def _description(trained: Trained, record: dict[str, Any]) -> dict[str, Any]:
    position = trained.position
    return {
        "genunet_version": __version__,
        "network": record["settings"]["network"],
        "form": trained.form,
        "forms": trained.network.forms,
        "sequences": list(Sequence),
        "spacing_mm": trained.settings.data.spacing_mm,
        "preprocessing_version": preprocessing.VERSION,
        "training": {key: value for key, value in record.items() if key in KEPT_OF_THE_RUN}
        | {
            "steps": position.step,
            "minutes": round(position.seconds / 60, 2),
            "adversary_stopped_at": position.adversary_stopped_at,
            "pruned_to": position.cut,
            "pruned_at": position.pruned_at,
        },
    }


def _largest_difference(network: Network, model: ModelFolder) -> float:
    """Over every form, each run as `segment` will run it."""
    exam = draw_exam(spacing_mm=model.spacing_mm).exam
    image = preprocessing.prepare(exam, model.spacing_mm, trust_names=True).image.voxels.T
    differences = []
    for form in model.forms:
        from_graph = open_runtime(model, form, "cpu", Precision.FP32).predict(image)
        differences.append(
            np.abs(from_graph - predict_with_torch(network, form, image, False)).max()
        )
    return float(np.max(differences))
