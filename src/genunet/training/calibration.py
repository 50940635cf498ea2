"""Fitting int8 arithmetic to a model, and keeping it only where it costs next to no Dice."""

import numpy as np
from numpy.typing import NDArray

from genunet.imaging.labels import Region
from genunet.preprocessing.prepare import SIZE_MULTIPLE as BLOCK
from genunet.runtime.cpu import X86, CpuRuntime, read_graph
from genunet.runtime.int8 import Steps, measure_steps
from genunet.runtime.model_folder import ModelFolder
from genunet.runtime.precision import Precision
from genunet.training.cases import Case

MAX_DICE_COST = 0.003  # in any region
LEAST_CASES, MOST_CASES = 10, 32


def calibrate(model: ModelFolder, cases: list[Case]) -> tuple[Steps | None, float | None]:
    """The steps, if they are good enough, and their cost on cases that did not set them."""
    if len(cases) < LEAST_CASES or not X86:
        return None, None
    cases = [cases[i] for i in np.unique(np.linspace(0, len(cases) - 1, MOST_CASES).astype(int))]
    graph, form = model.graph(), model.form.value
    steps = measure_steps(*read_graph(graph, form), (_around_tumor(c)[0] for c in cases[::2]))
    exact, rounded = (
        _pooled_dice(CpuRuntime(graph, precision, form, steps), cases[1::2])
        for precision in (Precision.FP32, Precision.INT8)
    )
    cost = float(np.max(exact - rounded))
    return steps if cost < MAX_DICE_COST else None, cost


def _around_tumor(case: Case) -> tuple[NDArray[np.float32], NDArray[np.uint8]]:
    """Whole blocks, with at least half of one around the tumor."""
    box = tuple(
        slice(max(round(side.start / BLOCK) - 1, 0) * BLOCK, (round(side.stop / BLOCK) + 1) * BLOCK)
        for side in case.tumor_box
    )
    return np.ascontiguousarray(case.image[:, *box], np.float32), case.labels[box]


def _pooled_dice(runtime: CpuRuntime, cases: list[Case]) -> NDArray[np.float64]:
    """Over all the cases' voxels, since one voxel can move a mean by the share of a case."""
    overlap, total = np.zeros((2, len(Region)))
    for case in cases:
        image, truth = _around_tumor(case)
        labels = runtime.predict(image).argmax(0).astype(np.uint8)
        for index, region in enumerate(Region):
            found, wanted = region.mask(labels), region.mask(truth)
            overlap[index] += np.count_nonzero(found & wanted)
            total[index] += np.count_nonzero(found) + np.count_nonzero(wanted)
    return 2 * overlap / total.clip(min=1)
