"""Exports are read by dcmqi, by plain rasterising and by dciodvfy; none of these wrote them."""

import json
import logging
import os
import shutil
import subprocess
import sysconfig
import warnings
import zipfile
from copy import deepcopy
from dataclasses import replace
from datetime import datetime
from io import BytesIO
from itertools import permutations, product
from types import SimpleNamespace

import nibabel as nib
import numpy as np
import pydicom
import pytest
from matplotlib.path import Path
from pydicom import Dataset
from pydicom.dataelem import RawDataElement
from pydicom.tag import Tag
from pydicom.uid import EnhancedMRImageStorage, MRImageStorage, generate_uid
from scipy.spatial.transform import Rotation

from genunet.errors import InputError
from genunet.imaging.labels import Region, Tissue
from genunet.imaging.volume import Volume
from genunet.pipeline.description import with_dicom
from genunet.results.dicom_export import DicomExport, dicom_files
from genunet.results.dicom_origin import Origin
from genunet.results.dicom_sr import SignedText
from genunet.results.result import Result

MODEL = "5e" * 32
FLIP = np.diag([-1.0, -1, 1, 1])  # between LPS and RAS
SHAPE = (37, 29, 9)  # columns, rows and slices; a frame's bits do not fill whole bytes
TURN = Rotation.from_rotvec([17, -23, 31], degrees=True).as_matrix()
GRIDS = {
    "axial": np.diag([0.7, 0.9, 3]),
    "oblique": TURN * [0.7, 0.9, 3],
    "flipped": TURN * [-0.7, 0.9, 3],
    "sagittal": TURN @ np.array([[0, 0, -3], [0.7, 0, 0], [0, -0.9, 0]]),
    "tilted": TURN @ np.array([[0.7, 0, 0], [0, 0.9, 1.1], [0, 0, 3]]),
}
PARTS = {"Necrotic or non-enhancing core": [1], "Edema": [2], "Enhancing tumor": [3]}
UNIONS = {"Whole tumor": [1, 2, 3, 4], "Tumor core": [1, 3]}


def program(name):
    if found := shutil.which(name) or shutil.which(name, path=sysconfig.get_path("scripts")):
        return found
    assert not os.environ.get("GENUNET_TEST_DATA"), f"{name} is not installed"
    return pytest.skip(f"{name} is not installed (Debian's dicom3tools, PyPI's dcmqi)")


def tumor(shape=SHAPE):
    """Rings within rings, a second lesion in the image's corner, and a lone voxel."""
    i, j, k = np.indices(shape)
    radius = np.hypot(i - 21, (j - 16) * 1.2) + 2 * np.abs(k - 2)
    labels = np.select([radius < 2, radius < 5, radius < 8, radius < 11], [3, 1, 3, 2])
    labels[:3, :5, -1], labels[-1, -2, 0] = 2, 3
    return labels.astype(np.uint8)


def make_series(grid="oblique", enhanced=False, voxels=None):
    """Labels, and shuffled headers as read from files."""
    voxels = tumor() if voxels is None else voxels
    affine = np.eye(4)
    affine[:3, :3], affine[:3, 3] = GRIDS[grid], (-112.345678, 98.7654321, -1234.56789)
    spacing = np.linalg.norm(affine[:3, :2], axis=0)
    common = {
        "PatientName": "Quillfeather^Zed",
        "PatientID": "P-17",
        "PatientBirthDate": "19610203",
        "StudyInstanceUID": generate_uid(),
        "SeriesInstanceUID": generate_uid(),
        "FrameOfReferenceUID": generate_uid(),
        "Columns": voxels.shape[0],
        "Rows": voxels.shape[1],
    }
    cosines = {"ImageOrientationPatient": (affine[:3, :2] / spacing).T.ravel().round(7).tolist()}
    measures = {"PixelSpacing": spacing[::-1].round(7).tolist(), "SliceThickness": 2}
    places = [
        {"ImagePositionPatient": (affine @ [0, 0, k, 1])[:3].round(5).tolist()}
        for k in np.random.default_rng(0).permutation(voxels.shape[2])
    ]
    if enhanced:
        frames = [
            item(PlanePositionSequence=[item(**p)], PlaneOrientationSequence=[item(**cosines)])
            for p in places
        ]
        shared = item(PixelMeasuresSequence=[item(**measures)])
        files = [
            {
                "SOPClassUID": EnhancedMRImageStorage,
                "PerFrameFunctionalGroupsSequence": frames,
                "SharedFunctionalGroupsSequence": [shared],
            }
        ]
    else:
        files = [{"SOPClassUID": MRImageStorage, **p, **cosines, **measures} for p in places]
    source = [item(**common, **file, SOPInstanceUID=generate_uid()) for file in files]
    return Volume(voxels, FLIP @ affine), source


