"""Small copies of a scan, and their values between voxels.

They are NaN outside the scan's mask: an outline that was cut afterwards says nothing of the
head's position, and neither does the end of a field of view.
"""

import numpy as np
from numpy.typing import DTypeLike, NDArray

from genunet.imaging.volume import Affine, Volume, Voxels
from genunet.preprocessing.foreground import Foreground
from genunet.preprocessing.registration.poses import Points, Vector, carry

FINEST_MM = 2.0
SIGMA_PER_WIDTH = 0.42


def thinned(foreground: Foreground, spacing_mm: float) -> Volume:
    """Every so many voxels as they are: noisier than `averaged`, and many times as quick."""
    strides = _strides(foreground, spacing_mm)
    some = tuple(slice(None, None, stride) for stride in strides)
    voxels = np.array(foreground.signal.voxels[some], order="F")
    voxels[~foreground.mask.voxels[some]] = np.nan
    return Volume(voxels, foreground.signal.affine @ np.diag([*strides, 1]))


def averaged(foreground: Foreground) -> Volume:
    """Means of blocks about `FINEST_MM` wide."""
    strides = _strides(foreground, FINEST_MM)
    sums = _block_sums(foreground.signal.voxels, strides, np.float32)
    counts = _block_sums(foreground.mask.voxels, strides, np.uint16)
    to_old = np.diag([*strides, 1.0])
    to_old[:3, 3] = (strides - 1) / 2
    return Volume(_ratio(sums, counts, strides.prod() / 2), foreground.signal.affine @ to_old)


def blurred(image: Volume, width_mm: Vector | float, spacing_mm: float) -> Volume:
    """With no detail finer than the width along each axis, on voxels no finer than the spacing."""
    spacing = image.grid.spacing
    steps = np.maximum(spacing_mm / spacing, 1)
    sigmas = SIGMA_PER_WIDTH * np.sqrt(np.maximum((width_mm / spacing) ** 2 - 1, 0.5))
    along_i, along_j, along_k = map(_gaussian_weights, image.grid.shape, steps, sigmas)

    def blur(voxels: Voxels) -> Voxels:
        return np.tensordot(along_k, along_j @ (voxels.T @ along_i.T), 1).T

    known = np.isfinite(image.voxels)
    voxels = _ratio(blur(np.where(known, image.voxels, 0)), blur(known.astype(np.float32)), 0.5)
    return Volume(voxels, image.affine @ np.diag([*steps, 1]))


def nearest(image: Volume, pose: Affine, points: Points) -> NDArray[np.float32]:
    indices = np.rint(carry(np.linalg.solve(image.affine, pose).astype(float), points))
    places, outside = _places(indices, image.voxels.shape, 0)
    values = image.voxels.ravel("F").take(places, mode="clip")
    values[outside] = np.nan
    return values


def interpolate(image: Volume, pose: Affine, points: Points) -> tuple[NDArray[np.float32], Points]:
    """Trilinear values at the posed points, and their slopes along the points' own axes."""
    to_index = np.linalg.solve(image.affine, pose).astype(float)
    indices = carry(to_index, points)
    corner = np.floor(indices)
    u, v, w = indices - corner
    places, outside = _places(corner, image.voxels.shape, 1)
    row, plane = len(image.voxels), image.voxels[..., 0].size
    flat = image.voxels.ravel("F")
    offsets = np.array([0, plane, row, row + plane]).reshape(4, *[1] * places.ndim)
    places = places + offsets
    edges = flat.take(places, mode="clip")
    places += 1
    by_u = flat.take(places, mode="clip") - edges
    edges += u * by_u
    by_v = edges[2:] - edges[:2]
    faces = edges[:2] + v * by_v
    by_u = by_u[:2] + v * (by_u[2:] - by_u[:2])
    by_w = faces[1] - faces[0]
    values = faces[0] + w * by_w
    values[outside] = np.nan
    slopes = np.stack([by_u[0] + w * (by_u[1] - by_u[0]), by_v[0] + w * (by_v[1] - by_v[0]), by_w])
    return values, (to_index[:3, :3].T.astype(np.float32) @ slopes.reshape(3, -1)).reshape(
        points.shape
    )


def _places(
    indices: Points, shape: tuple[int, ...], margin: int
) -> tuple[NDArray[np.intp], NDArray[np.bool_]]:
    """Positions in the flattened array, and which of them fall outside it."""
    i, j, k = indices.astype(np.int32)
    outside = np.zeros(i.shape, bool)
    for index, size in zip((i, j, k), shape, strict=True):
        outside |= index.view(np.uint32) >= size - margin  # a negative index wraps to a huge one
    return (i + shape[0] * (j + shape[1] * k)).astype(np.intp), outside


def _strides(foreground: Foreground, spacing_mm: float) -> NDArray[np.int_]:
    grid = foreground.signal.grid
    return np.clip((1.13 * spacing_mm / grid.spacing).astype(int), 1, grid.shape)


def _block_sums(voxels: Voxels, strides: NDArray[np.int_], dtype: DTypeLike) -> Voxels:
    for axis in (2, 1, 0):
        layers, stride = np.moveaxis(voxels, axis, 0), strides[axis]
        end = len(layers) // stride * stride
        sums = layers[:end:stride].astype(dtype)
        for start in range(1, stride):
            sums += layers[start:end:stride]
        voxels = np.moveaxis(sums, 0, axis)
    return voxels


def _gaussian_weights(size: int, step: float, sigma: float) -> NDArray[np.float32]:
    centers = step * np.arange(round((size - 1) / step) + 1)
    distances = np.abs(centers[:, None] - np.arange(size)) / sigma
    weights = np.exp(-(distances**2) / 2) * (distances < 4)  # tiny floats are slow to multiply
    return (weights / weights.sum(1, keepdims=True)).astype(np.float32)


def _ratio(sums: Voxels, weights: Voxels, least_weight: float) -> Voxels:
    means = np.full(sums.shape, np.nan, np.float32, order="F")
    return np.divide(sums, weights, out=means, where=weights >= least_weight)
