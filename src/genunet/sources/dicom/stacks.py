"""Sorting a series' slices into stacks, and placing each stack in the world by its positions."""

from collections.abc import Hashable
from dataclasses import dataclass
from typing import Literal

import numpy as np
from numpy.typing import NDArray

from genunet.errors import InputError
from genunet.imaging.volume import Grid
from genunet.sources.dicom.headers import Header, Slice
from genunet.sources.grouping import grouped
from genunet.sources.volume_checks import checked_shape

MIN_SLICES = 4
MIN_TIME_POINTS = 3
STRAYS_PER_SLICE = 0.1
SAME_DIRECTION = 2e-3  # in direction cosines; headers round them, some to three digits
SAME_POSITION_MM = 0.01
OFF_GRID = 0.2  # of a step; one missing slice moves its neighbors by half a step or more


@dataclass(frozen=True)
class Stack:
    slices: list[Slice]  # in the order of their positions, where it has a grid
    grid: Grid | None = None
    fault: str | None = None
    role: Literal["volume", "pictures", "time series"] = "volume"  # what it seems meant as


def stacks_of(series: list[Slice]) -> list[Stack]:
    """A series may hold several echoes or image types, and its files may have been copied."""
    if fault := next((s.fault for s in series if s.fault), None):
        sound = {s.uid for s in series if not s.fault}
        if any(s.fault and s.uid not in sound for s in series):
            return [Stack(series, fault=fault)]
    unique = {(s.uid, s.frame, s.position, _kind(s)): s for s in reversed(series) if not s.fault}
    slices = list(unique.values())[::-1]
    whole, kinds = _by_plane(slices), grouped(slices, _kind)
    if len(kinds) == 1 or not whole[0].fault:
        return whole
    parts = [stack for kind in kinds for stack in _by_plane(kind)]
    return whole if all(part.role != "volume" for part in parts) else parts


def _kind(one: Slice) -> Hashable:
    made = one.header.acquisition
    return one.header.number, round(made.echo_ms), round(made.inversion_ms, -1), made.image_type


def _by_plane(slices: list[Slice]) -> list[Stack]:
    if not all(s.position and s.header.orientation and s.header.spacing for s in slices):
        fault = "its slices lack a position, orientation or pixel spacing"
        return [
            Stack(slices, fault=fault, role="pictures" if len(slices) < MIN_SLICES else "volume")
        ]
    commonest = max(grouped(slices, lambda s: s.header.orientation), key=len)
    usual = commonest[len(commonest) // 2].header
    fits = {header: _same_plane(header, usual) for header in {s.header for s in slices}}
    main = [s for s in slices if fits[s.header]]
    strays = [s for s in slices if not fits[s.header]]
    if not strays:
        return _by_copy(main)
    # Scanners add a picture of where the slices lie. A slice only slightly turned is no such one.
    across = all(abs(_normal(s.header) @ _normal(usual)) < 0.7 for s in strays)
    if across and len(strays) <= STRAYS_PER_SLICE * len(main):
        return [*_by_copy(main), Stack(strays, fault="a picture in another plane", role="pictures")]
    turned = any(not _close(s.header.orientation, usual.orientation) for s in strays)
    fault = f"its slices differ in {'orientation' if turned else 'size'}"
    return [Stack(slices, fault=fault, role="pictures" if across else "volume")]


def _close(some: tuple[float, ...], others: tuple[float, ...]) -> bool:
    return all(abs(a - b) <= SAME_DIRECTION for a, b in zip(some, others, strict=True))


def _same_plane(a: Header, b: Header) -> bool:
    return a.size == b.size and _close(a.orientation + a.spacing, b.orientation + b.spacing)


def _normal(header: Header) -> NDArray[np.float64]:
    return np.cross(header.orientation[:3], header.orientation[3:])


def _by_copy(slices: list[Slice]) -> list[Stack]:
    """Folders may each hold the whole series under one UID; they are rivals, never mixed."""
    whole = _placed(slices)
    if whole.fault and len({s.position for s in slices}) < len(slices):
        folders = grouped(slices, lambda s: s.path.replace("\\", "/").rpartition("/")[0])
        if not any(stack.fault for stack in map(_placed, folders)):
            return [_placed(folder) for folder in folders]
    return [whole]


def _placed(slices: list[Slice]) -> Stack:
    header, count = slices[0].header, len(slices)
    if count < MIN_SLICES:
        fault = f"it has too few slices for a volume ({count}, where {MIN_SLICES} are the least)"
        return Stack(slices, fault=fault, role="pictures")
    if abs(np.linalg.norm(normal := _normal(header)) - 1) > 0.01:
        return Stack(slices, fault="its orientation is not two perpendicular directions")
    normal /= np.linalg.norm(normal)
    positions = np.array([s.position for s in slices])
    order = np.argsort(positions @ normal, kind="stable")
    slices, positions = [slices[i] for i in order], positions[order]
    steps = np.diff(positions @ normal)
    if repeats := int((steps < SAME_POSITION_MM).sum()):
        times = count // (count - repeats)
        if times >= MIN_TIME_POINTS:
            return Stack(slices, fault=f"a series over time ({times} volumes)", role="time series")
        return Stack(slices, fault=f"{repeats} of its {count} slices repeat another's position")
    step = (positions[-1] - positions[0]) / (count - 1)
    off = np.linalg.norm(positions - positions[0] - np.outer(np.arange(count), step), axis=1)
    if off.max() > OFF_GRID * steps.mean():
        if np.ptp(steps) < OFF_GRID * steps.mean() / count:
            return Stack(slices, fault="its slices are shifted against each other")
        uneven = f"{steps.min():.3g} to {steps.max():.3g} mm apart"
        return Stack(slices, fault=f"its slices are unevenly spaced ({uneven}): some are missing")
    # A tilted gantry shears the grid; less than this is the rounding of positions.
    if np.linalg.norm(step - normal * steps.mean()) * count < 0.25 * min(header.spacing):
        step = normal * steps.mean()
    return _on_grid(slices, step)


def _on_grid(slices: list[Slice], step: NDArray[np.float64]) -> Stack:
    header = slices[0].header
    affine = np.eye(4)
    affine[:3, 0] = np.multiply(header.orientation[:3], header.spacing[1])
    affine[:3, 1] = np.multiply(header.orientation[3:], header.spacing[0])
    affine[:3, 2], affine[:3, 3] = step, slices[0].position
    affine[:2] *= -1  # DICOM's world is LPS
    try:
        return Stack(slices, Grid(checked_shape((*header.size, len(slices)), affine), affine))
    except InputError as error:
        return Stack(slices, fault=f"it {error}")
