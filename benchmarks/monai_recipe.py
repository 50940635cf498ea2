"""The peer: inference as MONAI's BraTS bundle configures it, files to files, on the CPU.

Usage: monai_recipe.py OUT EXAM_FOLDER...
The weights are random, which does not change the time. Prints each exam's seconds.
"""

import sys
import time
from pathlib import Path

import torch
from monai import transforms
from monai.inferers import SlidingWindowInferer
from monai.networks.nets import SegResNet

CHANNELS = (("t1ce", "t1c"), ("t1", "t1n"), ("t2", "t2w"), ("flair", "t2f"))


def channel_files(folder: Path) -> list[Path]:
    return [
        next(f for name in names for f in folder.glob(f"*[-_]{name}.nii.gz")) for names in CHANNELS
    ]


def main(out: Path, exams: list[Path]) -> None:
    network = SegResNet(
        blocks_down=(1, 2, 2, 4),
        blocks_up=(1, 1, 1),
        init_filters=16,
        in_channels=4,
        out_channels=3,
        dropout_prob=0.2,
    ).eval()
    load = transforms.Compose(
        [transforms.LoadImage(), transforms.NormalizeIntensity(nonzero=True, channel_wise=True)],
        map_items=False,
    )
    inferer = SlidingWindowInferer(roi_size=(240, 240, 160), sw_batch_size=1, overlap=0.5)
    save = transforms.SaveImage(out, output_postfix="seg", output_dtype="uint8", print_log=False)
    for exam in exams:
        start = time.perf_counter()
        image = load(channel_files(exam))
        with torch.no_grad():
            core, whole, enhancing = inferer(image[None], network)[0].sigmoid() > 0.5
        labels = torch.where(enhancing, 4, torch.where(core, 1, torch.where(whole, 2, 0)))
        save(labels[None], meta_data=image.meta)
        print(time.perf_counter() - start)


if __name__ == "__main__":
    main(Path(sys.argv[1]), [Path(p) for p in sys.argv[2:]])
