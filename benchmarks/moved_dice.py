"""The Dice lost when each sequence is first moved by 20 degrees and 15 mm.

Usage: moved_dice.py BRATS_FOLDER
"""

import sys
from collections import defaultdict
from pathlib import Path

import numpy as np
from labelled import labelled_exams, region_dice
from registration import Way, move_exam

import genunet


def main(folder):
    segmenter, rng = genunet.Segmenter(), np.random.default_rng(0)
    scores = defaultdict(list)
    for exam, truth in labelled_exams(folder):
        moved = {way: move_exam(exam, way, rng)[0] for way in (Way.HEADER, Way.RESAMPLED)}
        for way, variant in {"unmoved": exam, **moved}.items():
            labels = segmenter.predict(segmenter.prepare(variant)).labels
            scores[way].append(region_dice(labels, truth))
    for way, rows in scores.items():
        print(f"{way}: WT / TC / ET " + " / ".join(f"{mean:.3f}" for mean in np.mean(rows, 0)))


if __name__ == "__main__":
    main(Path(sys.argv[1]))
