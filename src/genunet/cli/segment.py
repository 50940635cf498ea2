"""`genunet segment` and `genunet demo`."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from genunet.cli.console import complain, progress, say
from genunet.cli.options import Device, DeviceOption, Model, PrecisionOption, TrustNames
from genunet.errors import UsageError

if TYPE_CHECKING:
    from genunet.results.table import Outcome

File = Annotated[Path | None, typer.Option(metavar="FILE", help="One sequence, in place of PATHS.")]
Out = Annotated[Path, typer.Option("--out", "-o", help="The folder for results.")]


def segment(
    out: Out,
    paths: Annotated[
        list[Path] | None,
        typer.Argument(help="Folders, zip archives, or a plan from `inspect`."),
    ] = None,
    t1: File = None,
    t1ce: File = None,
    t2: File = None,
    flair: File = None,
    brain_mask: Annotated[
        Path | None, typer.Option(metavar="FILE", help="Your own, for the files named above.")
    ] = None,
    model: Model = None,
    prune: Annotated[
        str | None,
        typer.Option(
            metavar="FORM", help="How much of the network runs: full, branch-off, L1, L2, L3, auto."
        ),
    ] = None,
    labels: Annotated[
        str, typer.Option(metavar="SCHEME", help="The label values to write, such as brats2021.")
    ] = "brats2023",
    save: Annotated[
        list[str] | None,
        typer.Option(
            metavar="WHAT",
            help="Also save aligned, brain-mask, transforms, probabilities, uncertainty, or all.",
        ),
    ] = None,
    trust_names: TrustNames = False,
    device: DeviceOption = Device.AUTO,
    precision: PrecisionOption = "auto",
    workers: Annotated[
        int | None, typer.Option(min=0, max=256, help="Worker processes; 0 uses none.")
    ] = None,
    scheduler: Annotated[
        str | None, typer.Option(metavar="ADDRESS", help="Run on a Dask cluster.")
    ] = None,
) -> None:
    """Outline and measure the tumor in each exam."""
    from genunet.pipeline.cohort import segment_cohort
    from genunet.runtime.allocator import return_large_blocks
    from genunet.runtime.forms import choose_form
    from genunet.runtime.model_folder import ModelFolder
    from genunet.sources.layouts import exam_from_files, find_exams

    named = {"t1": t1, "t1ce": t1ce, "t2": t2, "flair": flair, "brain_mask": brain_mask}
    files = {role: path for role, path in named.items() if path}
    if bool(paths) == bool(files):
        raise UsageError("give either PATHS, or one exam's files with --t1, --t1ce, --t2, --flair")
    if reason := choose_form(ModelFolder.open(model), prune).reason:
        say(reason)
    return_large_blocks()
    exams = find_exams(paths, progress) if paths else [exam_from_files(files)]
    with progress("Segmenting", len(exams)) as advance:

        def finished(outcome: "Outcome") -> None:
            _show(outcome)
            advance()

        outcomes = segment_cohort(
            exams,
            out,
            model=model,
            prune=prune,
            device=device,
            precision=precision,
            trust_names=trust_names,
            labels=labels,
            save=save or (),
            workers=workers,
            scheduler=scheduler,
            finished=finished,
        )
    if any(exam.identity for exam in exams):
        say(f"Key to the pseudonyms, with patients' names: {out / 'private-key.csv'}")
    failed = sum(outcome.summary is None for outcome in outcomes)
    if len(exams) > 1:
        unchanged = sum(outcome.unchanged for outcome in outcomes)
        done = len(exams) - failed - unchanged
        say(f"{done} segmented, {unchanged} unchanged, {failed} failed: {out / 'cohort.csv'}")
        say(f"Previews, the least trustworthy first: {out / 'review.html'}")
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
    from genunet.results.preview import nothing_found

    for path in outcome.kept_aside:
        complain(f"{outcome.name}: not overwritten, but kept as {path}")
    if (summary := outcome.summary) is None:
        complain(f"{outcome.name}: {outcome.error}")
        return
    volumes = ", ".join(
        f"{region.replace('_', ' ')} {'not assessable' if ml is None else f'{ml:.1f} mL'}"
        for region, ml in summary["volumes_ml"].items()
    )
    finding = volumes if summary["lesions"] else nothing_found(summary["volumes_ml"]).lower()
    say(f"{outcome.name}: {finding}{' (unchanged)' if outcome.unchanged else ''}")
    for warning in summary["warnings"]:
        say(f"  {warning}")
