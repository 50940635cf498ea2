"""From slices to exams: one for each study of each patient."""

import os
from collections import Counter, defaultdict
from dataclasses import replace
from pathlib import Path

from genunet.sources.archives import on_disk
from genunet.sources.choice import choose
from genunet.sources.dicom.headers import Slice
from genunet.sources.dicom.series import DicomSeries
from genunet.sources.dicom.stacks import Stack, stacks_of
from genunet.sources.exam_files import ExamFiles
from genunet.sources.findings import Candidate, Finding
from genunet.sources.identity import Identity, code_of, completed, patients_of
from genunet.sources.recognition import Verdict, recognize
from genunet.sources.words import weighting_named, without_names

MAX_SERIES = 1000
SAME_DAY = "the patient has another study on this day; a plan can join their series"


def findings_of(
    slices: list[Slice], roots: dict[Path, Path], damaged: Counter[Path]
) -> list[Finding]:
    """`roots` gives the user's path for each folder, and `damaged` its unreadable files."""
    studies = defaultdict(list)
    whole = completed(dict.fromkeys(s.header.identity for s in slices))
    pseudonyms = {who: whole[who].pseudonym for who in whole}
    for one in slices:
        studies[pseudonyms[one.header.identity]].append(one)
    return _as_visits(
        [_study(whole[s[0].header.identity], s, roots, damaged) for s in studies.values()]
    )


def _study(
    who: Identity, slices: list[Slice], roots: dict[Path, Path], damaged: Counter[Path]
) -> Finding:
    folders = {Path(folder) for folder in {os.path.dirname(s.path) for s in slices}}  # noqa: PTH120
    by_root = defaultdict(list)
    for folder in sorted(folders):
        by_root[roots[folder]].append(folder)
    homes = [Path(os.path.commonpath(group)) for group in by_root.values()]
    identity = replace(who, sources=tuple(map(on_disk, homes)))
    exam = ExamFiles(who.pseudonym, homes[0], case=who.pseudonym, identity=identity)
    if count := sum(damaged[folder] for folder in folders):
        note = f"{count} damaged files lie among its series, which may thus lack their end slices"
        exam = replace(exam, warnings=(note,))
    series = defaultdict(list)
    for one in slices:
        series[one.header.series_uid].append(one)
    in_order = sorted(series, key=lambda uid: (series[uid][0].header.number, uid))
    stacks = [stack for uid in in_order for stack in stacks_of(series[uid])]
    if len(stacks) > MAX_SERIES:
        return Finding(replace(exam, problem=f"it has more than the limit of {MAX_SERIES} series"))
    finding = choose(exam, _candidates(stacks, identity))
    return replace(finding, is_exam=any(not s.header.not_mr for s in slices))


def _candidates(stacks: list[Stack], identity: Identity) -> list[Candidate]:
    headers = [stack.slices[0].header for stack in stacks]
    verdicts = iter(recognize([header.acquisition for header in headers if not header.not_mr]))
    parts, seen = Counter(h.series_uid for h in headers), Counter[str]()
    candidates = []
    for stack, header in zip(stacks, headers, strict=True):
        seen[header.series_uid] += 1
        part = seen[header.series_uid] if parts[header.series_uid] > 1 else 0
        source = _series(stack, identity, part)
        if header.not_mr:
            fault = stack.fault if stack.role == "volume" else None
            reason = f"{header.not_mr}, and {fault}" if fault else header.not_mr
            candidates.append(Candidate(source, reason, fault=reason, grid=stack.grid))
        else:
            candidates.append(_candidate(source, stack, next(verdicts), part))
    return candidates


def _candidate(source: DicomSeries, stack: Stack, verdict: Verdict, part: int) -> Candidate:
    made = stack.slices[0].header.acquisition
    sequence, reason, maybe = verdict.sequence, verdict.reason, verdict.maybe
    # A few slices that are named as a sequence are what is left of it; others are scouts.
    remnant = weighting_named(made.words) and not part and stack.role == "pictures"
    if stack.role != "volume" and not remnant and (sequence or maybe):
        sequence, reason = None, stack.fault or ""
        maybe = (verdict.sequence,) if verdict.sequence and weighting_named(made.words) else ()
    elif stack.fault and maybe and not sequence:
        reason = f"{reason}, and {stack.fault}"
    return Candidate(source, reason, sequence, maybe, stack.fault, verdict.doubt, made, stack.grid)


def _series(stack: Stack, identity: Identity, part: int) -> DicomSeries:
    header = stack.slices[0].header
    code = code_of(header.series_uid, min((s.uid, s.frame) for s in stack.slices), part, length=6)
    # An anonymizer may have put anything into the number; real ones are short.
    label = f"series {header.number if 0 < header.number < 100_000 else code}"
    label += f", part {part}" if part else ""
    if description := without_names(header.description, identity.private_text):
        label += f" ({description})"
    series = DicomSeries(f"{identity.pseudonym}/{code}", label)
    if stack.grid is None:
        return series
    slices = tuple((s.path, s.frame) for s in stack.slices)
    affine = tuple(stack.grid.affine.ravel().tolist())
    return replace(series, slices=slices, shape=stack.grid.shape, affine=affine)


def _as_visits(findings: list[Finding]) -> list[Finding]:
    """Number each patient's studies by date. One with no MR counts only if they have no other."""
    patients = defaultdict(list)
    findings = sorted(findings, key=lambda f: f.exam.name)
    identities = [finding.exam.identity or Identity() for finding in findings]
    for finding, who, patient in zip(findings, identities, patients_of(identities), strict=True):
        patients[patient if any(patient) else finding.exam.name].append((who, finding))
    visits = []
    for number, studies in enumerate(patients.values(), 1):
        studies.sort(key=lambda study: study[0].study_date)
        days = Counter(who.study_date for who, finding in studies if finding.is_exam)
        for visit, (who, finding) in enumerate(studies, 1):
            exam = finding.exam
            if who.study_date and days[who.study_date] > 1 and len(exam.sequences) < 4:
                exam = replace(exam, warnings=(*exam.warnings, SAME_DAY))
            place = f"patient {number}, visit {visit} of {len(studies)}"
            visits.append(Finding(exam, finding.candidates, finding.is_exam or not days, place))
    return visits
