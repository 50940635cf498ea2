"""Writing networks as ONNX graphs, for any size of image that preprocessing gives."""

import json
import logging
import warnings
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np
import torch

from genunet.imaging import exam
from genunet.networks.network import Network
from genunet.runtime.model_folder import GRAPH, WEIGHTS

OUTPUT = "probabilities"
LEAST_HALVED_SIZE = 1024


class _AllForms(torch.nn.Module):
    def __init__(self, network: Network) -> None:
        super().__init__()
        self.network = network

    def forward(self, image: torch.Tensor) -> list[torch.Tensor]:
        return self.network.answers(image, self.network.forms)


def write_forms_graph(network: Network, folder: Path) -> None:
    """A graph with an output for each form, which borrows the folder's weights file."""
    traced = _traced(_AllForms(network), len(exam.Sequence), network.forms)
    _write_without_weights(traced, folder / GRAPH)


def write_graph(module: torch.nn.Module, channels: int, path: Path) -> None:
    """The graph of any module that takes an image and gives probabilities."""
    _write_with_weights(_traced(module, channels, [OUTPUT]), path)


def _traced(module: torch.nn.Module, channels: int, outputs: Sequence[str]) -> Any:
    sides = dict.fromkeys((2, 3, 4), torch.export.Dim.DYNAMIC)
    logging.getLogger("torch.onnx").setLevel(logging.ERROR)
    with warnings.catch_warnings(action="ignore"):
        program = torch.onnx.export(
            module.eval(),
            (torch.zeros(1, channels, 80, 96, 112),),
            input_names=["image"],
            output_names=[str(name) for name in outputs],
            dynamic_shapes=(sides,),
            dynamo=True,
            optimize=False,  # it would fold batch norm into the weights
            verbose=False,
        )
    assert program is not None
    return program.model_proto


def _write_with_weights(model: Any, path: Path) -> None:
    import onnx

    model = _optimized(model)
    for tensor in model.graph.initializer:  # half the file, and less than bf16 arithmetic loses
        values = onnx.numpy_helper.to_array(tensor)
        if values.dtype == np.float32 and values.size >= LEAST_HALVED_SIZE:
            tensor.CopyFrom(onnx.numpy_helper.from_array(values.astype(np.float16), tensor.name))
            _widen_on_loading(model.graph, tensor)
    _save(model, path)


def _write_without_weights(model: Any, path: Path) -> None:
    """Each weight becomes a pointer into the safetensors file beside the graph."""
    import onnx

    stored = _places(path.with_name(WEIGHTS))
    for tensor in [t for t in model.graph.initializer if t.name in stored]:
        # As an input, it is beyond the optimizer's reach.
        given = onnx.helper.make_tensor_value_info(tensor.name, tensor.data_type, tensor.dims)
        model.graph.input.append(given)
        model.graph.initializer.remove(tensor)
    model = _optimized(model)
    for name in [given.name for given in model.graph.input[1:]]:
        place, (start, end) = stored[name], stored[name]["data_offsets"]
        kind = {"F16": onnx.TensorProto.FLOAT16, "F32": onnx.TensorProto.FLOAT}[place["dtype"]]
        tensor = model.graph.initializer.add(
            name=name, data_type=kind, dims=place["shape"], data_location=onnx.TensorProto.EXTERNAL
        )
        for key, value in {"location": WEIGHTS, "offset": start, "length": end - start}.items():
            tensor.external_data.add(key=key, value=str(value))
        if kind == onnx.TensorProto.FLOAT16:
            _widen_on_loading(model.graph, tensor)
    del model.graph.input[1:]
    _save(model, path)


def _places(weights: Path) -> dict[str, dict[str, Any]]:
    """A safetensors file's header, by the graph's names, with offsets from the file's start."""
    with weights.open("rb") as file:
        header = json.loads(file.read(int.from_bytes(file.read(8), "little")))
        return {
            f"network.{name}": entry
            | {"data_offsets": [file.tell() + offset for offset in entry["data_offsets"]]}
            for name, entry in header.items()
        }


def _widen_on_loading(graph: Any, tensor: Any) -> None:
    import onnx

    name, tensor.name = tensor.name, f"{tensor.name}.half"
    widen = onnx.helper.make_node("Cast", [tensor.name], [name], to=onnx.TensorProto.FLOAT)
    graph.node.insert(0, widen)


def _optimized(model: Any) -> Any:
    from onnxscript import optimizer

    model = optimizer.optimize(model)
    graph = model.graph
    # The exporter's notes are stack traces, which name the folders of the machine that trained.
    for item in (model, graph, *graph.node, *graph.initializer, *graph.input, *graph.output):
        item.ClearField("metadata_props")
    graph.ClearField("value_info")
    return model


def _save(model: Any, path: Path) -> None:
    import onnx

    path.write_bytes(model.SerializeToString())
    onnx.checker.check_model(path)
