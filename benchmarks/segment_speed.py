"""`genunet segment` against MONAI's BraTS bundle recipe: whole processes, files to files.

Usage: segment_speed.py EXAM... [--clinical PATH...] [--cohort BRATS_FOLDER] [--nnunet PYTHON]
PYTHON is that of an environment with nnunetv2, which is run once.
Runs alternate, and each figure is a median. The system's file cache is warm; genunet keeps no
cache of its own, and each run writes to an empty folder. Memory is of all a run's processes.
"""

import argparse
import subprocess
import sys
import tempfile
import time
from collections import defaultdict
from contextlib import suppress
from itertools import cycle, islice
from pathlib import Path
from statistics import median

import psutil

from genunet.sources.layouts import find_exams

RECIPE = Path(__file__).with_name("monai_recipe.py")
ROUNDS = 5
SAMPLE_SECONDS = 0.03
PYTHON_API = """
import sys, time, genunet
segmenter, times = genunet.Segmenter(device="cpu"), []
for exam in sys.argv[2:] * 6:
    start = time.perf_counter()
    segmenter.segment(exam).save(sys.argv[1])
    times.append(time.perf_counter() - start)
print(sorted(times)[len(times) // 2])
"""


def run(*arguments, python=sys.executable):
    """Seconds, peak GB and the lines printed. "OUT" stands for an empty folder."""
    with tempfile.TemporaryDirectory() as out, tempfile.TemporaryFile("w+") as printed:
        command = [python, *(out if a == "OUT" else str(a) for a in arguments)]
        start, peak = time.perf_counter(), 0
        process = psutil.Popen(command, stdout=printed, stderr=subprocess.DEVNULL)
        family, looked = [process], start
        while process.poll() is None:
            with suppress(psutil.Error):
                if time.perf_counter() - looked > 1:
                    family, looked = [process, *process.children(True)], time.perf_counter()
                peak = max(peak, sum(member.memory_info().rss for member in family))
            time.sleep(SAMPLE_SECONDS)
        seconds = time.perf_counter() - start
        assert process.returncode == 0, command
        printed.seek(0)
        return seconds, peak / 1e9, printed.read().splitlines()


def segment(path, *options):
    return run("-m", "genunet", "segment", path, "-o", "OUT", "--device", "cpu", *options)


def single_exams(exams, clinical, nnunet):
    runs = defaultdict(list)
    for round_ in range(ROUNDS):
        runs["MONAI recipe"].append(run(RECIPE, "OUT", exams[round_ % len(exams)]))
        for exam in exams:
            runs[exam.name].append(segment(exam))
            for precision in ("int8", "fp32"):
                runs[f"{exam.name}, {precision}"].append(segment(exam, "--precision", precision))
        for path in clinical:
            runs[path.name].append(segment(path))
    if nnunet:
        recipe = RECIPE.with_name("nnunet_recipe.py")
        runs["nnU-Net v2"].append(run(recipe, "OUT", exams[0], python=nnunet))
    peer = median(seconds for seconds, *_ in runs["MONAI recipe"])
    for name, rows in runs.items():
        times, peaks, _ = zip(*rows, strict=True)
        print(
            f"{name}: {median(times):.2f} s ({min(times):.2f} to {max(times):.2f}), "
            f"{peer / median(times):.1f}x, {max(peaks):.2f} GB"
        )


def many_exams(exams, brats):
    peer = median(map(float, run(RECIPE, "OUT", *islice(cycle(exams), 4))[2][1:]))
    print(f"MONAI recipe, already running: {peer:.1f} s an exam")
    loaded = float(run("-c", PYTHON_API, "OUT", *exams)[2][0])
    print(f"Segmenter, already loaded: {loaded:.2f} s an exam, {peer / loaded:.1f}x")
    for count in (10, 100, 300):
        with tempfile.TemporaryDirectory() as tree:
            for number, exam in enumerate(islice(cycle(find_exams([brats])), count)):
                Path(tree, str(number)).mkdir()
                for sequence, file in exam.sequences.items():
                    Path(tree, str(number), f"{sequence}.nii.gz").symlink_to(file.path)
            seconds, peak, _ = segment(tree)
        each = seconds / count
        print(f"cohort of {count}: {each:.2f} s an exam, {peer / each:.1f}x, {peak:.2f} GB")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("exams", type=Path, nargs="+")
    parser.add_argument("--clinical", type=Path, nargs="+", default=[])
    parser.add_argument("--cohort", type=Path)
    parser.add_argument("--nnunet")
    args = parser.parse_args()
    single_exams(args.exams, args.clinical, args.nnunet)
    if args.cohort:
        many_exams(args.exams, args.cohort)
