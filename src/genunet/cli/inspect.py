"""`genunet inspect`."""

from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from genunet.cli.console import progress, say
from genunet.errors import InputError, UsageError

if TYPE_CHECKING:
    from genunet.sources.findings import Finding


def inspect(
    paths: Annotated[list[Path], typer.Argument(help="Folders, zip archives or a plan.")],
    out: Annotated[
        Path | None,
        typer.Option(
            "--out", "-o", metavar="PLAN.csv", help="Write a plan to correct and give to `segment`."
        ),
    ] = None,
) -> None:
    """Show the exams found, and why each series is used or left out."""
    from genunet.sources.layouts import survey
    from genunet.sources.plan import check_plan_name, write_plan

    if out:
        check_plan_name(out)
    if not (findings := survey(paths, progress)):
        raise UsageError("no DICOM, NIfTI, NRRD or MetaImage files were found")
    # First, since a reader such as `head` may end the process while it prints.
    key, earlier = write_plan(out, findings) if out else (None, None)
    findings = [_as_segment_sees(finding) for finding in findings]
    for finding in findings:
        _show(finding)
    exams = [finding.exam for finding in findings if finding.is_exam]
    faulty = sum(bool(exam.problem) for exam in exams)
    say(f"Exams: {len(exams) - faulty} ready, {faulty} with a problem")
    if out:
        say(f"Plan: {out}")
        if earlier:
            say(f"The earlier plan is kept as {earlier}")
        if key:
            say(f"Key, with patients' names (keep it private, and beside the plan): {key}")
    if faulty or not exams:
        raise typer.Exit(1)


def _as_segment_sees(finding: "Finding") -> "Finding":
    from genunet.segmentation.support import assessable_regions

    if finding.is_exam and not finding.exam.problem:
        try:
            assessable_regions(finding.exam.sequences)
        except InputError as error:
            return replace(finding, exam=replace(finding.exam, problem=str(error)))
    return finding


def _show(finding: "Finding") -> None:
    from genunet.imaging.exam import Sequence

    exam = finding.exam
    notes = "; ".join(filter(None, [finding.visit, "" if finding.is_exam else "no exam"]))
    say(f"{exam.name} ({notes})" if notes else exam.name)
    for candidate in sorted(finding.candidates, key=lambda candidate: not candidate.use):
        image = ", ".join(filter(None, [candidate.source.label, candidate.geometry]))
        say(f"  {candidate.use or 'left out':<10} {image}: {candidate.reason}")
    if not finding.is_exam:
        if exam.problem and not finding.candidates:
            say(f"  {'left out':<10} {exam.problem}")
        return
    if exam.problem:
        say(f"  {'PROBLEM':<10} {exam.problem}")
    elif missing := [s.display for s in Sequence if s not in exam.sequences]:
        say(f"  {'missing':<10} {', '.join(missing)}")
    for warning in exam.warnings:
        say(f"  {'warning':<10} {warning}")