def item(**attributes):
    dataset = Dataset()
    dataset.update(attributes)
    return dataset


def set_raw(source, keyword, value):
    """As a file would hold it, unchecked."""
    tag, vr = Tag(keyword), pydicom.datadict.dictionary_VR(keyword)
    for dataset in source:
        dataset[tag] = RawDataElement(tag, vr, len(value), value, 0, False, True)


def export(labels, source, regions=tuple(Region)):
    files = dicom_files(labels, source, regions, MODEL)
    return files, *(pydicom.dcmread(BytesIO(files[name])) for name in ("seg.dcm", "rtstruct.dcm"))


def geometry_of(reference, source):
    """The first pixel of the image referred to, and the steps to the next row and column."""
    (image,) = (d for d in source if d.SOPInstanceUID == reference.ReferencedSOPInstanceUID)
    assert reference.ReferencedSOPClassUID == image.SOPClassUID
    if frames := image.get("PerFrameFunctionalGroupsSequence"):
        return frame_geometry(image, frames[reference.ReferencedFrameNumber - 1])
    return steps_of(image, image, image)


def frame_geometry(image, frame):
    shared = image.get("SharedFunctionalGroupsSequence", [None])[0]
    names = ("PlanePositionSequence", "PlaneOrientationSequence", "PixelMeasuresSequence")
    return steps_of(*((frame.get(name) or shared.get(name))[0] for name in names))


def steps_of(position, orientation, measures):
    cosines = np.array(orientation.ImageOrientationPatient, float).reshape(2, 3)
    steps = cosines[::-1] * np.array(measures.PixelSpacing, float)[:, None]
    return np.array(position.ImagePositionPatient, float), steps


def voxels_at(points_lps, labels):
    indices = labels.grid.to_indices(points_lps * [-1, -1, 1])
    assert np.abs(indices - indices.round()).max(initial=0) < 0.05
    return set(map(tuple, indices.round().astype(int).tolist()))


def read_seg(seg, labels, source):
    found = {segment.SegmentLabel: set() for segment in seg.SegmentSequence}
    bits = np.unpackbits(np.frombuffer(seg.PixelData, np.uint8), bitorder="little")
    planes = bits[: seg.NumberOfFrames * seg.Rows * seg.Columns].reshape(-1, seg.Rows, seg.Columns)
    for plane, frame in zip(planes, seg.PerFrameFunctionalGroupsSequence, strict=True):
        origin, steps = frame_geometry(seg, frame)
        if source:
            reference = frame.DerivationImageSequence[0].SourceImageSequence[0]
            assert geometry_of(reference, source)[0] == pytest.approx(origin)
        named = frame.get("SegmentIdentificationSequence")
        name = list(found)[named[0].ReferencedSegmentNumber - 1 if named else 0]
        found[name] |= voxels_at(origin + np.argwhere(plane) @ steps, labels)
    return found


def read_rtstruct(rtstruct, labels, source):
    """As the plainest reader does: each contour is filled, and none is subtracted."""
    names = {roi.ROINumber: roi.ROIName for roi in rtstruct.StructureSetROISequence}
    found = {name: set() for name in names.values()}
    for roi in rtstruct.ROIContourSequence:
        for contour in roi.get("ContourSequence", []):
            assert max(map(len, contour.get_item("ContourData").value.split(b"\\"))) <= 16
            points = np.array(contour.ContourData, float).reshape(contour.NumberOfContourPoints, 3)
            origin, steps = geometry_of(contour.ContourImageSequence[0], source)
            polygon = (points - origin) @ np.linalg.pinv(steps)
            assert origin + polygon @ steps == pytest.approx(points, abs=1e-3)
            pixels = np.argwhere(np.ones(polygon.max(0).astype(int) + 2))
            inside = pixels[Path(polygon).contains_points(pixels)]
            found[names[roi.ReferencedROINumber]] |= voxels_at(origin + inside @ steps, labels)
    return found


def expected(labels, structures):
    return {
        name: set(map(tuple, np.argwhere(np.isin(labels.voxels, values)).tolist()))
        for name, values in structures.items()
    }


