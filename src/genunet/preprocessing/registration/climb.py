"""From a pose to the nearest peak of likeness, by BFGS. SciPy's takes too long to import."""

import numpy as np

from genunet.imaging.volume import Affine, Volume
from genunet.preprocessing.registration.patches import ARM_MM, Patches
from genunet.preprocessing.registration.poses import rigid

MOST_STEPS = 30


def climb(patches: Patches, moving: Volume, pose: Affine, within_mm: float) -> tuple[Affine, float]:
    """The peak's pose and likeness."""
    likeness, gradient = patches.likeness(moving, pose)
    reach = patches.radius_mm
    # A peak is about as wide as a patch, which gives a first guess at its inverse curvature.
    inverse = np.eye(6) * 2 * reach**2 / max(likeness, 0.01)
    for _ in range(MOST_STEPS):
        step = inverse @ gradient
        length = float(np.linalg.norm(step))
        if min(length, reach) < within_mm:
            break
        step *= min(reach / length, 1)
        trial = pose @ rigid(step[:3] / ARM_MM, patches.center, step[3:])
        new_likeness, new_gradient = patches.likeness(moving, trial)
        change = gradient - new_gradient
        if (curvature := step @ change) > 0:
            mix = np.eye(6) - np.outer(step, change) / curvature
            inverse = mix @ inverse @ mix.T + np.outer(step, step) / curvature
        else:
            inverse *= 2
        if new_likeness > likeness:
            pose, likeness, gradient = trial, new_likeness, new_gradient
        else:
            reach = min(length, reach) / 2
    return pose, likeness
