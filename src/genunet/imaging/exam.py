"""An exam: one visit's sequences, by name."""

from collections.abc import Collection, Mapping
from dataclasses import dataclass
from enum import StrEnum

from genunet.imaging.volume import Volume


class Sequence(StrEnum):
    """In the order of the networks' input channels."""

    T1 = "t1"
    T1CE = "t1ce"
    T2 = "t2"
    FLAIR = "flair"

    @property
    def display(self) -> str:
        return "T1ce" if self is Sequence.T1CE else self.name


@dataclass(frozen=True, eq=False)
class Exam:
    name: str
    volumes: Mapping[Sequence, Volume]  # any that the visit has
    warnings: tuple[str, ...] = ()
    brain_mask: Volume | None = None  # the user's own, in the reference's world

    @property
    def reference_sequence(self) -> Sequence:
        return reference_among(self.volumes)

    @property
    def reference(self) -> Volume:
        """The volume on whose grid the labels lie."""
        return self.volumes[self.reference_sequence]


def reference_among(sequences: Collection[Sequence]) -> Sequence:
    preferred = (Sequence.T1CE, Sequence.FLAIR, Sequence.T2, Sequence.T1)
    return next(sequence for sequence in preferred if sequence in sequences)
