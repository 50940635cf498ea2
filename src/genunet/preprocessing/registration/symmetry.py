"""A head's own plane of symmetry."""

from itertools import product

import numpy as np

from genunet.imaging.volume import Affine, Volume
from genunet.preprocessing.registration.climb import climb
from genunet.preprocessing.registration.images import blurred
from genunet.preprocessing.registration.patches import draw_patches
from genunet.preprocessing.registration.poses import Points

SLANTS = np.tan(np.radians(np.arange(-42, 43, 7)))
WIDTH_MM = 8.0
TRIES = 4


def find_reflection(head: Volume, cranium: Points) -> Affine:
    """The pose that takes each side of the head to the other."""
    image = blurred(head, WIDTH_MM, WIDTH_MM / 2)
    patches = draw_patches(image, cranium, 512, WIDTH_MM)
    starts = []
    for normal in product([1], SLANTS, SLANTS):
        across = 2 * np.outer(normal, normal) / np.dot(normal, normal)
        pose = np.eye(4)
        pose[:3] += np.column_stack([-across, across @ patches.center])
        starts.append(pose)
    starts.sort(key=lambda pose: -np.dot(*patches.each_likeness(image, pose)))
    peaks = (climb(patches, image, start, 0.3) for start in starts[:TRIES])
    return max(peaks, key=lambda peak: peak[1])[0]
