"""How `genunet inspect` grows with the size of a PACS export.

python benchmarks/inspect_speed.py SCRATCH [--exams 50 100 200] [--zip]

Each exam is 500 files of made-up DICOM in five series, with as many attributes as a scanner
writes. Pixels are holes in sparse files, so 200 exams take about 0.5 GB.
"""

import argparse
import io
import os
import subprocess
import sys
import time
import zipfile
from collections.abc import Iterator
from pathlib import Path

import numpy as np
from pydicom import Dataset, FileMetaDataset, uid

SERIES = ("t1_mprage", "t1_mprage_KM", "t2_tse_tra", "t2_flair_tra", "ep2d_diff")
SLICES, SIDE, PRIVATE_ATTRIBUTES = 100, 128, 150
PIXEL_BYTES = 2 * SIDE * SIDE
EXAM, SLICE = "7777777", "8888888"  # stand for the numbers in a template


def template(number: int) -> bytes:
    dataset = Dataset()
    dataset.file_meta = FileMetaDataset()
    dataset.file_meta.TransferSyntaxUID = uid.ExplicitVRLittleEndian
    dataset.set_pixel_data(np.zeros((SIDE, SIDE), np.uint16), "MONOCHROME2", 16)
    dataset.SOPClassUID, dataset.Modality = uid.MRImageStorage, "MR"
    dataset.PatientID = dataset.PatientName = EXAM
    dataset.StudyInstanceUID = f"2.25.{EXAM}"
    dataset.SeriesInstanceUID = f"2.25.{EXAM}.{number}"
    dataset.SOPInstanceUID = f"2.25.{EXAM}.{number}.{SLICE}"
    dataset.SeriesNumber, dataset.SeriesDescription = number + 1, SERIES[number]
    dataset.ImageOrientationPatient, dataset.PixelSpacing = [1, 0, 0, 0, 1, 0], [2, 2]
    dataset.ImagePositionPatient = [0, 0, f"{SLICE}e-4"]
    block = dataset.private_block(0x0019, "benchmark", create=True)
    for element in range(PRIVATE_ATTRIBUTES):
        block.add_new(element, "LO", "a scanner's setting")
    dataset.save_as(file := io.BytesIO(), enforce_file_format=True)
    return file.getvalue()[:-PIXEL_BYTES]


def headers(exams: int) -> Iterator[tuple[str, bytes]]:
    templates = [template(number) for number in range(len(SERIES))]
    for exam, number, k in np.ndindex(exams, len(SERIES), SLICES):
        header = templates[number].replace(EXAM.encode(), b"%d" % (1_000_000 + exam))
        header = header.replace(SLICE.encode(), b"%d" % (1_000_000 + 15_000 * k))
        yield f"PA{exam}/SE{number}/IM{k}", header


def write_export(scratch: Path, exams: int, zipped: bool) -> list[Path]:
    if zipped:
        path = scratch / f"export{exams}.zip"
        with zipfile.ZipFile(path, "w", zipfile.ZIP_DEFLATED) as archive:
            # Some noise keeps the archive within the limit on how far one may unpack.
            pixels = os.urandom(PIXEL_BYTES // 32).ljust(PIXEL_BYTES, b"\0")
            for name, header in headers(exams):
                archive.writestr(name, header + pixels)
        return [path]
    for name, header in headers(exams):
        if not (path := scratch / name).exists():
            path.parent.mkdir(parents=True, exist_ok=True)
            path.write_bytes(header)
            os.truncate(path, len(header) + PIXEL_BYTES)
    return [scratch / f"PA{exam}" for exam in range(exams)]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("scratch", type=Path)
    parser.add_argument("--exams", type=int, nargs="+", default=[50, 100, 200])
    parser.add_argument("--zip", action="store_true", help="put the export into one archive")
    arguments = parser.parse_args()
    arguments.scratch.mkdir(parents=True, exist_ok=True)
    print("exams    files   wall s    CPU s   CPU ms/file   peak MB")
    for exams in arguments.exams:
        paths = write_export(arguments.scratch, exams, arguments.zip)
        command = [sys.executable, "-m", "genunet", "inspect", *map(str, paths)]
        start = time.perf_counter()
        process = subprocess.Popen(command, stdout=subprocess.PIPE, text=True)
        shown = process.stdout.read() if process.stdout else ""
        usage = os.wait4(process.pid, 0)[2]
        wall, cpu = time.perf_counter() - start, usage.ru_utime + usage.ru_stime
        if f"{exams} ready, 0 with a problem" not in shown:
            sys.exit(f"inspect did not find the {exams} exams:\n{shown[-500:]}")
        files = exams * len(SERIES) * SLICES
        peak_mb = usage.ru_maxrss / (2**20 if sys.platform == "darwin" else 2**10)
        print(
            f"{exams:5} {files:8} {wall:8.1f} {cpu:8.1f} {1000 * cpu / files:13.2f} {peak_mb:9.0f}"
        )


if __name__ == "__main__":
    main()
