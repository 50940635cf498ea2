"""Writing the brain extractor's folder, with its graph checked against torch and then scored."""

from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import numpy as np
import torch

from genunet.errors import GenunetError
from genunet.evaluation.overlap import dice
from genunet.imaging.resampling import resample
from genunet.imaging.volume import Volume
from genunet.networks.brain import BrainNet
from genunet.preprocessing.brain import extract_with
from genunet.preprocessing.brain_input import SPACING_MM, network_input
from genunet.runtime.brain_model import BrainModel, write_description
from genunet.runtime.model_folder import DESCRIPTION, GRAPH
from genunet.training.brain.heads import Head
from genunet.training.export import MAX_DIFFERENCE
from genunet.training.graphs import write_graph


def export(
    network: BrainNet, folder: Path, example: Head, held_out: list[Head], record: dict[str, Any]
) -> None:
    module = torch.nn.Sequential(network, torch.nn.Sigmoid()).eval()
    with TemporaryDirectory(dir=folder.parent) as scratch:
        draft = Path(scratch)
        write_graph(module, 1, draft / GRAPH)
        write_description(draft, {})
        model = BrainModel(draft, bf16=False)
        difference = _largest_difference(module, model, example)
        if not difference <= MAX_DIFFERENCE:
            raise GenunetError(f"the ONNX graph differs from torch by {difference:.3g}")
        scores = {head.name: round(_dice(model, head), 4) for head in held_out}
        checks = {"onnx_difference": difference, "held_out_dice": scores}
        write_description(draft, checks | {"training": record})
        folder.mkdir(exist_ok=True)
        for name in (GRAPH, DESCRIPTION):
            (draft / name).replace(folder / name)


def as_volume(voxels: torch.Tensor) -> Volume:
    return Volume(voxels.numpy(), np.diag([SPACING_MM] * 3 + [1.0]))


def _largest_difference(module: torch.nn.Module, model: BrainModel, head: Head) -> float:
    image = network_input(as_volume(head.image))
    assert image is not None
    with torch.inference_mode():
        expected = module(torch.from_numpy(image.voxels.T)[None, None])[0, 0].numpy().T
    return float(np.abs(model.predict(image.voxels) - expected).max())


def _dice(model: BrainModel, head: Head) -> float:
    image = as_volume(head.image)
    found = resample(extract_with(model, [image]).probability, image.grid)
    return dice(found.voxels > 0.5, head.brain.numpy() > 0.5)
