"""Writing DICOM series and volume files of noise, for tests of finding and reading."""

import json
import zipfile

import numpy as np
from phantoms import save
from pydicom import Dataset, FileMetaDataset, uid
from scipy.spatial.transform import Rotation

from genunet.imaging.volume import Volume
from genunet.sources.layouts import find_exams

PATIENT = {"PatientName": "Müller^Hans", "PatientID": "H4711", "PatientBirthDate": "19560312"}
FOUR = {"t1": "T1 SE", "t1ce": "T1 SE +C", "t2": "T2 TSE", "flair": "FLAIR"}


def noise(seed=0, shape=(6, 5, 8), spacing=(2, 3, 4), degrees=(0, 0, 0)):
    affine = np.eye(4)
    affine[:3, :3] = Rotation.from_euler("xyz", degrees, degrees=True).as_matrix() * spacing
    affine[:3, 3] = (-31, 17, 5)
    return Volume(np.random.default_rng(seed).integers(0, 999, shape).astype(np.int16), affine)


def slices(volume=None, description="T2 TSE", number=1, study="1", **attributes):
    """One dataset for each slice of the volume."""
    volume = volume or noise(number)
    lps = np.diag([-1, -1, 1, 1]) @ volume.affine
    spacing = np.linalg.norm(lps[:3, :3], axis=0)
    series = f"2.25.{study}.{number}"
    datasets = []
    for k in range(volume.voxels.shape[2]):
        dataset = Dataset()
        dataset.file_meta = FileMetaDataset()
        dataset.file_meta.TransferSyntaxUID = uid.ExplicitVRLittleEndian
        dataset.set_pixel_data(volume.voxels[..., k].T.copy(), "MONOCHROME2", 16)
        dataset.update(
            {"SpecificCharacterSet": "ISO_IR 192", "SOPClassUID": uid.MRImageStorage}
            | {"StudyInstanceUID": f"2.25.{study}", "SeriesInstanceUID": series, "Modality": "MR"}
            | {"SOPInstanceUID": f"{series}.{k}", "SeriesNumber": number, "InstanceNumber": k + 1}
            | {"StudyDate": "20240101", "SeriesDescription": description, "SliceThickness": 1}
            | {"ImageType": ["ORIGINAL", "PRIMARY"], "PixelSpacing": _text(spacing[1::-1])}
            | {"ImageOrientationPatient": _text((lps[:3, :2] / spacing[:2]).T.ravel())}
            | {"ImagePositionPatient": _text((lps @ (0, 0, k, 1))[:3])}
            | PATIENT
            | attributes
        )
        datasets.append(dataset)
    return datasets


def _text(numbers):
    return [f"{number:.6f}" for number in numbers]


def write(folder, datasets):
    """Under names that say nothing, in an order that is not the slices'."""
    folder.mkdir(parents=True, exist_ok=True)
    start = len(list(folder.iterdir()))
    order = np.random.default_rng(0).permutation(len(datasets))
    paths = [folder / f"I{start + i:05}" for i in order]
    for path, dataset in zip(paths, datasets, strict=True):
        dataset.save_as(path, enforce_file_format=True)
    return paths


def write_study(folder, descriptions=None, **attributes):
    for number, description in enumerate(descriptions or FOUR.values(), 1):
        write(folder / f"S{number}", slices(None, description, number, **attributes))
    return folder


def write_volumes(folder, *names, volume=None, sidecar=None):
    for seed, name in enumerate(names):
        drawn = volume or noise(seed)
        save(folder / (name if ".nii" in name else f"{name}.nii"), drawn.voxels, drawn.affine)
        if sidecar:
            (folder / f"{name}.json").write_text(json.dumps(sidecar))
    return folder


def zipped(folder, archive):
    archive.parent.mkdir(parents=True, exist_ok=True)
    with zipfile.ZipFile(archive, "w", zipfile.ZIP_DEFLATED) as file:
        for path in sorted(folder.rglob("*")):
            file.write(path, path.relative_to(folder))
    return archive


def only_exam(*paths):
    (exam,) = find_exams(paths)
    return exam


def labels_of(exam):
    return {sequence.value: source.label for sequence, source in exam.sequences.items()}


def assert_same_in_world(found, expected, mm=0.01, rtol=1e-6):
    turned = found.oriented_like(expected.affine)
    assert turned.voxels.shape == expected.voxels.shape
    assert np.abs(turned.grid.corners - expected.grid.corners).max() < mm
    np.testing.assert_allclose(turned.voxels, expected.voxels, rtol=rtol)
