"""Choosing the form in which a model runs."""

from collections.abc import Mapping
from typing import NamedTuple

from genunet.errors import UsageError
from genunet.networks.config import Form
from genunet.runtime.model_folder import ModelFolder

AUTO = "auto"
LEAST_HELD_OUT = 5  # on fewer cases, a form may keep level by chance


class Choice(NamedTuple):
    form: Form
    reason: str = ""  # for the user, where the choice was automatic


def choose_form(model: ModelFolder, prune: str | None) -> Choice:
    """`prune` is a form's name, "auto", or None for the model's default."""
    if prune is None:
        return Choice(model.form)
    name = str(prune).lower()
    if name not in (*map(str.lower, Form), AUTO):
        raise UsageError(f"there is no form '{prune}'; choose one of {', '.join([*Form, AUTO])}")
    if not model.network.architecture.is_nested and name != Form.FULL:
        raise UsageError(
            f"a {model.network.architecture} model cannot be pruned; leave out --prune"
        )
    if name == AUTO:
        return _by_held_out_scores(model)
    return Choice(model.network.offered(Form(name), model.forms))


def _by_held_out_scores(model: ModelFolder) -> Choice:
    scores = {Form(form): dice for form, dice in model.training["held_out_dice"].items()}
    cases = len(model.training["held_out_cases"])
    if cases < LEAST_HELD_OUT or not scores.keys() >= set(model.forms):
        return Choice(
            model.form,
            f"Running as {model.form}, the model's default: its forms were not all scored on "
            f"{LEAST_HELD_OUT} or more held-out cases, so no cheaper one is known to be as good.",
        )
    tolerance = model.training["settings"]["pruning"]["tolerance"]
    form = cheapest_level_form(scores, model.form, tolerance)
    return Choice(
        form,
        f"Running as {form}: the cheapest form whose Dice on {cases} held-out cases is within "
        f"{tolerance:g} of {model.form}'s in every region.",
    )


def cheapest_level_form(
    scores: Mapping[Form, Mapping[str, float]], usual: Form, tolerance: float
) -> Form:
    level = [form for form in scores if keeps_level(scores[form], scores[usual], tolerance)]
    return max(level, key=lambda form: form.cheapness)


def keeps_level(pruned: Mapping[str, float], whole: Mapping[str, float], tolerance: float) -> bool:
    """In every region: a gain in one does not make up for a loss in another."""
    return all(pruned[region] >= score - tolerance for region, score in whole.items())
