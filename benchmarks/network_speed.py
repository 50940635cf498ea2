"""One pass of our network and of its peers: the same runtime, precision and brain crop.

Usage: network_speed.py EXAM_FOLDER    (needs the train extra)
The weights are random, which does not change the time.
"""

import sys
import tempfile
import time
from collections import defaultdict
from pathlib import Path
from statistics import median

import genunet
from genunet.networks.build import build_network
from genunet.networks.config import NetworkConfig
from genunet.runtime.choice import open_runtime
from genunet.runtime.cpu import CpuRuntime
from genunet.runtime.model_folder import ModelFolder
from genunet.runtime.precision import Precision
from genunet.sources.layouts import find_exams
from genunet.training.graphs import write_graph

OURS = "GenU-Net++"
PEERS = {
    "SegResNet": {"architecture": "segresnet", "baseline_width": 16, "stem_stride": 1},
    "nnU-Net's network": {"architecture": "nnunet"},
}
ROUNDS = 3


def pass_seconds(exam):
    """Print and give the median by runtime and network."""
    image = genunet.Segmenter().prepare(find_exams([exam])[0].read()).image.voxels.T
    model, medians = ModelFolder.open(), {}
    with tempfile.TemporaryDirectory() as scratch:
        graphs = {name: Path(scratch, f"{index}.onnx") for index, name in enumerate(PEERS)}
        for name, graph in graphs.items():
            write_graph(build_network(NetworkConfig(**PEERS[name])), len(image), graph)
        for precision in (Precision.AUTO, Precision.FP32):
            runtimes = {OURS: open_runtime(model, model.form, "cpu", precision)}
            runtimes |= {name: CpuRuntime(graph, precision) for name, graph in graphs.items()}
            if len({runtime.name for runtime in runtimes.values()}) > 1:
                continue  # the peers are not calibrated for int8
            times = defaultdict(list)
            for _ in range(1 + ROUNDS):  # in turns, so that a slow spell costs all alike
                for name, runtime in runtimes.items():
                    start = time.perf_counter()
                    runtime.predict(image)
                    times[name].append(time.perf_counter() - start)
            medians[runtimes[OURS].name] = {name: median(t[1:]) for name, t in times.items()}
    for runtime, seconds in medians.items():
        for name, own in seconds.items():
            print(f"{image.shape}, {runtime}, {name}: {own:.3f} s, {own / seconds[OURS]:.1f}x ours")
    return medians


if __name__ == "__main__":
    pass_seconds(Path(sys.argv[1]))
