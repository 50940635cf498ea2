"""Decoding JPEG frames in a process of their own, since GDCM aborts on some damaged ones.

Run as a script, this reads pairs of a JSON line [length, frames] and a DICOM file of that
length, and writes those frames' stored values as float32.
"""

import io
import json
import subprocess
import sys

import numpy as np
import pydicom
from numpy.typing import NDArray
from pydicom.pixels import pixel_array

BASE_SECONDS, SECONDS_PER_FRAME = 120, 5  # far past any sound decoding


def decode_apart(files: list[tuple[bytes, list[int]]], rows: int, columns: int) -> NDArray:
    """The given frames of each file, in order, as (frame, row, column)."""
    count = sum(len(frames) for _, frames in files)
    request = b"".join(
        json.dumps([len(content), frames]).encode() + b"\n" + content for content, frames in files
    )
    answer = subprocess.run(
        [sys.executable, "-P", __file__],
        input=request,
        capture_output=True,
        check=True,
        timeout=BASE_SECONDS + SECONDS_PER_FRAME * count,
    )
    return np.frombuffer(answer.stdout, np.float32).reshape(count, rows, columns)


def _serve() -> None:
    while line := sys.stdin.buffer.readline():
        length, frames = json.loads(line)
        dataset = pydicom.dcmread(io.BytesIO(sys.stdin.buffer.read(length)), force=True)
        for index in frames:
            sys.stdout.buffer.write(pixel_array(dataset, index=index).astype(np.float32).tobytes())


if __name__ == "__main__":
    _serve()
