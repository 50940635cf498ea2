"""python -m genunet.training.brain HEADS BRATS -o RUN"""

from pathlib import Path
from typing import Annotated

import typer

from genunet.errors import GenunetError
from genunet.training.brain.run import train


def main(
    heads: Annotated[Path, typer.Argument(help="SUBJECT_SEQUENCE[_brain].nii.gz files.")],
    brats: Annotated[Path, typer.Argument(help="Labelled, skull-stripped tumor cases.")],
    run: Annotated[Path, typer.Option("-o", "--output", help="The run's folder.")],
    minutes: Annotated[float, typer.Option(min=0.01, help="Training time in all.")] = 33,
    hold_out: Annotated[str, typer.Option(help="Subjects to score, comma-separated.")] = "",
    seed: Annotated[int, typer.Option(min=0)] = 0,
) -> None:
    """Train the brain extractor and write RUN/model. The same command resumes a run."""
    try:
        subjects = set(filter(None, hold_out.split(",")))
        typer.echo(f"Wrote {train(heads, brats, run, minutes, subjects, seed, typer.echo)}")
    except GenunetError as error:
        raise SystemExit(f"error: {error}") from error


if __name__ == "__main__":
    typer.run(main)
