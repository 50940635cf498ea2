"""The volume chart, as the coordinates that its SVG template draws."""

from collections.abc import Callable
from math import ceil, floor, log10
from typing import Any

from genunet.measurement.change.comparison import Comparison, Row
from genunet.results.comparison.views import chart_lines

LEFT, RIGHT, TOP, BOTTOM = 44, 436, 16, 166  # within the template's view box
MOST_STEPS = 5
DATE_WIDTH = 72


def chart(comparison: Comparison) -> dict[str, Any]:
    lines, rows = chart_lines(comparison), comparison.rows
    peak = max((ml for line in lines for run in line.runs for _, ml in run), default=0) or 1
    step, first = _step(peak), rows[0].visit.day
    steps, days = ceil(peak / step), (rows[-1].visit.day - first).days

    def x(row: Row) -> int:
        return round(LEFT + (RIGHT - LEFT) * ((row.visit.day - first).days / days if days else 0.5))

    def y(ml: float) -> int:
        return round(BOTTOM - (BOTTOM - TOP) * ml / (steps * step))

    return {
        "levels": [(y(n * step), f"{n * step:g}") for n in range(steps + 1)],
        "dates": [(x(row), row.visit.day) for row in _with_room(rows, x)],
        "baseline": x(comparison.baseline),
        "lines": [
            (line, [[(x(row), y(ml), ml, row.visit) for row, ml in run] for run in line.runs])
            for line in lines
        ],
    }


def _step(peak: float) -> float:
    power = 10.0 ** floor(log10(peak / MOST_STEPS))
    return next(n * power for n in (1, 2, 5, 10, 20) if n * power * MOST_STEPS >= peak)


def _with_room(rows: list[Row], x: Callable[[Row], int]) -> list[Row]:
    """The visits whose dates can be written without overlap, the latest first."""
    named = [rows[-1]]
    for row in reversed(rows):
        if x(named[-1]) - x(row) >= DATE_WIDTH:
            named.append(row)
    return named
