"""A comparison for a terminal: the table of visits, then each one's sentences."""

from rich import box
from rich.console import Console
from rich.table import Column, Table
from rich.text import Text

from genunet.imaging.labels import Region
from genunet.measurement.change.arithmetic import LEFT_TO_A_CLINICIAN
from genunet.measurement.change.comparison import Comparison
from genunet.results.comparison.sentences import sentences, standing


def show(comparison: Comparison, console: Console) -> None:
    console.print(_table(comparison))
    for row in comparison.rows:
        lines = [line for line in sentences(comparison, row) if line != LEFT_TO_A_CLINICIAN]
        if lines := [*lines, *(f"Warning: {warning}" for warning in row.visit.warnings)]:
            console.print(Text(f"\n{row.visit.day}", style="bold"))
        for line in lines:
            console.print(Text(f"  {line}"), soft_wrap=True)
    if any(row.assessment and row.assessment.reading for row in comparison.rows):
        console.print(Text(f"\n{LEFT_TO_A_CLINICIAN}"), soft_wrap=True)


def _table(comparison: Comparison) -> Table:
    measured = comparison.disease.region
    numbers = [f"{region.short}\nmL" for region in Region]
    numbers += [f"{measured.short} from\n{since}" for since in ("baseline", "nadir")]
    table = Table(
        Column("Date", no_wrap=True),
        *(Column(header, justify="right", overflow="fold") for header in numbers),
        Column("Category", overflow="fold"),
        box=box.SIMPLE_HEAD,
        show_edge=False,
        pad_edge=False,
        collapse_padding=True,
    )
    for row in comparison.rows:
        course, volumes = row.volumes.get(measured), map(row.visit.volume_ml, Region)
        table.add_row(
            str(row.visit.day),
            *("n/a" if ml is None else f"{ml:.{2 + (0 < ml < 0.01)}f}" for ml in volumes),
            *(map(str, (course.from_baseline, course.from_nadir)) if course else ("", "")),
            standing(comparison, row),
        )
    return table
