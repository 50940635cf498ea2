"""Amounts and their changes as exact fractions, so that no threshold falls to rounding."""

from collections.abc import Mapping
from dataclasses import dataclass
from fractions import Fraction
from math import trunc

from genunet.measurement.change.visits import Visit


def exact(amount: float) -> Fraction:
    """The decimal that is printed, rather than the binary number nearest to it."""
    return Fraction(str(amount))


def decimal(amount: Fraction | float, places: int = 2) -> str:
    return f"{float(amount):.{places}f}".rstrip("0").rstrip(".")


@dataclass(frozen=True)
class Change:
    since: Visit
    before: Fraction
    after: Fraction

    @property
    def percent(self) -> float | None:
        """Cut toward zero, so that it never shows a threshold that is not reached."""
        if not self.before:
            return None if self.after else 0.0
        return trunc(1000 * (self.after / self.before - 1)) / 10

    def reaches(self, percent: int) -> bool:
        """Whether it has risen by at least this much, or for a negative one, fallen."""
        limit = self.before * (100 + percent) / 100
        if self.after == self.before:
            return False
        return self.after >= limit if percent > 0 else self.after <= limit

    def __str__(self) -> str:
        return "up from zero" if self.percent is None else f"{self.percent:+.1f}%"


@dataclass(frozen=True)
class Course:
    """The last of some amounts, against the first and the smallest before it."""

    from_baseline: Change
    from_nadir: Change

    @classmethod
    def of(cls, amounts: Mapping[Visit, Fraction]) -> "Course":
        *earlier, (_, now) = amounts.items()
        return cls(Change(*earlier[0], now), Change(*min(earlier, key=lambda e: e[1]), now))
