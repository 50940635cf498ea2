"""`genunet evaluate`."""

from pathlib import Path
from typing import Annotated

import typer

from genunet.cli.console import progress, say
from genunet.evaluation.conventions import DEFAULT_TOLERANCE_MM
from genunet.files import make_output_folder


def evaluate(
    predictions: Annotated[
        Path, typer.Argument(help="The output of `segment`, a folder of masks, or one mask.")
    ],
    reference: Annotated[
        Path, typer.Argument(help="A data set with labels, a folder of masks, or one mask.")
    ],
    output: Annotated[
        Path | None,
        typer.Option("--output", "-o", help="A folder for the CSV tables, the JSON and the plot."),
    ] = None,
    labels: Annotated[
        str | None,
        typer.Option(metavar="SCHEME", help="The reference's label scheme, such as brats2021."),
    ] = None,
    prediction_labels: Annotated[
        str | None, typer.Option(metavar="SCHEME", help="The predictions' label scheme.")
    ] = None,
    groups: Annotated[
        Path | None, typer.Option(help="A CSV file with a case column, and columns of groups.")
    ] = None,
    by: Annotated[
        list[str] | None,
        typer.Option(metavar="COLUMN", help="Split the summary by this column. Repeatable."),
    ] = None,
    tolerance: Annotated[
        float, typer.Option(metavar="MM", help="The distance that surface Dice allows.")
    ] = DEFAULT_TOLERANCE_MM,
    workers: Annotated[
        int | None, typer.Option(help="Cases scored at once; by default one a core, up to 8.")
    ] = None,
) -> None:
    """Score predicted masks against reference labels, by case, region and group."""
    from rich.console import Console

    from genunet.evaluation import cohort, terminal

    if output:
        make_output_folder(output)
    evaluation = cohort.evaluate(
        predictions,
        reference,
        labels=labels,
        prediction_labels=prediction_labels,
        groups=groups,
        by=by or (),
        tolerance_mm=tolerance,
        workers=workers,
        progress=progress,
    )
    terminal.show(evaluation, Console())
    if output:
        evaluation.save(output)
        say(f"The tables, the JSON and the plot are in {output}")
    if evaluation.unreadable:
        raise typer.Exit(1)
