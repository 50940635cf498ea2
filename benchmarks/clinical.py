"""The two clinical exams against their references.

Usage: clinical.py TEST_DATA
"""

import sys
import zipfile
from io import BytesIO
from pathlib import Path

import highdicom
import numpy as np
import pydicom
import SimpleITK as sitk

import genunet
from genunet.evaluation.overlap import dice
from genunet.imaging.resampling import resample_mask
from genunet.imaging.volume import Volume
from genunet.sources.volume_files import read_volume

LPS_TO_RAS = np.diag([-1.0, -1, 1, 1])


def consensus_on_native_grid(case):
    """Carried by SimpleITK's registration of the two T1ce images, which is not ours."""
    native = sitk.ReadImage(next(case.glob("exam/*_t1c.nii.gz")), sitk.sitkFloat32)
    mask = sitk.ReadImage(case / "brain_masks" / "t1c.nii.gz", sitk.sitkFloat32)
    native *= sitk.Resample(mask, native, interpolator=sitk.sitkNearestNeighbor)
    atlas = sitk.ReadImage(case / "brats_space" / "t1c.nii.gz", sitk.sitkFloat32)
    transform = sitk.CenteredTransformInitializer(native, atlas, sitk.Euler3DTransform())
    method = sitk.ImageRegistrationMethod()
    method.SetMetricAsCorrelation()
    method.SetInterpolator(sitk.sitkLinear)
    method.SetOptimizerAsRegularStepGradientDescent(2, 0.001, 300, 0.7, 1e-8)
    method.SetOptimizerScalesFromPhysicalShift()
    method.SetInitialTransform(transform)
    method.Execute(sitk.BinShrink(native, [4, 4, 1]), sitk.SmoothingRecursiveGaussian(atlas, 1))
    tumor = sitk.ReadImage(case / "brats_space" / "consensus.nii.gz") > 0
    carried = sitk.Resample(sitk.Cast(tumor, sitk.sitkFloat32), native, transform)
    return sitk.GetArrayFromImage(carried).T > 0.5


def tcga(case, segmenter):
    result = segmenter.segment(case / "exam", save=["brain-mask"])
    brain = result.extra_volumes["brain_mask"]
    wanted = resample_mask(read_volume(case / "brain_masks" / "t1c.nii.gz").volume, brain.grid)
    return {
        "brain Dice": dice(brain.voxels > 0, wanted),
        "whole-tumor Dice": dice(result.labels.voxels > 0, consensus_on_native_grid(case)),
        "side": str(result.lesions[0].side),
    }


def remind(export, segmenter):
    result = segmenter.segment(export)
    with zipfile.ZipFile(export) as archive:
        members = (archive.read(name) for name in archive.namelist() if name.endswith(".dcm"))
        own = next(m for m in members if pydicom.dcmread(BytesIO(m)).Modality == "SEG")
    seg = highdicom.seg.segread(BytesIO(own)).get_volume(combine_segments=True)
    focus = resample_mask(Volume(seg.array > 0, LPS_TO_RAS @ seg.affine), result.labels.grid)
    return {
        "share of its SEG covered": float((result.labels.voxels[focus] > 0).mean()),
        "whole tumor, mL": result.volumes_ml["whole_tumor"],
    }


if __name__ == "__main__":
    raw, segmenter = Path(sys.argv[1]) / "raw", genunet.Segmenter()
    print("TCGA-FG-6692:", tcga(raw / "tcga_fg_6692", segmenter))
    print("ReMIND-022:", remind(raw / "remind_022.zip", segmenter))
