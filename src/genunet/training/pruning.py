"""Automatic pruning in training: the deepest column goes once a shallower head keeps level."""

from genunet.runtime.forms import keeps_level
from genunet.training.holdout import HeldOut
from genunet.training.trainer import Trainer

CHECKS_PER_RUN = 10
LEVEL_CHECKS = 2  # in a row; one alone may be chance


def check(trainer: Trainer, held_out: HeldOut) -> bool:
    """Compare the run's form with the next shallower one. Tell whether that led to a cut."""
    rule, position, form = trainer.settings.pruning, trainer.position, trainer.form
    trained = trainer.settings.trained_forms(position.cut)
    shallower = [other for other in trained if other.last_column < form.last_column]
    # Early on, shallow heads often lead; at the end no steps are left to make cheaper.
    if not (rule.auto and shallower and held_out.cases and rule.after <= trainer.progress < 1):
        return False
    level = keeps_level(held_out.dice(shallower[0]), held_out.dice(form), rule.tolerance)
    position.level_checks = position.level_checks + 1 if level else 0
    if position.level_checks < LEVEL_CHECKS:
        return False
    position.cut, position.level_checks = shallower[0], 0
    position.pruned_at[position.cut.value] = position.step
    return True