def assert_valid(files, folder):
    for name, content in files.items():
        (folder / name).write_bytes(content)
        done = subprocess.run([program("dciodvfy"), folder / name], capture_output=True)
        lines = done.stderr.decode(errors="replace").splitlines()
        assert {"Segmentation", "RTStructureSet", "EnhancedSR"} & set(lines)
        assert [line for line in lines if "Error" in line or "not present in" in line] == []


@pytest.mark.parametrize("enhanced", [False, True])
@pytest.mark.parametrize("grid", GRIDS)
def test_rings_and_lesions_come_back_in_patient_space(grid, enhanced):
    labels, source = make_series(grid, enhanced)
    _, seg, rtstruct = export(labels.canonical(), source)
    assert read_seg(seg, labels, source) == expected(labels, PARTS)
    assert read_rtstruct(rtstruct, labels, source) == expected(labels, UNIONS | PARTS)


@pytest.mark.parametrize("enhanced", [False, True])
@pytest.mark.parametrize("grid", GRIDS)
def test_the_validator_finds_no_error(grid, enhanced, tmp_path):
    assert_valid(export(*make_series(grid, enhanced))[0], tmp_path)


@pytest.mark.parametrize("enhances", [True, False])
@pytest.mark.parametrize("grid", ["axial", "oblique", "flipped", "sagittal"])
def test_dcmqi_reads_the_seg(grid, enhances, tmp_path):
    labels, source = make_series(grid, voxels=tumor() if enhances else tumor() % 3)
    (tmp_path / "seg.dcm").write_bytes(export(labels, source)[0]["seg.dcm"])
    command = ["--inputDICOM", tmp_path / "seg.dcm", "--outputDirectory", tmp_path, "-t", "nifti"]
    subprocess.run([program("segimage2itkimage"), *command], check=True, capture_output=True)
    found = {}
    for (segment,) in json.loads((tmp_path / "meta.json").read_text())["segmentAttributes"]:
        image = nib.load(tmp_path / f"{segment['labelID']}.nii.gz")
        points = nib.affines.apply_affine(FLIP @ image.affine, np.argwhere(image.get_fdata()))
        found[segment["SegmentLabel"]] = voxels_at(points, labels)
    assert found == expected(labels, PARTS)


def test_the_labels_axis_order_leaves_no_trace():
    labels, source = make_series(voxels=tumor()[12:28, 8:24, 1:4])
    pixels = set()
    for order, flips in product(permutations(range(3)), product((1, -1), repeat=3)):
        like = np.eye(4)
        like[:3, :3] = np.eye(3)[:, order] * flips
        pixels.add(export(labels.oriented_like(like), source)[1].PixelData)
    assert len(pixels) == 1


@pytest.mark.parametrize(
    ("regions", "values", "parts", "unions"),
    [
        (["whole_tumor"], [0, 4, 4, 4], {"Undivided tumor": [4]}, ["Whole tumor"]),
        (["whole_tumor"], [0, 1, 2, 3], {"Undivided tumor": [1, 2, 3]}, ["Whole tumor"]),
        (
            ["tumor_core", "enhancing"],
            [0, 1, 0, 3],
            {"Necrotic or non-enhancing core": [1], "Enhancing tumor": [3]},
            ["Tumor core"],
        ),
        (list(Region), [0, 1, 4, 3], PARTS | {"Undivided tumor": [4]}, list(UNIONS)),
        (list(Region), [0, 0, 0, 0], PARTS, list(UNIONS)),
    ],
    ids=["undivided", "divided without support", "no whole tumor", "mixed", "no tumor"],
)
def test_only_what_is_assessable_is_exported(regions, values, parts, unions, tmp_path):
    labels, source = make_series(voxels=np.array(values, np.uint8)[tumor()])
    files, seg, rtstruct = export(labels, source, list(map(Region, regions)))
    assert read_seg(seg, labels, source) == expected(labels, parts)
    structures = parts | {name: UNIONS[name] for name in unions}
    assert read_rtstruct(rtstruct, labels, source) == expected(labels, structures)
    assert_valid(files, tmp_path)


