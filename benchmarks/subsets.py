"""Mean Dice for each of the 15 subsets of sequences, as a Markdown table.

Usage: subsets.py BRATS_FOLDER
A figure in brackets is of a region that `segment` reports as not assessable for that subset.
"""

import sys
from dataclasses import replace
from itertools import combinations
from pathlib import Path

import numpy as np
from labelled import labelled_exams, region_dice

import genunet
from genunet.imaging.exam import Sequence
from genunet.imaging.labels import Region
from genunet.segmentation.support import NEEDS_ONE_OF

SUBSETS = [subset for count in (4, 3, 2, 1) for subset in combinations(Sequence, count)]


def main(folder):
    segmenter = genunet.Segmenter()
    scores = {subset: [] for subset in SUBSETS}
    for exam, truth in labelled_exams(folder):
        for subset in SUBSETS:
            try:
                prepared = segmenter.prepare(
                    replace(exam, volumes={s: exam.volumes[s] for s in subset})
                )
            except genunet.InputError as error:
                print(f"{exam.name}, {' '.join(subset)}, counted as 0: {error}", file=sys.stderr)
                scores[subset].append([0, 0, 0])
                continue
            found = segmenter.predict(prepared, tuple(Region))
            scores[subset].append(region_dice(found.labels, truth))
    print("| Sequences | WT | TC | ET |\n|---|---|---|---|")
    for subset, rows in scores.items():
        cells = [
            f"{mean:.3f}" if set(subset) & set(NEEDS_ONE_OF[region]) else f"({mean:.2f})"
            for region, mean in zip(Region, np.mean(rows, 0), strict=True)
        ]
        print(f"| {', '.join(s.display for s in subset)} | {' | '.join(cells)} |")


if __name__ == "__main__":
    main(Path(sys.argv[1]))
