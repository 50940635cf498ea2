"""Bringing any scanner's intensities to one scale."""

import numpy as np

from genunet.errors import InputError
from genunet.imaging.volume import Mask, Voxels

LIMIT = 12.0  # spreads from the center; vessels and artifacts beyond it are clipped


def normalize(signal: Voxels, brain: Mask, name: str, out: Voxels) -> None:
    """Center the brain's intensities on 0 with a spread of 1, and set all else to 0.

    Center and spread are close to the median and the interquartile range, which a large tumor
    moves little. They are means of quantile bands, so coarse integer storage moves them little too.
    """
    values = signal.T[::2, ::2, ::2][brain.T[::2, ::2, ::2]]
    values = np.sort(values[values != 0])

    def band(low: float, high: float) -> float:
        return float(values[int(low * len(values)) : int(high * len(values)) + 1].mean(dtype=float))

    spread = band(0.6, 0.9) - band(0.1, 0.4) if len(values) else 0.0
    if spread <= 0 or spread < 1e-4 * abs(band(0.25, 0.75)):
        raise InputError(f"the {name} has one value throughout the brain; is it a mask?")
    np.subtract(signal, band(0.25, 0.75), out=out)
    out *= 1 / spread
    np.clip(out, -LIMIT, LIMIT, out=out)
    out *= brain
