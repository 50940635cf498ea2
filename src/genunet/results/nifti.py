"""Writing NIfTI that every reader places alike."""

import nibabel as nib
from isal import igzip

from genunet.imaging.volume import Volume


def nifti_bytes(volume: Volume, description: str) -> bytes:
    """A .nii.gz with both sform and qform. The same volume always gives the same bytes."""
    image = nib.Nifti1Image(volume.voxels, volume.affine)
    image.set_sform(volume.affine, code="scanner")
    image.set_qform(volume.affine, code="scanner")
    image.header.set_xyzt_units("mm")
    image.header.set_slope_inter(1, 0)
    image.header["descrip"] = description
    return igzip.compress(image.to_bytes(), mtime=0)
