"""`genunet segment` and `genunet demo`."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from genunet.cli.console import complain, progress, say
from genunet.cli.options import Device, DeviceOption
from genunet.errors import UsageError

if TYPE_CHECKING:
    from genunet.results.table import Outcome

File = Annotated[Path | None, typer.Option(metavar="FILE", help="One sequence, in place of PATHS.")]
Out = Annotated[Path, typer.Option("--out", "-o", help="The folder for results.")]


def segment(
    out: Out,
    paths: Annotated[
        list[Path] | None, typer.Argument(help="An exam's folder, or a tree of exams.")
    ] = None,
    t1: File = None,
    t1ce: File = None,
    t2: File = None,
    flair: File = None,
    model: Annotated[
        Path | None, typer.Option(help="A model folder from `train`, in place of the bundled one.")
    ] = None,
    labels: Annotated[
        str, typer.Option(metavar="SCHEME", help="The label values to write, such as brats2021.")
    ] = "brats2023",
    device: DeviceOption = Device.AUTO,
    bf16: Annotated[bool, typer.Option(help="Use bf16 where the processor has it.")] = True,
) -> None:
    """Outline and measure the tumor in each exam."""
    from genunet.pipeline.cohort import exams_in, run_cohort
    from genunet.pipeline.segmenter import Segmenter
    from genunet.sources.layouts import exam_from_files

    named = {"t1": t1, "t1ce": t1ce, "t2": t2, "flair": flair}
    files = {sequence: path for sequence, path in named.items() if path}
    if bool(paths) == bool(files):
        raise UsageError("give either folders, or files with --t1, --t1ce, --t2 and --flair")
    exams = exams_in(paths) if paths else [exam_from_files(files)]
    segmenter = Segmenter(model, device=device, bf16=bf16)
    with progress("Segmenting", len(exams)) as advance:

        def finished(outcome: "Outcome") -> None:
            _show(outcome)
            advance()

        outcomes = run_cohort(exams, out, segmenter, labels, finished)
    failed = sum(outcome.summary is None for outcome in outcomes)
    if len(exams) > 1:
        unchanged = sum(outcome.unchanged for outcome in outcomes)
        done = len(exams) - failed - unchanged
        say(f"{done} segmented, {unchanged} unchanged, {failed} failed: {out / 'cohort.csv'}")
    elif not failed:
        say(f"Results: {out / exams[0].name}")
    if failed:
        raise typer.Exit(1)


def demo(out: Out = Path("genunet-demo")) -> None:
    """Draw a synthetic exam, and segment it with the bundled model."""
    from genunet.pipeline.demo import write_demo_exam

    exam = write_demo_exam(out / "scans")
    say(f"Drew a synthetic exam: {exam}")
    segment(out / "results", [exam])
    say("Open preview.png there. For your own scans: genunet segment FOLDER -o OUT")


def _show(outcome: "Outcome") -> None:
    for path in outcome.kept_aside:
        complain(f"{outcome.name}: a file that you had changed is kept as {path}")
    if (summary := outcome.summary) is None:
        complain(f"{outcome.name}: {outcome.error}")
        return
    volumes = ", ".join(
        f"{region.replace('_', ' ')} {'not assessable' if ml is None else f'{ml:.1f} mL'}"
        for region, ml in summary["volumes_ml"].items()
    )
    finding = volumes if summary["lesions"] else "no tumor found"
    say(f"{outcome.name}: {finding}{' (unchanged)' if outcome.unchanged else ''}")
    for warning in summary["warnings"]:
        say(f"  {warning}")
