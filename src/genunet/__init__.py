"""Brain-tumor segmentation of 3D MRI with GenU-Net++."""

import importlib
from typing import TYPE_CHECKING, Any

from genunet.errors import GenunetError, InputError, UsageError

if TYPE_CHECKING:
    from genunet.evaluation import evaluate
    from genunet.pipeline.cohort import segment_cohort
    from genunet.pipeline.comparison.given import VisitFiles
    from genunet.pipeline.comparison.run import FollowUp, compare
    from genunet.pipeline.segmenter import Segmenter, segment
    from genunet.results.result import Result
    from genunet.training.experiments.run import experiment
    from genunet.training.export import export
    from genunet.training.gallery import augment
    from genunet.training.run import train

__version__ = "0.1.0"
__all__ = [
    "FollowUp",
    "GenunetError",
    "InputError",
    "Result",
    "Segmenter",
    "UsageError",
    "VisitFiles",
    "augment",
    "compare",
    "evaluate",
    "experiment",
    "export",
    "segment",
    "segment_cohort",
    "train",
]

# Imported on first use, so that each command pays only for what it needs.
_HOMES = {
    "FollowUp": "pipeline.comparison.run",
    "Result": "results.result",
    "Segmenter": "pipeline.segmenter",
    "VisitFiles": "pipeline.comparison.given",
    "augment": "training.gallery",
    "compare": "pipeline.comparison.run",
    "evaluate": "evaluation",
    "experiment": "training.experiments.run",
    "export": "training.export",
    "segment": "pipeline.segmenter",
    "segment_cohort": "pipeline.cohort",
    "train": "training.run",
}


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'genunet' has no attribute '{name}'")
    try:
        return getattr(importlib.import_module(f"genunet.{_HOMES[name]}"), name)
    except ModuleNotFoundError as error:
        if not _HOMES[name].startswith("training."):
            raise
        advice = f"{name} needs {error.name}; in the project's folder, run: pip install '.[train]'"

    def unavailable(*args: Any, **kwargs: Any) -> None:
        raise UsageError(advice)

    return unavailable
