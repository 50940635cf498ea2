"""Running a graph's inner convolutions on bytes. The image and the answer stay in floats."""

from collections.abc import Iterable, Mapping
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

# By a feature map's name: the value of one level in each of its channels.
Steps: TypeAlias = Mapping[str, NDArray[np.float32]]

LEVELS = 256
NEGATIVE_LEVELS = 16  # little passes a leaky ReLU below zero
LARGEST_WEIGHT = 63  # with 127, sums of products overflow on processors without VNNI
LEAST_STEP = 1e-6
OVER_CHANNELS = (1, -1, 1, 1, 1)


def measure_steps(core: Any, graph: Any, images: Iterable[NDArray[np.float32]]) -> Steps:
    """Steps with which the levels span all that these images bring about."""
    from openvino import Model, opset13

    maps = {node.input_value(0).any_name: node.input_value(0) for node in _convolutions(graph)}
    ends = [
        reduce(features, [0, 2, 3, 4]).output(0)
        for features in maps.values()
        for reduce in (opset13.reduce_min, opset13.reduce_max)
    ]
    measuring = core.compile_model(Model(ends, graph.get_parameters()), "CPU")
    by_end = list(zip(*(measuring([image[None]]).to_tuple() for image in images), strict=True))
    return {
        name: np.maximum(
            np.min(lows, 0) / -NEGATIVE_LEVELS, np.max(highs, 0) / (LEVELS - 1 - NEGATIVE_LEVELS)
        ).clip(min=LEAST_STEP)
        for name, lows, highs in zip(maps, by_end[::2], by_end[1::2], strict=True)
    }


def quantize(graph: Any, steps: Steps) -> None:
    """Mark the graph in place, in the way that OpenVINO compiles to integer kernels."""
    from openvino import opset13

    low, high = np.float32(-NEGATIVE_LEVELS), np.float32(LEVELS - 1 - NEGATIVE_LEVELS)
    rounded = {}
    for node in _convolutions(graph):
        features, kernel = node.input_values()
        step = steps[features.any_name].reshape(OVER_CHANNELS)
        if features.any_name not in rounded:
            rounded[features.any_name] = opset13.fake_quantize(
                features, low * step, high * step, low, high, LEVELS
            )
        weights = kernel.get_node().data * step  # since the maps now count in levels
        scale = np.abs(weights).max((1, 2, 3, 4), keepdims=True).clip(min=1e-12) / LARGEST_WEIGHT
        whole = opset13.constant(np.rint(weights / scale).astype(np.int8))
        node.set_argument(0, rounded[features.any_name].output(0))
        node.set_argument(1, opset13.multiply(opset13.convert(whole, "f32"), scale).output(0))
    graph.validate_nodes_and_infer_types()


def _convolutions(graph: Any) -> list[Any]:
    """Those that follow an activation, but for the last, which gives the logits."""
    from openvino import passes

    folding = passes.Manager()
    folding.register_pass(passes.ConstantFolding())  # so that each kernel is one constant
    folding.run_passes(graph)
    nodes = [node for node in graph.get_ordered_ops() if node.get_type_name() == "Convolution"]
    return [
        node
        for node in nodes[:-1]
        if node.input_value(0).get_node().get_type_name() in ("PRelu", "Relu")
    ]
