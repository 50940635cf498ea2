"""`genunet train` and `genunet export`."""

from pathlib import Path
from typing import Annotated, Any

import typer

import genunet
from genunet.cli.console import progress, say
from genunet.cli.options import CaseLabels, Config, Device, DeviceOption, Preset, TrustNames


def train(
    data: Annotated[Path, typer.Argument(help="A folder of labelled cases, in any layouts.")],
    out: Annotated[
        Path, typer.Option("--out", "-o", help="The run's folder; give it again to resume.")
    ],
    preset: Preset = None,
    config: Config = None,
    steps: Annotated[int | None, typer.Option(help="Stop after this many steps.")] = None,
    minutes: Annotated[float | None, typer.Option(help="Stop after this much training.")] = None,
    seed: Annotated[int | None, typer.Option(help="Fixes the split and all chance.")] = None,
    holdout: Annotated[
        float | None, typer.Option(help="The share of patients kept for scoring.")
    ] = None,
    fine_tune: Annotated[
        str | None, typer.Option(metavar="MODEL", help="Start from a model folder, or 'bundled'.")
    ] = None,
    labels: CaseLabels = None,
    trust_names: TrustNames = False,
    device: DeviceOption = Device.AUTO,
) -> None:
    """Train a model, or resume a run. RUN/model is what `segment --model` takes."""
    given: dict[str, Any] = {}
    if steps is not None or minutes is not None:
        given["budget"] = {"steps": steps, "minutes": minutes}
    if holdout is not None:
        given["data"] = {"holdout": holdout}
    if seed is not None:
        given["seed"] = seed
    model = genunet.train(
        data,
        out,
        preset=preset,
        config=config,
        settings=given,
        fine_tune=fine_tune,
        labels=labels,
        trust_names=trust_names,
        device=device,
        report=say,
        progress=progress,
    )
    if model:
        say(f"Model: {model}")


def export(run: Annotated[Path, typer.Argument(help="A folder that `train` wrote.")]) -> None:
    """Write RUN/model from a run's latest checkpoint."""
    say(f"Model: {genunet.export(run)}")
