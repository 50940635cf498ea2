"""Which uncertainty map finds the wrong voxels best, by average precision.

Usage: uncertainty.py BRATS_FOLDER [MODEL]    (needs the train extra)
"""

import sys
from collections import defaultdict
from pathlib import Path

import numpy as np
import torch
from labelled import labelled_exams

import genunet
from genunet.imaging.labels import CLASSES, Region
from genunet.imaging.resampling import resample
from genunet.networks.config import Form
from genunet.networks.layers import Lattice
from genunet.networks.network import Lesson
from genunet.runtime.cuda import load_network
from genunet.segmentation.flips import average_over_flips
from genunet.segmentation.uncertainty import doubt

MEMBERS = np.array([[t in region.tissues for t in CLASSES] for region in Region], np.float32)
SAMPLES = 3
SPARSE = np.s_[..., ::2, ::2, ::2]


def regions(probabilities):
    return np.tensordot(MEMBERS, np.asarray(probabilities), 1)


def average_precision(score, wrong):
    hits = wrong[np.argsort(-score)]
    return (np.cumsum(hits) / np.arange(1, len(hits) + 1))[hits].mean()


@torch.no_grad()
def candidates(network, runtime, image):
    batch = torch.from_numpy(image)[None].contiguous(memory_format=torch.channels_last_3d)
    lesson = Lesson(
        Form.FULL, Lattice((2, 2, 2), (0, 0, 0)), torch.ones(1), torch.zeros_like(batch)
    )
    outputs = network.eval().supervised(batch, lesson)
    main = regions(outputs.leading[0][SPARSE])
    heads = [main, *(regions(head[0]) for head in outputs.shallow)]
    network.generator.train()
    samples = [regions(network(batch, Form.FULL)[0][SPARSE]) for _ in range(SAMPLES)]
    over_flips = average_over_flips(runtime.predict(image), runtime.predict, image)
    return main, {
        "flips": doubt(list(regions(over_flips[SPARSE]))),
        "one pass": doubt(list(main)),
        "heads disagree": np.std(heads, 0).max(0),
        "branch disagrees": np.abs(main - regions(outputs.branch.own[0])).max(0),
        "generator samples": np.std(samples, 0).max(0),
    }


def main(folder, model=None):
    segmenter = genunet.Segmenter(model)
    network = load_network(segmenter.model).to(memory_format=torch.channels_last_3d)
    scores = defaultdict(list)
    for exam, truth in labelled_exams(folder):
        prepared = segmenter.prepare(exam)
        labels = resample(truth, prepared.brain.grid).voxels.T[SPARSE]
        brain = prepared.brain.voxels.T[SPARSE]
        answer, maps = candidates(network, segmenter.runtime, prepared.image.voxels.T)
        wrong = ((answer > 0.5) != [region.mask(labels) for region in Region]).any(0)
        for name, values in maps.items():
            scores[name].append(average_precision(values[brain], wrong[brain]))
    for name, values in scores.items():
        print(f"{name}: {np.mean(values):.3f} over {len(values)} cases")


if __name__ == "__main__":
    main(Path(sys.argv[1]), *sys.argv[2:])
