"""An exam: one visit's sequences, by name."""

from collections.abc import Mapping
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
    volumes: Mapping[Sequence, Volume]
    warnings: tuple[str, ...] = ()

    @property
    def reference(self) -> Volume:
        """The volume on whose grid the labels lie."""
        return self.volumes[Sequence.T1CE]
