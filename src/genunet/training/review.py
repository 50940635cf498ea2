"""What happens between stretches of training: logging, scoring, pruning and saving."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from genunet.errors import GenunetError
from genunet.training import pruning
from genunet.training.curves import draw_curves, write_history
from genunet.training.holdout import HeldOut, figures_of
from genunet.training.loop import Stretch
from genunet.training.run_folder import RunFolder
from genunet.training.schedule import learning_rate
from genunet.training.trainer import Trainer

SAVE_SECONDS = 60
SAVES_PER_RUN = 5  # at least


@dataclass(frozen=True)
class Watching:
    """What a run spends on being looked at. None of it changes the weights."""

    scorings: int = 5  # of the held-out cases, at equal shares of the budget; 50 at most
    every_form: bool = True  # whether the end scores them all, as `segment --prune auto` needs
    curves: bool = True


@dataclass
class Review:
    trainer: Trainer
    held_out: HeldOut
    folder: RunFolder
    watching: Watching
    report: Callable[[str], None]

    def __post_init__(self) -> None:
        position = self.trainer.position
        self.saved_at, self.stop_told = position.seconds, position.adversary_stopped_at

    def __call__(self, stretch: Stretch) -> None:
        position = self.trainer.position
        row = self._row(stretch)
        lines = [_progress_line(stretch.end, row)]
        if self.held_out.cases and stretch.passes(self.watching.scorings):
            scores = self.held_out.dice(self.trainer.form)
            row |= {f"dice_{region}": score for region, score in scores.items()}
            lines[0] += f"  held-out Dice {figures_of(scores)}"
        position.history.append(row)
        if position.adversary_stopped_at != self.stop_told:
            self.stop_told = position.adversary_stopped_at
            lines.append(
                f"The adversarial game ended at step {self.stop_told}: the discriminator took "
                f"{row['discriminator_error']:.0%} of generated maps for real ones."
            )
        if stretch.passes(pruning.CHECKS_PER_RUN) and pruning.check(self.trainer, self.held_out):
            lines.append(f"Pruned to {position.cut} at step {position.step}: it has kept level.")
        overdue = position.seconds - self.saved_at >= SAVE_SECONDS
        if overdue or stretch.interrupted or stretch.passes(SAVES_PER_RUN):
            self._save()
        if stretch.interrupted:
            lines.append(f"Saved at step {position.step}. Run the same command to resume.")
        for line in lines:
            self.report(line)

    def _row(self, stretch: Stretch) -> dict[str, Any]:
        trainer, position = self.trainer, self.trainer.position
        if not math.isfinite(stretch.figures["loss"]):
            raise GenunetError(
                f"the loss stopped being a number by step {position.step}; "
                "start a new run with a lower optimizer.learning_rate"
            )
        return {
            "step": position.step,
            "minutes": position.seconds / 60,
            "form": trainer.form.value,
            "learning_rate": learning_rate(trainer.settings.optimizer, stretch.end),
            **stretch.figures,
            **trainer.branch_signs(),
        }

    def _save(self) -> None:
        position = self.trainer.position
        write_history(position, self.folder.path)
        if self.watching.curves:
            draw_curves(position, self.folder.path)
        self.trainer.save(self.folder.checkpoint)
        self.saved_at = position.seconds

    def final_scores(self) -> dict[str, dict[str, float]]:
        """Held-out Dice by form and region."""
        trainer, scores = self.trainer, {}
        trained = trainer.settings.trained_forms(trainer.position.cut)
        forms = trained if self.watching.every_form else (trainer.form,)
        for form in forms if self.held_out.cases else ():
            scores[form.value] = self.held_out.dice(form)
            self.report(f"Held-out Dice, WT / TC / ET: {figures_of(scores[form.value])}  {form}")
        return scores


def _progress_line(done: float, row: dict[str, Any]) -> str:
    minutes = row["minutes"]
    line = f"{done:4.0%}  step {row['step']}  loss {row['loss']:.3f}  {minutes:.1f} min"
    return f"{line}, about {minutes * (1 / done - 1):.1f} left" if 0 < done < 1 else line
