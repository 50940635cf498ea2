import copy
import shutil
import subprocess
import sys
import zipfile
from pathlib import Path

import nibabel as nib
import numpy as np
import pytest
from pydicom import Dataset, uid
from sources.scanner import assert_same_in_world, noise, only_exam, slices, write

from genunet.errors import InputError
from genunet.imaging.exam import Sequence
from genunet.imaging.volume import Volume
from genunet.sources.layouts import exam_from_files, survey

DCM2NIIX = shutil.which("dcm2niix") or shutil.which("dcm2niix", path=Path(sys.executable).parent)
VENDORS = [
    *(f"{v}/anatomical" for v in ("ge", "hitachi", "hyperfine", "philips", "siemens")),
    *(f"{v}/anatomical" for v in ("philips_enhanced", "siemens_multiframe")),
    *(f"generic/compressed_{codec}" for codec in ("j2k", "jpeg", "jpegls", "rle")),
]


def read(folder):
    return exam_from_files({"t2": folder}).read().volumes[Sequence.T2]


def load(path):
    image = nib.load(path)
    return Volume(image.get_fdata().squeeze(), image.affine)


def converted(folder, out):
    if not DCM2NIIX:
        pytest.skip("dcm2niix is not installed")
    out.mkdir()
    subprocess.run([DCM2NIIX, "-p", "n", "-f", "v", "-o", out, folder], check=True)
    return load(out / "v.nii")


@pytest.fixture(scope="module")
def vendors(data, tmp_path_factory):
    folder = tmp_path_factory.mktemp("vendors")
    zipfile.ZipFile(data / "dicom/vendors.zip").extractall(folder)
    return folder / "dicom2nifti"


@pytest.mark.parametrize("name", VENDORS)
def test_vendors_match_their_references(vendors, name):
    expected = load(vendors / name / "001_ground_truth.nii.gz")
    assert_same_in_world(read(vendors / name / "001"), expected)


@pytest.mark.parametrize("name", VENDORS)
def test_vendors_match_dcm2niix(vendors, name, tmp_path):
    folder = vendors / name / "001"
    assert_same_in_world(read(folder), converted(folder, tmp_path / "out"), mm=0.05, rtol=1e-5)


@pytest.mark.parametrize(
    ("name", "cause"),
    [
        ("slicecount", "too few slices"),
        ("sliceincrement", r"unevenly spaced \(5 to 10 mm"),
        ("sliceorientation", "differ in orientation"),
    ],
)
def test_inconsistent_vendor_series_are_refused(vendors, name, cause):
    for exam in (
        only_exam(vendors / "failing" / name),
        exam_from_files({"t1": vendors / "failing" / name}),
    ):
        with pytest.raises(InputError, match=cause):
            exam.read()


def test_a_real_export_matches_dcm2niix(data, tmp_path):
    exam = only_exam(data / "raw/remind_022.zip")
    assert list(exam.sequences) == [Sequence.T1CE, Sequence.T2]
    assert len(exam.source_datasets(Sequence.T1CE)) == 176
    zipfile.ZipFile(data / "raw/remind_022.zip").extractall(tmp_path)
    expected = converted(tmp_path / "remind/3DAXT1postcontrast_MRI", tmp_path / "out")
    assert_same_in_world(exam.read().reference, expected, mm=0.05)


@pytest.mark.parametrize("seed", range(12))
def test_any_orientation_and_slice_order(tmp_path, seed):
    random = np.random.default_rng(seed)
    spacing = random.uniform(0.4, 6, 3) * random.choice([-1, 1], 3)
    volume = noise(seed, random.integers(4, 9, 3), spacing, random.uniform(-180, 180, 3))
    write(tmp_path, slices(volume, InstanceNumber=1))
    assert_same_in_world(read(tmp_path), volume)


def test_gantry_tilt_keeps_each_slice_in_its_place(tmp_path):
    volume = noise()
    volume.affine[1, 2] = 1.3
    write(tmp_path, slices(volume))
    assert_same_in_world(read(tmp_path), volume)


def as_enhanced(datasets, slopes):
    def item(**attributes):
        dataset = Dataset()
        dataset.update(attributes)
        return [dataset]

    whole = copy.deepcopy(datasets[0])
    whole.set_pixel_data(np.stack([d.pixel_array for d in datasets]), "MONOCHROME2", 16)
    whole.SOPClassUID = uid.EnhancedMRImageStorage
    whole.SharedFunctionalGroupsSequence = item(
        PlaneOrientationSequence=item(ImageOrientationPatient=whole.ImageOrientationPatient),
        PixelMeasuresSequence=item(PixelSpacing=whole.PixelSpacing),
        MRTimingAndRelatedParametersSequence=item(RepetitionTime=3000),
    )
    whole.PerFrameFunctionalGroupsSequence = [
        item(
            PlanePositionSequence=item(ImagePositionPatient=dataset.ImagePositionPatient),
            PixelValueTransformationSequence=item(RescaleSlope=slope, RescaleIntercept=-slope),
            MREchoSequence=item(EffectiveEchoTime=float(dataset.EchoTime)),
        )[0]
        for dataset, slope in zip(datasets, slopes, strict=True)
    ]
    del whole.ImagePositionPatient, whole.ImageOrientationPatient, whole.PixelSpacing
    return whole


