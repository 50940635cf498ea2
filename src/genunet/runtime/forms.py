"""Choosing the form in which a model runs."""

from collections.abc import Collection, Mapping
from typing import Any, NamedTuple

from genunet.errors import UsageError
from genunet.networks.config import Form
from genunet.networks.words import word_among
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
    if not (name := word_among(prune, (*Form, AUTO))):
        raise UsageError(f"there is no form '{prune}'; choose one of {', '.join([*Form, AUTO])}")
    if not model.network.architecture.is_nested and name != Form.FULL:
        raise UsageError(
            f"a {model.network.architecture} model cannot be pruned; leave out --prune"
        )
    if name == AUTO:
        return automatic_choice(model.training, model.form, model.forms)
    return Choice(model.network.offered(Form(name), model.forms))


def automatic_choice(training: Mapping[str, Any], usual: Form, forms: Collection[Form]) -> Choice:
    """`training` is the record of a run, which its model keeps too."""
    scores = {Form(form): dice for form, dice in training["held_out_dice"].items()}
    cases = len(training["held_out_cases"])
    if cases < LEAST_HELD_OUT or not scores.keys() >= set(forms):
        return Choice(
            usual,
            f"Running as {usual}, the model's default: its forms were not all scored on "
            f"{LEAST_HELD_OUT} or more held-out cases, so no cheaper one is known to be as good.",
        )
    tolerance = training["settings"]["pruning"]["tolerance"]
    level = [form for form in scores if keeps_level(scores[form], scores[usual], tolerance)]
    form = max(level, key=lambda form: form.cheapness)
    return Choice(
        form,
        f"Running as {form}: the cheapest form whose Dice on {cases} held-out cases is within "
        f"{tolerance:g} of {usual}'s in every region.",
    )


def keeps_level(pruned: Mapping[str, float], whole: Mapping[str, float], tolerance: float) -> bool:
    """In every region: a gain in one does not make up for a loss in another."""
    return all(pruned[region] >= score - tolerance for region, score in whole.items())