def test_objects_join_the_study_and_say_what_they_are():
    labels, source = make_series()
    _, seg, rtstruct = export(labels, source)
    links = ("PatientName", "PatientID", "PatientBirthDate", "StudyInstanceUID")
    for made in (seg, rtstruct):
        assert all(made[keyword] == source[0][keyword] for keyword in links)
        assert made.FrameOfReferenceUID == source[0].FrameOfReferenceUID
        assert (made.ContentQualification, made.DeviceSerialNumber) == ("RESEARCH", MODEL)
    (series,) = seg.ReferencedSeriesSequence
    assert series.SeriesInstanceUID == source[0].SeriesInstanceUID
    referred = [one.ReferencedSOPInstanceUID for one in series.ReferencedInstanceSequence]
    assert sorted(referred) == sorted(dataset.SOPInstanceUID for dataset in source)
    assert {roi.ROIGenerationAlgorithm for roi in rtstruct.StructureSetROISequence} == {"AUTOMATIC"}
    standard = pydicom.sr.codes.cid7169
    types = (standard.NonEnhancingLesion, standard.Edema, standard.EnhancingLesion)
    for segment, code in zip(seg.SegmentSequence, types, strict=True):
        assert segment.SegmentAlgorithmType == "AUTOMATIC"
        assert segment.SegmentedPropertyTypeCodeSequence[0].CodeValue == code.value


def test_missing_attributes_still_give_valid_objects(tmp_path):
    labels, source = make_series()
    geometry = (
        "ImagePositionPatient",
        "ImageOrientationPatient",
        "PixelSpacing",
        "Rows",
        "Columns",
    )
    files, seg, rtstruct = export(labels, [item(**{k: d.get(k) for k in geometry}) for d in source])
    assert read_seg(seg, labels, None) == expected(labels, PARTS)
    assert seg.FrameOfReferenceUID == rtstruct.FrameOfReferenceUID
    assert_valid(files, tmp_path)


@pytest.mark.parametrize(
    ("name", "birth", "written"),
    [
        ("Quillfeather", "1961.02.03", "19610203"),
        ("Quillfeather^" + "Zed" * 30, "1961-02-03", "19610203"),
        ("Quillfeather\\Zed^a^b^c^d^e", "19610299", ""),
        ("Quillfeather^Zoë", "born 1961", ""),
    ],
)
def test_invalid_attributes_are_mended_and_never_quoted(name, birth, written, tmp_path, caplog):
    labels, source = make_series()
    raw = {
        "SpecificCharacterSet": "ISO_IR 100",
        "PatientName": name,
        "PatientBirthDate": birth,
        "PatientSex": "unknown",
        "StudyTime": "25:61",
        "AccessionNumber": "A" * 40,
        "FrameOfReferenceUID": "anonymous",
        "SliceThickness": "thin",
        "LossyImageCompression": "01",
        "ImageOrientationPatient": "\\".join(f"{c:.3f}" for c in source[0].ImageOrientationPatient),
    }
    for keyword, value in raw.items():
        set_raw(source, keyword, value.encode("latin-1"))
    with warnings.catch_warnings(record=True) as caught, caplog.at_level(logging.DEBUG):
        warnings.simplefilter("always")
        files, seg, rtstruct = export(labels, source)
    said = caplog.text + " ".join(str(warning.message) for warning in caught)
    assert "Quillfeather" not in said
    assert "1961" not in " ".join(word for word in said.split() if len(word) < 16)  # not in UIDs
    for made in (seg, rtstruct):
        assert str(made.PatientName)[:16] == name.replace("\\", " ")[:16]
        assert made.PatientBirthDate == written
    assert_valid(files, tmp_path)


def test_frames_beside_the_volume_and_rounded_positions_do_no_harm():
    labels, source = make_series("axial", enhanced=True)
    exact = export(labels, source)[1].PixelData
    frames = source[0].PerFrameFunctionalGroupsSequence
    second_echo, scout = deepcopy(list(frames)), deepcopy(frames[0])
    scout.PlaneOrientationSequence[0].ImageOrientationPatient = [0, 1, 0, 0, 0, -1]
    position = frames[3].PlanePositionSequence[0]
    position.ImagePositionPatient = np.add(position.ImagePositionPatient, 0.5).round(5).tolist()
    source[0].PerFrameFunctionalGroupsSequence = [scout, *frames, *second_echo]
    assert export(labels, source)[1].PixelData == exact


def test_labels_from_another_grid_are_refused():
    labels, source = make_series()
    shifted, finer = labels.affine.copy(), labels.affine @ np.diag([1, 0.9, 1, 1])
    shifted[:3, 3] += labels.affine[:3, 0]
    for wrong, files in (
        (Volume(labels.voxels, shifted), source),
        (Volume(labels.voxels, finer), source),
        (Volume(labels.voxels, FLIP @ labels.affine), source),
        (Volume(labels.voxels[:-1], labels.affine), source),
        (labels, source[1:]),
    ):
        with pytest.raises(InputError, match="not on the source series' grid"):
            export(wrong, files)
    with pytest.raises(InputError, match="several series"):
        export(labels, source + make_series()[1])
    set_raw(source[:1], "PixelSpacing", b"a\\b ")
    with pytest.raises(InputError, match="no valid PixelSpacing"):
        export(labels, source)


