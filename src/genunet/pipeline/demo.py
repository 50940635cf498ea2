"""The demo's exam, as files like any other."""

from pathlib import Path

from genunet.files import make_output_folder, replacing
from genunet.results.nifti import nifti_bytes
from genunet.sources.synthetic import draw_exam
from genunet.sources.volume_files import SYNTHETIC_NOTICE


def write_demo_exam(parent: Path) -> Path:
    """Each header says that it is synthetic, so every result made from it says so too."""
    exam = draw_exam().exam
    folder = parent / exam.name
    make_output_folder(folder)
    for sequence, volume in exam.volumes.items():
        with replacing(folder / f"{exam.name}_{sequence}.nii.gz") as partial:
            partial.write_bytes(nifti_bytes(volume, SYNTHETIC_NOTICE))
    return folder
