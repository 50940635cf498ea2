"""Between a mask's own axis order, which is its scan's, and the viewer's."""

import numpy as np

from genunet.imaging.volume import Grid, Volume
from genunet.workstation.models import Study
from genunet.workstation.store import files, studies


def shown_grid(study: Study) -> Grid:
    """That of all the images that the viewer gets."""
    return files.get_volume(study, studies.UNCERTAINTY).grid


def turned_to(grid: Grid, volume: Volume) -> Volume:
    """In the grid's axis order. Judged along its own axes, so no tilt can make that a toss-up."""
    return (
        volume.moved(np.linalg.inv(grid.affine).astype(np.float64)).canonical().moved(grid.affine)
    )
