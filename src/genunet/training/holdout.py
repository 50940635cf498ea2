"""Scoring a network on the held-out cases, whole, with the clean-up that `segment` applies."""

import numpy as np

from genunet.evaluation.overlap import dice
from genunet.imaging.labels import Region
from genunet.imaging.volume import Volume
from genunet.networks.config import Form
from genunet.networks.network import Network
from genunet.runtime.cuda import predict_with_torch
from genunet.segmentation.outline import outline
from genunet.training.cases import Case
from genunet.training.trainer import Trainer


class HeldOut:
    """Scores a trainer's network as it stands, each form at most once per step."""

    def __init__(self, trainer: Trainer, cases: list[Case]) -> None:
        self.trainer, self.cases = trainer, cases
        self._scores: dict[tuple[int, Form], dict[str, float]] = {}

    def dice(self, form: Form) -> dict[str, float]:
        trainer = self.trainer
        if (key := (trainer.position.step, form)) not in self._scores:
            spacing_mm = trainer.settings.data.spacing_mm
            self._scores[key] = mean_dice(
                trainer.network, form, self.cases, spacing_mm, trainer.bf16
            )
        return self._scores[key]


def figures_of(scores: dict[str, float]) -> str:
    return " / ".join(f"{score:.3f}" for score in scores.values())


def mean_dice(
    network: Network, form: Form, cases: list[Case], spacing_mm: float, bf16: bool
) -> dict[str, float]:
    affine = np.diag([spacing_mm] * 3 + [1.0])
    scores = []
    for case in cases:
        image = np.asarray(case.image, np.float32)
        probabilities = Volume(predict_with_torch(network, form, image, bf16).T, affine)
        brain = Volume(np.abs(image).max(0).T > 0, affine)
        labels = outline(probabilities, brain, brain.grid).labels.voxels
        scores.append([dice(r.mask(labels), r.mask(case.labels.T)) for r in Region])
    return {r.value: float(mean) for r, mean in zip(Region, np.mean(scores, axis=0), strict=True)}
