"""Scores of predicted labels against reference labels."""

from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from genunet.evaluation.cohort import evaluate
    from genunet.evaluation.report import Evaluation

__all__ = ["Evaluation", "evaluate"]


def __getattr__(name: str) -> Any:
    # Loaded on first use, so that `overlap` can be imported without the rest.
    if name not in __all__:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    from genunet.evaluation import cohort

    return getattr(cohort, name)
