"""The plan: a table of what is used as what, which the user may correct in a spreadsheet."""

import re
from collections import defaultdict
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path

from genunet.errors import UsageError
from genunet.files import keep_aside, make_output_folder, write_csv
from genunet.imaging.exam import Sequence
from genunet.sources import key
from genunet.sources.exam_files import BRAIN_MASK, ExamFiles, SequenceFile
from genunet.sources.findings import UNDECIDED, Candidate, Finding
from genunet.sources.given_files import assemble
from genunet.sources.tables import read_table, tidy
from genunet.sources.vocabulary import AFTER, AFTER_IF_LATE, AGENTS, BEFORE, WEIGHTINGS
from genunet.sources.volume_exams import exam_at
from genunet.sources.walk import absolute
from genunet.sources.words import Words, sequence_named, words_of

VERSION = 1
COLUMNS = ["exam", "use", "image", "size", "reason", "visit", "source", "channel", "plan_version"]
_SERIES_ADDRESS = re.compile(r"(exam-[a-z2-7]{12})/\w+")
_NOT_USED = ("", "-", "no", "none", "skip", "n/a", "na")
_BAD_NAME = re.compile(r'^\.|\.$|[\\/:*?"<>|\x00-\x1f]|^.{200}')

Row = dict[str, str]
Found = dict[str, tuple[Candidate, ExamFiles]]  # by address


def is_plan(path: Path) -> bool:
    if path.suffix.lower() in (".xlsx", ".xls", ".ods", ".numbers"):
        raise UsageError(f"{path} is a workbook; save the plan as 'CSV UTF-8'")
    return path.suffix.lower() in (".csv", ".tsv") and path.is_file()


def check_plan_name(path: Path) -> None:
    if path.suffix.lower() != ".csv" or path.name == key.KEY_FILE or path.is_dir():
        raise UsageError(f"{path} cannot be the plan; name a file such as plan.csv")
    make_output_folder(path.parent)


def write_plan(path: Path, findings: list[Finding]) -> tuple[Path | None, Path | None]:
    """Gives the key written beside it for DICOM, and where an earlier plan was kept."""
    check_plan_name(path)
    written = key.write_key(path.parent, (finding.exam for finding in findings))
    fresh = path.with_name(f".new-{path.name}")
    write_csv(fresh, COLUMNS, (row for finding in findings for row in _rows(finding)))
    # An earlier plan may hold the user's corrections.
    kept = keep_aside(path) if path.exists() and path.read_bytes() != fresh.read_bytes() else None
    fresh.replace(path)
    return written, kept


def _rows(finding: Finding) -> list[Row]:
    exam = finding.exam
    shared = {"exam": exam.name, "visit": finding.visit, "plan_version": str(VERSION)}
    rows = [
        shared
        | {"use": c.use, "image": c.source.label, "size": c.geometry, "reason": c.reason}
        | {"source": c.source.address, "channel": _channel_text(c)}
        for c in finding.candidates
    ]
    if finding.is_exam and exam.problem and not any(row["use"] for row in rows):
        rows.append(shared | {"use": UNDECIDED, "reason": exam.problem})
    return rows


def _channel_text(candidate: Candidate) -> str:
    channel = getattr(candidate.source, "channel", None)
    return "" if channel is None else str(channel)


def read_plan(path: Path, search: Callable[[list[Path]], list[Finding]]) -> list[Finding]:
    """`search` finds the DICOM studies again, at the places that the key file gives."""
    table = read_table(path, ["use"], "the columns exam, use and source that `inspect -o` writes")
    if missing := {"exam", "source"} - set(table.columns):
        raise UsageError(f"{path} has no '{min(missing)}' column; `inspect -o` writes a plan")
    table.check_version("plan_version", VERSION)
    exams: dict[str, list[Row]] = defaultdict(list)
    for line, row in table.rows:
        if row := _checked(row, f"{path}, line {line}"):
            exams[row["exam"].casefold()].append(row)
    found = _studies(path, [row for rows in exams.values() for row in rows], search)
    return [_finding(path.parent, rows, found) for rows in exams.values()]


