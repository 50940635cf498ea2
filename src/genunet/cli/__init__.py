"""Thin commands over the library. Each imports what it needs when it runs."""

import atexit
import gc
import io
import os
import sys
from typing import Annotated

import typer

from genunet import __version__
from genunet.cli.augment import augment
from genunet.cli.compare import compare
from genunet.cli.console import complain, say
from genunet.cli.evaluate import evaluate
from genunet.cli.experiment import experiment
from genunet.cli.inspect import inspect
from genunet.cli.segment import demo, segment
from genunet.cli.train import export, train
from genunet.cli.workstation import backup, password_link, restore, serve
from genunet.errors import GenunetError, UsageError, cause_of
from genunet.imports import unimportable

app = typer.Typer(
    add_completion=False,
    no_args_is_help=True,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
    context_settings={"help_option_names": ["-h", "--help"]},
)


def _show_version(asked: bool) -> None:
    if asked:
        say(f"genunet {__version__}")
        raise typer.Exit


@app.callback()
def options(
    version: Annotated[
        bool, typer.Option("--version", callback=_show_version, help="Show the version.")
    ] = False,
) -> None:
    """Brain-tumor segmentation of 3D MRI. For research; not a medical device."""
    with unimportable("pydicom"):  # nibabel would load it, and GDCM, for readers that we never use
        import nibabel  # noqa: F401


for command in (
    *(demo, segment, inspect, compare, evaluate),
    *(train, export, augment, experiment),
    *(serve, backup, restore, password_link),
):
    app.command()(command)


def main() -> None:
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")  # idle BLAS threads spin from the start
    # Imports make many objects and no garbage; searching them takes a tenth of a short run.
    gc.set_threshold(100_000)
    atexit.register(gc.freeze)
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")
    try:
        app(prog_name="genunet")
    except (GenunetError, OSError, MemoryError) as error:
        complain(f"genunet: {cause_of(error)}")
        sys.exit(2 if isinstance(error, UsageError) else 1)