LESION = {
    "volumes_ml": {"whole_tumor": 1.5, "tumor_core": 0.7, "enhancing": 0.4},
    "side": "left",
    "diameters": {"whole_tumor": {"longest_mm": 15.4, "perpendicular_mm": 9.1}, "enhancing": None},
}


def all_objects(labels, source, origin, signed=(), regions=tuple(Region), lesions=(LESION,)):
    made = DicomExport(labels, source, regions, origin)
    return {"seg": made.seg(), "rtstruct": made.rtstruct(), "sr": made.sr(lesions, signed)}


def read_sr(folder):
    """Each group's attributes and measurements, by its name, as dcmqi finds them."""
    command = ["--inputDICOM", folder / "sr", "--outputMetadata", folder / "sr.json"]
    subprocess.run([program("tid1500reader"), *command], check=True, capture_output=True)
    groups = json.loads((folder / "sr.json").read_text())["Measurements"]
    return {
        group["TrackingIdentifier"]: group
        | {m["quantity"]["CodeMeaning"]: float(m["value"]) for m in group["measurementItems"]}
        for group in groups
    }


def texts_in(report):
    return [element.value for element in report.iterall() if element.keyword == "TextValue"]


@pytest.mark.parametrize("enhanced", [False, True])
def test_dcmqi_reads_a_signed_sr_that_measures_the_seg(enhanced, tmp_path):
    labels, source = make_series(enhanced=enhanced)
    first, name = Origin(MODEL), "Synthetic 山田 " * 9
    second = replace(first, correctors=(name,), version=2)
    signed = [
        SignedText(name, datetime(2026, 1, 2), first, {"findings": "Zoë\nb\\c", "clinical": ""}),
        SignedText("A^B=C", datetime(2026, 1, 3), second, {"addendum": "Smaller"}),
    ]
    files = all_objects(labels, source, second, signed)
    assert_valid(files, tmp_path)
    seg, rtstruct, report = (pydicom.dcmread(tmp_path / kind) for kind in files)
    groups, found = read_sr(tmp_path), read_seg(seg, labels, source)
    for segment in seg.SegmentSequence:
        group = groups[segment.SegmentLabel]
        assert group["segmentationSOPInstanceUID"] == seg.SOPInstanceUID
        assert group["ReferencedSegment"] == segment.SegmentNumber
        volume_ml = len(found[segment.SegmentLabel]) * 0.7 * 0.9 * 3 / 1000
        assert group["Volume"] == pytest.approx(volume_ml, abs=1e-3)
        assert segment.SegmentAlgorithmType == "SEMIAUTOMATIC"
    assert groups["Whole tumor"]["Volume"] == pytest.approx(
        sum(groups[p]["Volume"] for p in PARTS), abs=2e-3
    )
    lesion = groups["Lesion 1, whole tumor"]
    assert (lesion["Volume"], lesion["Long axis"], lesion["Short axis"]) == (1.5, 15.4, 9.1)
    assert str(seg.ContentCreatorName)[:12] == str(rtstruct.OperatorsName)[:12] == name[:12]
    assert "automatic" not in f"{seg.SeriesDescription} {rtstruct.StructureSetDescription}".lower()
    assert (report.VerificationFlag, report.PatientID) == ("VERIFIED", "P-17")
    assert texts_in(report).index("Smaller") < texts_in(report).index("Zoë\r\nb\\c")
    earlier, outdated = (
        pydicom.dcmread(BytesIO(DicomExport(labels, source, tuple(Region), first).sr([], texts)))
        for texts in (signed[:1], signed)
    )
    (series,) = report.PredecessorDocumentsSequence[0].ReferencedSeriesSequence
    assert series.ReferencedSOPSequence[0].ReferencedSOPInstanceUID == earlier.SOPInstanceUID
    assert any(text.startswith("Superseded") for text in texts_in(outdated))