def _checked(row: Row, place: str) -> Row:
    """The row with its cells in plain form; empty if it is not used."""
    use, name, channel = tidy(row["use"]).casefold(), row["exam"], row.get("channel", "")
    if use in _NOT_USED or (use, name.casefold()) == ("use", "exam"):  # two plans pasted together
        return {}
    if not use.endswith(UNDECIDED):
        words = words_of(use)
        if re.fullmatch(r"brain[\W_]?mask", use):
            use = BRAIN_MASK
        elif (sequence := sequence_named(words)) and _names_only_that(words):
            use = sequence.value
        else:
            uses = ", ".join([*Sequence, BRAIN_MASK])
            raise UsageError(f"{place}: use is '{row['use']}'; it must be empty or one of {uses}")
        if not row["source"]:
            raise UsageError(f"{place}: the source is empty")
    if not name or _BAD_NAME.search(name):
        raise UsageError(f"{place}: the exam needs a name that a folder can have")
    if not (whole := re.fullmatch(r"(\d{1,4})([.,]0*)?|", channel)):
        raise UsageError(f"{place}: channel is '{channel}'; it must be empty or a whole number")
    return row | {"exam": name, "use": use, "channel": whole[1] or ""}


def _names_only_that(words: Words) -> bool:
    """As "T1+C" and "T2 FLAIR" do, but not "t1 t2" or "not t2"."""
    rest = set(words[1:]) if words[0] in WEIGHTINGS else set(words)
    return rest <= AGENTS | AFTER | AFTER_IF_LATE | BEFORE or words == ("t2", "flair")


def _studies(plan: Path, rows: list[Row], search: Callable[[list[Path]], list[Finding]]) -> Found:
    addresses = (_SERIES_ADDRESS.fullmatch(row["source"].casefold()) for row in rows)
    if not (wanted := {address[1] for address in addresses if address}):
        return {}
    if not (plan.parent / key.KEY_FILE).is_file():
        raise UsageError(f"{plan} needs the {key.KEY_FILE} that `inspect` wrote beside it")
    sources = key.sources_in_key(plan.parent)
    places = sorted({place for name in wanted for place in sources[name] if place.exists()})
    return {c.source.address: (c, f.exam) for f in search(places) for c in f.candidates}


def _finding(folder: Path, rows: list[Row], found: Found) -> Finding:
    parts: dict[str, tuple[Candidate, ExamFiles | None]] = {}
    problems = []
    for row in rows:
        use = row["use"]
        if use.endswith(UNDECIDED):
            why = f" ({row['reason']})" if row.get("reason") else ""
            problems.append(f"the plan leaves '{use}' open{why}; settle it or clear the cell")
            continue
        candidate, study = _part(folder, row, found)
        part = replace(candidate, use=use, reason=candidate.fault or "by the plan"), study
        if parts.setdefault(use, part)[0].source != candidate.source:
            problems.append(f"duplicate sequence: the plan gives two images as {use}")
    files = [c.source for c, _ in parts.values() if isinstance(c.source, SequenceFile)]
    exam = exam_at(files[0].path.parent if files else folder, rows[0]["exam"])
    exam = assemble(replace(exam, problem=problems[0] if problems else None), parts)
    if not exam.sequences and not exam.problem:
        exam = replace(exam, problem="the plan gives it no T1, T1ce, T2 or FLAIR")
    return Finding(exam, tuple(candidate for candidate, _ in parts.values()))


def _part(folder: Path, row: Row, found: Found) -> tuple[Candidate, ExamFiles | None]:
    source = row["source"]
    if not _SERIES_ADDRESS.fullmatch(source.casefold()):
        channel = int(row["channel"]) if row["channel"] else None
        return Candidate(SequenceFile(absolute(folder / source.strip('"')), channel)), None
    gone = f"it is no longer at the source that {key.KEY_FILE} gives, or has changed"
    missing = Candidate(SequenceFile(folder, alias=source), fault=gone), None
    return found.get(source.casefold(), missing)