@pytest.mark.parametrize("enhanced", [False, True])
def test_each_slice_has_its_own_scale_and_a_dual_echo_gives_its_t2(tmp_path, enhanced):
    volume, slopes = noise(degrees=(10, 20, 30)), list(range(1, 9))
    early = noise(1, degrees=(10, 20, 30))
    both = [
        *slices(early, "PD+T2", RepetitionTime=3000, EchoTime=12),
        *slices(volume, "PD+T2", RepetitionTime=3000, EchoTime=95),
    ]
    for i, (dataset, slope) in enumerate(zip(both, slopes * 2, strict=True)):
        dataset.SOPInstanceUID = f"2.25.{i}"
        if not enhanced:
            dataset.RescaleSlope, dataset.RescaleIntercept = slope, -slope
    write(tmp_path, [as_enhanced(both[::-1], slopes[::-1] * 2)] if enhanced else both)
    expected = Volume((volume.voxels - 1) * np.array(slopes), volume.affine)
    assert_same_in_world(only_exam(tmp_path).read().reference, expected)
    assert_same_in_world(read(tmp_path), expected)
    assert len(only_exam(tmp_path).source_datasets(Sequence.T2)) == (1 if enhanced else 8)


def test_files_without_a_preamble(tmp_path):
    for dataset in slices(noise()):
        del dataset.file_meta
        dataset.save_as(tmp_path / dataset.SOPInstanceUID, implicit_vr=True)
    assert_same_in_world(only_exam(tmp_path).read().reference, noise())


def test_a_locator_picture_and_copied_files_change_nothing(tmp_path):
    datasets = slices(volume := noise(shape=(6, 5, 12)))
    picture = slices(noise(degrees=(90, 0, 0)), SOPInstanceUID="2.25.99")[:1]
    write(tmp_path / "a", datasets + picture)
    write(tmp_path / "b", datasets[:5])
    assert_same_in_world(only_exam(tmp_path).read().reference, volume)


def again(dataset, **attributes):
    dataset = copy.deepcopy(dataset)
    dataset.update(attributes)
    return dataset


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        *((lambda d, k=k: d[:k] + d[k + 1 :], "unevenly spaced") for k in (1, 20, 38)),
        (lambda d: d[:2], "too few slices"),
        (lambda d: [*d, again(d[3], SOPInstanceUID="2.25.9")], "repeat another's position"),
        (lambda d: [*d[1:], again(d[0], PixelSpacing=[1, 1])], "differ in size"),
        (lambda d: [*d[1:], again(d[0], ImagePositionPatient=None)], "lack a position"),
        (lambda d: [*d[1:], again(d[0], ImagePositionPatient=[0, 0, 5])], "shifted"),
        (lambda d: [*d[1:], again(d[0], ImageOrientationPatient=[-1, 0, 0.1, 0, -1, 0])], "orient"),
        (lambda d: [again(s, ImageOrientationPatient=[1, 0, 0] * 2) for s in d], "perpendicular"),
        (lambda d: [again(s, PixelSpacing=[0, 0]) for s in d], "claims voxels of 0"),
        (lambda d: [again(s, Rows=60000, Columns=60000) for s in d], "truncated"),
    ],
)
def test_a_faulty_series_fails_its_exam(tmp_path, change, cause):
    write(tmp_path, change(slices(noise(shape=(6, 5, 40)))) + slices(None, "FLAIR", 2))
    with pytest.raises(InputError, match=f"the T2 cannot be used: series 1.*{cause}"):
        only_exam(tmp_path).read()


@pytest.mark.parametrize("victim", [0, 4])
def test_a_file_cut_anywhere_never_passes_in_silence(tmp_path, victim):
    path = write(tmp_path, slices())[victim]
    whole = path.read_bytes()
    for length in range(0, len(whole), 23):
        path.write_bytes(whole[:length])
        (exam,) = [f.exam for f in survey([tmp_path]) if f.exam.sequences or f.exam.problem]
        assert exam.problem or exam.warnings, length


def test_a_sound_alternative_stands_in(tmp_path):
    path = write(tmp_path, slices(noise(spacing=(1, 1, 1))))[3]
    path.write_bytes(path.read_bytes()[:-10])
    write(tmp_path, slices(noise(7), number=2))
    assert_same_in_world(only_exam(tmp_path).read().reference, noise(7))


@pytest.mark.parametrize(
    ("codec", "damage"), [("j2k", "cut"), ("jpegls", "start"), ("rle", "cut"), ("rle", "start")]
)
def test_damaged_compressed_pixels_are_one_line(vendors, tmp_path, codec, damage):
    shutil.copytree(vendors / f"generic/compressed_{codec}/001", tmp_path / "series")
    path = min((tmp_path / "series").iterdir())
    whole = path.read_bytes()
    start = whole.rindex(b"\xfe\xff\x00\xe0") + 8
    zeroed = whole[:start] + bytes(64) + whole[start + 64 :]
    path.write_bytes(whole[:-3000] if damage == "cut" else zeroed)
    with pytest.raises(InputError, match="truncated or damaged"):
        read(tmp_path / "series")


def test_a_codec_that_aborts_fails_only_its_exam(vendors, tmp_path):
    shutil.copytree(vendors / "generic/compressed_jpeg/001", tmp_path / "series")
    path = min((tmp_path / "series").iterdir())
    whole = bytearray(path.read_bytes())
    whole[whole.rindex(b"\xff\xd8\xff") + 6] = 17  # a precision on which GDCM aborts
    path.write_bytes(whole)
    with pytest.raises(InputError, match="truncated or damaged"):
        read(tmp_path / "series")
