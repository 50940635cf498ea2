"""Rigid motions."""

from typing import TypeAlias

import numpy as np
from numpy.typing import NDArray

from genunet.imaging.volume import Affine

Points: TypeAlias = NDArray[np.floating]  # (3, ...), in mm
Vector: TypeAlias = NDArray[np.float64]


def rigid(turn: Vector, center: Vector, shift: Vector) -> Affine:
    """Turn about `center` by a rotation vector in radians, then shift."""
    x, y, z = turn
    cross = np.array([[0, -z, y], [z, 0, -x], [-y, x, 0]])
    half_turns = np.linalg.norm(turn) / np.pi
    pose = np.eye(4)
    pose[:3, :3] += np.sinc(half_turns) * cross + np.sinc(half_turns / 2) ** 2 / 2 * cross @ cross
    pose[:3, 3] = center + shift - pose[:3, :3] @ center
    return pose


def translation(shift: Vector) -> Affine:
    pose = np.eye(4)
    pose[:3, 3] = shift
    return pose


def carry(matrix: Affine, points: Points) -> Points:
    matrix = matrix.astype(points.dtype)
    carried = matrix[:3, :3] @ points.reshape(3, -1)
    carried += matrix[:3, 3:]
    return carried.reshape(points.shape)


def mean_shift_mm(pose: Affine, points: Points) -> float:
    return float(np.linalg.norm(carry(pose - np.eye(4), points), axis=0).mean())
