"""Judging a pruned form by its Dice on held-out cases."""

from collections.abc import Mapping

from genunet.networks.config import Form

TOLERANCE = 0.01  # of Dice


def keeps_level(pruned: Mapping[str, float], whole: Mapping[str, float], tolerance: float) -> bool:
    """In every region: a gain in one does not make up for a loss in another."""
    return all(pruned[region] >= score - tolerance for region, score in whole.items())


def cheapest_level_form(
    scores: Mapping[Form, Mapping[str, float]], usual: Form, tolerance: float = TOLERANCE
) -> Form:
    level = [form for form in scores if keeps_level(scores[form], scores[usual], tolerance)]
    return max(level, key=lambda form: form.cheapness)
