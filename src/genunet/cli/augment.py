"""`genunet augment`."""

from pathlib import Path
from typing import Annotated

import typer

import genunet
from genunet.cli.console import say
from genunet.cli.options import CaseLabels, Config, Preset, TrustNames


def augment(
    case: Annotated[Path, typer.Argument(help="The folder of one labelled case.")],
    out: Annotated[Path, typer.Option("--out", "-o", help="The picture's file, FILE.png.")],
    preset: Preset = None,
    config: Config = None,
    seed: Annotated[int | None, typer.Option(help="Another seed gives other draws.")] = None,
    labels: CaseLabels = None,
    trust_names: TrustNames = False,
) -> None:
    """Draw what each augmentation does to a case and to its labels."""
    genunet.augment(
        case,
        out,
        preset=preset,
        config=config,
        settings={} if seed is None else {"seed": seed},
        labels=labels,
        trust_names=trust_names,
    )
    say(f"Picture: {out}")
