"""Small masks for the tests, and scores computed the slow and obvious way."""

import json
import warnings

import nibabel as nib
import numpy as np
import surface_distance
from scipy import ndimage

from genunet.imaging.volume import Grid

SHAPE = (24, 26, 22)


def tumor(shift=0, enhancing=3):
    """Edema of 1,440 voxels around a core of 216, 72 of them enhancing."""
    labels = np.zeros(SHAPE, np.uint8)
    labels[4:16, 6:18, 5:15] = 2
    labels[6:12, 8:14, 7:13] = 1
    labels[6:12, 8:14, 7:9] = enhancing
    return np.roll(labels, shift, axis=0)


def write(path, voxels=None, affine=None):
    path.parent.mkdir(parents=True, exist_ok=True)
    voxels = tumor() if voxels is None else voxels
    nib.save(nib.Nifti1Image(voxels, np.eye(4) if affine is None else affine), path)
    return path


def write_result(folder, **more):
    """As `segment --labels brats2021` leaves it."""
    path = write(folder / "labels.nii.gz", tumor(enhancing=4))
    labels = {"scheme": "brats2021", "values": {"1": "core", "2": "edema", "4": "enhancing"}}
    summary = {"format": "genunet-result", "format_version": 1, "labels": labels}
    (folder / "summary.json").write_text(json.dumps(summary | more))
    return path


def blobs(rng, shape, share, smoothness):
    noise = ndimage.gaussian_filter(rng.normal(size=shape), smoothness)
    return noise > np.quantile(noise, 1 - share)


def grid_of(mask, spacing=(1, 1, 1)):
    return Grid(mask.shape, np.diag([*spacing, 1.0]))


def library_surface_scores(prediction, reference, spacing, tolerance_mm=1.0):
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", DeprecationWarning)  # it uses SciPy's old module names
        distances = surface_distance.compute_surface_distances(reference, prediction, spacing)
    return (
        surface_distance.compute_robust_hausdorff(distances, 95),
        surface_distance.compute_surface_dice_at_tolerance(distances, tolerance_mm),
    )


def plain_lesion_scores(prediction, reference, spacing):
    """Dice, HD95, and the counts of found, missed and false lesions."""
    eighteen, twenty_six = (ndimage.generate_binary_structure(3, n) for n in (2, 3))
    extents, count = ndimage.label(ndimage.binary_dilation(reference, eighteen, 3), twenty_six)
    pieces, piece_count = ndimage.label(prediction, twenty_six)
    unmatched = set(range(1, piece_count + 1))
    found, missed = [], 0
    for number in range(1, count + 1):
        lesion = reference & (extents == number)
        touched = set(pieces[ndimage.binary_dilation(lesion, eighteen, 3)].tolist()) - {0}
        unmatched -= touched
        if lesion.sum() * np.prod(spacing) <= 50:
            continue
        if touched:
            own = np.isin(pieces, list(touched))
            dice = 2 * (own & lesion).sum() / (own.sum() + lesion.sum())
            found.append((dice, library_surface_scores(own, lesion, spacing)[0]))
        else:
            missed += 1
    rows = found + [(0, 374)] * (missed + len(unmatched))
    return (*np.mean(rows or [(1, 0)], axis=0), len(found), missed, len(unmatched))


def lesion_scores_in(scores):
    counts = (scores.found_lesions, scores.missed_lesions, scores.false_lesions)
    return (scores.lesion_dice, scores.lesion_hd95_mm, *counts)
