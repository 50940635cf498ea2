"""The network's pass over one whole exam on CUDA, and the exam from files to result.

Usage: cuda_speed.py EXAM_FOLDER
"""

import sys
import time
from pathlib import Path
from statistics import median

import torch

import genunet
from genunet.sources.layouts import find_exams


def median_ms(work, repeats):
    times = []
    for _ in range(repeats + 2):
        torch.cuda.synchronize()
        start = time.perf_counter()
        work()
        torch.cuda.synchronize()
        times.append(time.perf_counter() - start)
    return 1000 * median(times[2:])


def main(exam):
    segmenter = genunet.Segmenter(device="cuda")
    runtime = segmenter.runtime
    image = torch.from_numpy(segmenter.prepare(find_exams([exam])[0].read()).image.voxels.T)
    batch = image[None].to("cuda", memory_format=torch.channels_last_3d)
    with torch.no_grad(), torch.autocast("cuda", torch.bfloat16):
        network = median_ms(lambda: runtime.network(batch, runtime.form), 50)
    whole = median_ms(lambda: segmenter.segment(exam), 5)
    print(f"{torch.cuda.get_device_name()}, input {tuple(image.shape)}")
    print(f"network {network:.1f} ms, files to result {whole:.0f} ms")


if __name__ == "__main__":
    main(Path(sys.argv[1]))
