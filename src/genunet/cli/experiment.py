"""`genunet experiment`."""

from pathlib import Path
from typing import Annotated

import typer

import genunet
from genunet.cli.console import progress, say
from genunet.cli.options import CaseLabels, Config, Device, DeviceOption, Preset, TrustNames
from genunet.training.experiments.tables import ALL, TABLES, Part


def experiment(
    name: Annotated[str, typer.Argument(help=f"One of: {', '.join([ALL, *sorted(TABLES)])}.")],
    data: Annotated[
        Path, typer.Argument(help="A folder of labelled cases; its validation folder is the test.")
    ],
    out: Annotated[
        Path, typer.Option("--out", "-o", help="The experiment's folder; give it again to resume.")
    ],
    preset: Preset = None,
    config: Config = None,
    steps: Annotated[int | None, typer.Option(help="The steps of every run.")] = None,
    seeds: Annotated[
        int | None, typer.Option(help="Train each row this many times: 1, or as before.")
    ] = None,
    folds: Annotated[
        int | None, typer.Option(help="The folds of any cross-validation: 3, or as before.")
    ] = None,
    cross_validate: Annotated[
        bool | None,
        typer.Option("--cross-validate", help="Score over folds even if DATA has test cases."),
    ] = None,
    groups: Annotated[
        Path | None, typer.Option(help="A table of each case's grade and collection.")
    ] = None,
    labels: CaseLabels = None,
    jobs: Annotated[int, typer.Option(help="Train this many runs at once.")] = 1,
    only: Annotated[
        Part | None, typer.Option(case_sensitive=False, help="Do just this, and train nothing.")
    ] = None,
    trust_names: TrustNames = False,
    device: DeviceOption = Device.AUTO,
) -> None:
    """Rerun the paper's tables and comparisons. They are written to RUN/tables."""
    genunet.experiment(
        name,
        data,
        out,
        preset=preset,
        config=config,
        settings={} if steps is None else {"budget": {"steps": steps}},
        seeds=seeds,
        folds=folds,
        cross_validate=cross_validate,
        groups=groups,
        labels=labels,
        trust_names=trust_names,
        jobs=jobs,
        only=only,
        device=device,
        report=say,
        progress=progress,
    )