def test_an_unsigned_sr_is_unverified_and_measures_only_the_assessable(tmp_path):
    labels, source = make_series(voxels=np.zeros(SHAPE, np.uint8))
    assert_valid(all_objects(labels, source, Origin(MODEL), (), [Region.WHOLE_TUMOR], ()), tmp_path)
    assert list(read_sr(tmp_path)) == ["Undivided tumor", "Whole tumor"]
    report = pydicom.dcmread(tmp_path / "sr")
    assert (report.VerificationFlag, report.PreliminaryFlag) == ("UNVERIFIED", "PRELIMINARY")
    assert "Enhancing tumor: not assessable." in texts_in(report)


def test_one_origin_gives_the_same_bytes_and_another_no_uid_of_theirs():
    series, origin = make_series(), Origin(MODEL)
    files = all_objects(*series, origin)
    assert all_objects(*series, origin) == files
    contents = [*files.values(), *all_objects(*series, replace(origin, version=2)).values()]
    made = [pydicom.dcmread(BytesIO(content)) for content in contents]
    assert len({uid for one in made for uid in (one.SOPInstanceUID, one.SeriesInstanceUID)}) == 12


def headers_in(archive, folder):
    names = [n for n in archive.namelist() if n.startswith(folder) and not n.endswith("/")]
    return [pydicom.dcmread(BytesIO(archive.read(n)), stop_before_pixels=True) for n in names]


@pytest.mark.parametrize(
    "vendor",
    ["ge", "hitachi", "hyperfine", "philips", "philips_enhanced", "siemens", "siemens_multiframe"],
)
def test_vendors_series_on_their_reference_grids(vendor, data, tmp_path):
    folder = f"dicom2nifti/{vendor}/anatomical/001"
    with zipfile.ZipFile(data / "dicom/vendors.zip") as archive:
        source = headers_in(archive, f"{folder}/")
        reference = nib.load(archive.extract(f"{folder}_ground_truth.nii.gz", tmp_path))
    voxels = tumor(reference.shape[:3])
    labels = Volume(voxels, reference.affine)
    files, seg, rtstruct = export(labels, source)
    assert read_seg(seg, labels, source) == expected(labels, PARTS)
    assert read_rtstruct(rtstruct, labels, source) == expected(labels, UNIONS | PARTS)
    assert_valid(files, tmp_path)


def test_a_real_oblique_series(data, tmp_path):
    import SimpleITK as sitk

    folder = "remind/3DAXT1postcontrast_MRI/"
    with zipfile.ZipFile(data / "raw/remind_022.zip") as archive:
        source = headers_in(archive, folder)
        archive.extractall(tmp_path, [n for n in archive.namelist() if n.startswith(folder)])
    image = sitk.ReadImage(sitk.ImageSeriesReader.GetGDCMSeriesFileNames(str(tmp_path / folder)))
    affine = np.eye(4)
    affine[:3, :3] = np.reshape(image.GetDirection(), (3, 3)) * image.GetSpacing()
    affine[:3, 3] = image.GetOrigin()
    voxels = np.zeros(image.GetSize(), np.uint8)
    voxels[150:187, 60:89, 100:109], voxels[3, 250, 170] = tumor(), Tissue.CORE
    labels = Volume(voxels, FLIP @ affine).canonical()
    files, seg, rtstruct = export(labels, source)
    assert read_seg(seg, labels, source) == expected(labels, PARTS)
    assert read_rtstruct(rtstruct, labels, source) == expected(labels, UNIONS | PARTS)
    assert_valid(files | {"sr": all_objects(labels, source, Origin(MODEL))["sr"]}, tmp_path)
    assert read_sr(tmp_path)["Lesion 1, whole tumor"]["Long axis"] == 15.4


def test_noise_is_refused_as_contours_but_not_as_a_segmentation():
    noise = np.random.default_rng(0).integers(0, 4, (128, 128, 12), dtype=np.uint8)
    labels, source = make_series(voxels=noise)
    volumes_ml, provenance = dict.fromkeys(Region, 1.0), {"model": {"sha256": MODEL}}
    bare = Result("a", labels, (), volumes_ml, [], [], 1.0, {}, ["earlier"], b"", provenance)
    result = with_dicom(bare, SimpleNamespace(sequences=["t2"], source_datasets=lambda _: source))
    assert list(result.dicom) == ["seg.dcm"]
    assert result.warnings[0] == "earlier"
    assert result.warnings[1].startswith("cannot export RTSTRUCT: the outline is too ragged")
    seg = pydicom.dcmread(BytesIO(result.dicom["seg.dcm"]))
    assert seg.pixel_array.sum() == np.count_nonzero(noise)
