"""Turning a run's checkpoint into a model folder, whose ONNX graph is checked against torch."""

import importlib.util
import logging
import shutil
import warnings
from pathlib import Path

import numpy as np
import torch
from safetensors.torch import save

from genunet import __version__
from genunet.errors import GenunetError, UsageError
from genunet.imaging.exam import Sequence
from genunet.networks.config import Form
from genunet.networks.network import Network
from genunet.preprocessing import prepare as preprocessing
from genunet.runtime import model_folder
from genunet.runtime.cuda import predict_with_torch
from genunet.sources.synthetic import draw_exam
from genunet.training.run_folder import RunFolder
from genunet.training.trained import load_trained

MAX_DIFFERENCE = 0.02  # in any voxel's probability; the graph's weights are rounded to float16
LEAST_HALVED_SIZE = 1024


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
    record, network, settings, position = (
        folder.read(),
        trained.network,
        trained.settings,
        trained.position,
    )
    weights = {n: t.half() if t.ndim > 1 else t for n, t in network.state_dict().items()}
    network.load_state_dict(weights)

    draft = folder.path / ".partial-model"
    shutil.rmtree(draft, ignore_errors=True)
    draft.mkdir()
    (draft / model_folder.WEIGHTS).write_bytes(save(weights))
    write_onnx(network, trained.form, draft / model_folder.GRAPH)
    difference = _largest_difference(network, trained.form, draft, settings.data.spacing_mm)
    if not difference <= MAX_DIFFERENCE:
        raise GenunetError(f"the ONNX graph differs from torch by {difference:.3g} in probability")
    model_folder.write_description(
        draft,
        {
            "genunet_version": __version__,
            "network": record["settings"]["network"],
            "form": trained.form.value,
            "forms": list(network.forms),
            "sequences": list(Sequence),
            "spacing_mm": settings.data.spacing_mm,
            "preprocessing_version": preprocessing.VERSION,
            "onnx_difference": difference,
            "training": {key: value for key, value in record.items() if key in _KEPT}
            | {
                "steps": position.step,
                "minutes": round(position.seconds / 60, 2),
                "adversary_stopped_at": position.adversary_stopped_at,
                "pruned_to": position.cut,
                "pruned_at": position.pruned_at,
            },
        },
    )
    folder.model.mkdir(exist_ok=True)
    for name in (model_folder.WEIGHTS, model_folder.GRAPH, model_folder.DESCRIPTION):
        (draft / name).replace(folder.model / name)
    draft.rmdir()
    return folder.model


_KEPT = {
    "settings",
    "training_cases",
    "held_out_cases",
    "held_out_dice",
    "fine_tuned_from",
    "hardware",
}


class _InForm(torch.nn.Module):
    def __init__(self, network: Network, form: Form) -> None:
        super().__init__()
        self.network, self.form = network, form

    def forward(self, image: torch.Tensor) -> torch.Tensor:
        return self.network(image, self.form)


def write_onnx(network: Network, form: Form, path: Path) -> None:
    """One form's graph, for any size that preprocessing gives."""
    write_graph(_InForm(network, form), len(Sequence), path)


def write_graph(module: torch.nn.Module, channels: int, path: Path) -> None:
    """The graph of any module that takes an image and gives probabilities."""
    import onnx

    sides = dict.fromkeys((2, 3, 4), torch.export.Dim.DYNAMIC)
    logging.getLogger("torch.onnx").setLevel(logging.ERROR)
    with warnings.catch_warnings(action="ignore"):
        program = torch.onnx.export(
            module.eval(),
            (torch.zeros(1, channels, 80, 96, 112),),
            input_names=["image"],
            output_names=["probabilities"],
            dynamic_shapes=(sides,),
            dynamo=True,
            verbose=False,
        )
    assert program is not None
    model = program.model_proto
    graph = model.graph
    # The exporter's notes are stack traces, which name the folders of the machine that trained.
    for item in (model, graph, *graph.node, *graph.value_info, *graph.input, *graph.output):
        item.ClearField("metadata_props")
    graph.ClearField("value_info")
    for tensor in graph.initializer:  # half the file, and less than bf16 arithmetic loses
        values, name = onnx.numpy_helper.to_array(tensor), tensor.name
        if values.dtype == np.float32 and values.size >= LEAST_HALVED_SIZE:
            tensor.CopyFrom(onnx.numpy_helper.from_array(values.astype(np.float16), f"{name}.half"))
            widen = onnx.helper.make_node("Cast", [tensor.name], [name], to=onnx.TensorProto.FLOAT)
            graph.node.insert(0, widen)
    onnx.checker.check_model(model)
    onnx.save(model, path)


def _largest_difference(network: Network, form: Form, folder: Path, spacing_mm: float) -> float:
    from genunet.runtime.cpu import CpuRuntime

    image = preprocessing.prepare(draw_exam().exam, spacing_mm, trust_names=True).image.voxels.T
    from_graph = CpuRuntime(folder / model_folder.GRAPH, bf16=False).predict(image)
    return float(np.abs(from_graph - predict_with_torch(network, form, image, bf16=False)).max())
