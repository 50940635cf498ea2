"""What a result holds only on request. Every volume lies on the labels' grid."""

from collections.abc import Iterable
from enum import StrEnum

import numpy as np

from genunet.errors import UsageError
from genunet.imaging.exam import Exam
from genunet.imaging.labels import Region
from genunet.imaging.resampling import resample
from genunet.imaging.volume import Volume
from genunet.preprocessing.prepare import Prepared
from genunet.segmentation.outline import Outline, region_probability
from genunet.segmentation.uncertainty import doubt


class Extra(StrEnum):
    ALIGNED = "aligned"
    BRAIN_MASK = "brain-mask"
    TRANSFORMS = "transforms"
    PROBABILITIES = "probabilities"
    UNCERTAINTY = "uncertainty"


def extras_named(names: Iterable[str]) -> frozenset[Extra]:
    """Each name may be a comma-separated list, or "all"."""
    names = [names] if isinstance(names, str) else names
    words = {w.strip().lower().replace("_", "-") for name in names for w in name.split(",")} - {""}
    if unknown := words - {*Extra, "all"}:
        raise UsageError(f"'{min(unknown)}' cannot be saved; choose from {', '.join(Extra)} or all")
    return frozenset(Extra if "all" in words else map(Extra, words))


def aligned_images(exam: Exam, prepared: Prepared) -> dict[str, Volume]:
    """With their own intensities, and their skull."""
    return {
        f"aligned_{sequence}": resample(
            Volume(volume.voxels, prepared.transforms[sequence] @ volume.affine), prepared.source
        )
        for sequence, volume in exam.volumes.items()
    }


def brain_mask(prepared: Prepared) -> dict[str, Volume]:
    share = resample(prepared.brain, prepared.source)
    return {"brain_mask": Volume((share.voxels > 0.5).astype(np.uint8), share.affine)}


def probability_maps(found: Outline, prepared: Prepared) -> dict[str, Volume]:
    assert found.probabilities is not None
    return {
        f"probability_{region}": resample(
            region_probability(found.probabilities, prepared.brain, region), prepared.source
        )
        for region in found.regions
    }


def uncertainty_map(over_flips: Volume, prepared: Prepared, regions: Iterable[Region]) -> Volume:
    maps = [region_probability(over_flips, prepared.brain, region).voxels for region in regions]
    return resample(Volume(doubt(maps), over_flips.affine), prepared.source)
