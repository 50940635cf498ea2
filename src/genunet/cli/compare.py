"""`genunet compare`."""

from pathlib import Path
from typing import Annotated

import typer

from genunet.cli.console import complain, progress, say
from genunet.cli.options import Device, DeviceOption, Model, PrecisionOption, TrustNames
from genunet.errors import UsageError

NOTHING = "-"


def compare(
    visits: Annotated[list[Path], typer.Argument(help="One patient's exams: folders or zips.")],
    out: Annotated[Path, typer.Option("--out", "-o", help="The folder for results.")],
    date: Annotated[
        list[str] | None,
        typer.Option(help="Once for each visit, in their order. '-' keeps the DICOM date."),
    ] = None,
    mask: Annotated[
        list[str] | None,
        typer.Option(metavar="FILE", help="Once for each visit, in their order. '-' segments it."),
    ] = None,
    confirmed: Annotated[
        bool,
        typer.Option("--confirmed", help="A clinician has checked the masks: suggest a category."),
    ] = False,
    baseline: Annotated[
        str | None, typer.Option(metavar="DATE", help="The baseline visit; by default the first.")
    ] = None,
    disease: Annotated[
        str | None,
        typer.Option(metavar="KIND", help="enhancing or non-enhancing; by default as it looks."),
    ] = None,
    labels: Annotated[
        str | None, typer.Option(metavar="SCHEME", help="The masks' scheme, such as brats2021.")
    ] = None,
    model: Model = None,
    trust_names: TrustNames = False,
    device: DeviceOption = Device.AUTO,
    precision: PrecisionOption = "auto",
) -> None:
    """Compare a patient's visits: matched lesions, change, and the RANO imaging category."""
    from rich.console import Console

    from genunet.pipeline.comparison import run
    from genunet.pipeline.comparison.given import VisitFiles
    from genunet.results.comparison.terminal import show

    dates, masks = _for_each(visits, date, "--date"), _for_each(visits, mask, "--mask")
    if confirmed and not any(masks):
        raise UsageError("--confirmed is about your own outlines; give them with --mask")
    run.check_output(out)
    found = run.compare(
        [
            VisitFiles(path, day, file, confirmed and bool(file))
            for path, day, file in zip(visits, dates, masks, strict=True)
        ],
        baseline=baseline,
        disease=disease,
        labels=labels,
        model=model,
        device=device,
        precision=precision,
        trust_names=trust_names,
        progress=progress,
    )
    found.save(out)
    show(found.comparison, Console())
    for warning in found.file_warnings:
        complain(warning)
    if not confirmed:
        say("\nFor a category, give outlines that a clinician has checked: --mask and --confirmed")
    say(f"\nThe JSON, the table and the figure are in {out}")
    if any(row.failed for row in found.comparison.rows):
        complain("genunet: a visit does not register to the baseline; is it another person's?")
        raise typer.Exit(1)


def _for_each(visits: list[Path], values: list[str] | None, option: str) -> list[str | None]:
    if not values:
        return [None] * len(visits)
    if len(values) != len(visits):
        raise UsageError(
            f"give {option} once for each of the {len(visits)} paths, not {len(values)} times; "
            f"'{option} {NOTHING}' stands for none"
        )
    return [None if value == NOTHING else value for value in values]
