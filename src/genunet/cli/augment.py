"""`genunet augment`."""

from pathlib import Path
from typing import Annotated

import typer

from genunet.cli.console import say
from genunet.cli.options import TrustNames
from genunet.errors import UsageError


def augment(
    case: Annotated[Path, typer.Argument(help="The folder of one labelled case.")],
    out: Annotated[Path, typer.Option("--out", "-o", help="The picture's file, FILE.png.")],
    preset: Annotated[str | None, typer.Option(help="default or paper.")] = None,
    config: Annotated[Path | None, typer.Option(help="A TOML file of training settings.")] = None,
    seed: Annotated[int | None, typer.Option(help="Another seed gives other draws.")] = None,
    labels: Annotated[
        str | None, typer.Option(metavar="SCHEME", help="For labels that their layout leaves open.")
    ] = None,
    trust_names: TrustNames = False,
) -> None:
    """Draw what each augmentation does to a case and to its labels."""
    try:
        from genunet.training import gallery
    except ModuleNotFoundError as error:
        raise UsageError(f"augment needs {error.name}, of the project's 'train' extra") from error

    gallery.augment(
        case,
        out,
        preset=preset,
        config=config,
        settings={} if seed is None else {"seed": seed},
        labels=labels,
        trust_names=trust_names,
    )
    say(f"Picture: {out}")
