"""Choosing one image for each sequence. Between equals nothing is chosen."""

from collections.abc import Callable
from dataclasses import replace

import numpy as np

from genunet.imaging.exam import Sequence
from genunet.imaging.volume import Grid
from genunet.sources import vocabulary as known
from genunet.sources.exam_files import ExamFiles, SequenceFile
from genunet.sources.findings import UNDECIDED, Candidate, Finding
from genunet.sources.words import contrast_named

BRAIN_MM = (140, 170, 130)  # wide, long and high
CLEARLY_MORE = 0.1  # of a brain
CLEARLY = 1.4  # the ratio at which a size counts as better
MAX_LISTED = 4
ADVICE = "choose in the plan that `genunet inspect -o plan.csv` writes"
_REGIONS = known.UNWANTED["another part of the body"] | {"postfossa", "fossa"}

Rivals = list[Candidate]


def choose(exam: ExamFiles, candidates: list[Candidate], rank: bool = True) -> Finding:
    """Fill in the exam's sequences, problem and warnings, and each candidate's use."""
    decided = {c.source: c for c in candidates}
    sequences, problems = {}, []
    for sequence in Sequence:
        if rivals := [c for c in candidates if c.sequence is sequence]:
            best, losers, problem = _contest(sequence, rivals, rank)
            decided |= {c.source: c for c in (*best, *losers)}
            if problem:
                problems.append(problem)
            else:
                sequences[sequence] = best[0].source
    results = tuple(decided.values())
    if not sequences and not problems:
        problems.append(f"no T1, T1ce, T2 or FLAIR was found: {_listed(list(results))}")
    warnings = (*exam.warnings, *possibly_missed(results))
    problem = exam.problem or "; ".join(problems) or None
    return Finding(replace(exam, sequences=sequences, problem=problem, warnings=warnings), results)


def _contest(sequence: Sequence, rivals: Rivals, rank: bool) -> tuple[Rivals, Rivals, str | None]:
    best = [c for c in rivals if not (c.fault or c.doubt)]
    losers = [replace(c, reason=c.fault or c.doubt or "") for c in rivals if c.fault or c.doubt]
    if not best:
        open_question = any(c.doubt for c in losers)
        marked = [replace(c, use=sequence + UNDECIDED * open_question) for c in losers]
        problem = f"the {sequence.display} cannot be used: {_listed(marked)}"
        return marked, [], f"{problem}; {ADVICE}" if open_question else problem
    won = []
    for merit, keep in _MERITS.items():
        if rank and len(best) > 1 and 0 < len(kept := keep(best)) < len(best):
            why = f"another {sequence.display} is preferred: it {merit}"
            ahead = {c.source for c in kept}
            losers += [replace(c, reason=why) for c in best if c.source not in ahead]
            best = kept
            won.append(merit)
    if len(best) == 1:
        reason = best[0].reason + (f"; preferred since it {' and '.join(won)}" if won else "")
        return [replace(best[0], use=sequence.value, reason=reason)], losers, None
    tied = [replace(c, use=sequence + UNDECIDED, reason=f"{c.reason}; has an equal") for c in best]
    labels = " and ".join(c.source.label for c in best[:MAX_LISTED])
    problem = f"duplicate sequence: {labels} are equally good as {sequence.display}; {ADVICE}"
    return tied, losers, problem


def possibly_missed(candidates: tuple[Candidate, ...]) -> list[str]:
    found = {c.sequence for c in candidates}
    warnings = []
    for c in candidates:
        if not c.use and (missed := [s.display for s in c.maybe if s not in found]):
            could_be = " or ".join(missed)
            warnings.append(f"{c.source.label} is left out ({c.reason}), but may be the {could_be}")
    if len(warnings) > MAX_LISTED:
        more = len(warnings) - MAX_LISTED
        warnings[MAX_LISTED:] = [f"{more} more images may be a missing sequence: see `inspect`"]
    return warnings


def _listed(candidates: Rivals) -> str:
    shown = "; ".join(f"{c.source.label}: {c.reason}" for c in candidates[:MAX_LISTED])
    more = len(candidates) - MAX_LISTED
    return f"{shown}; and {more} more" if more > 0 else shown


def _having(test: Callable[[Candidate], object]) -> Callable[[Rivals], Rivals]:
    return lambda rivals: [c for c in rivals if test(c)]


def _least(size: Callable[[Grid], float]) -> Callable[[Rivals], Rivals]:
    def keep(rivals: Rivals) -> Rivals:
        sizes = [(size(c.grid), c) for c in rivals if c.grid]
        least = min((value for value, _ in sizes), default=0)
        return [c for value, c in sizes if value < CLEARLY * least]

    return keep


def _coverage(grid: Grid | None) -> float:
    """The share of a brain's width, length and height that fits into it, multiplied."""
    if grid is None:
        return 0
    directions = grid.affine[:3, :3] / grid.spacing
    brain_mm = np.linalg.norm(directions.T * BRAIN_MM, axis=1)
    return float(np.minimum(grid.spacing * grid.shape / brain_mm, 1).prod())


def _covering_most(rivals: Rivals) -> Rivals:
    most = max(_coverage(c.grid) for c in rivals)
    return [c for c in rivals if _coverage(c.grid) >= most - CLEARLY_MORE]


def _is_axial(c: Candidate) -> bool:
    if c.grid is None or c.grid.spacing.max() < 2:
        return True  # thin slices serve alike in any plane
    return bool(np.abs(c.grid.affine[:3, c.grid.spacing.argmax()]).argmax() == 2)


def _is_named(c: Candidate, words: frozenset[str]) -> bool:
    return not words.isdisjoint(c.acquisition.words)


def _is_processed(c: Candidate) -> bool:
    """A file's "brain" means stripped of its skull, but a series' only says what it shows."""
    if isinstance(c.source, SequenceFile):
        return _is_named(c, known.PROCESSED)
    return "nd" in c.acquisition.words  # Siemens' copy without distortion correction


_MERITS: dict[str, Callable[[Rivals], Rivals]] = {
    "covers more of a brain": _covering_most,
    "is not named for a smaller or other region": _having(lambda c: not _is_named(c, _REGIONS)),
    # An unmarked T1 beside one named "pre" is likely the one after contrast.
    "is named as before contrast": _having(
        lambda c: c.sequence is Sequence.T1 and contrast_named(c.acquisition.words) is False
    ),
    "is original, not derived": _having(lambda c: "DERIVED" not in c.acquisition.image_type),
    "has thinner slices": _least(lambda grid: grid.spacing.max()),
    "is axial": _having(_is_axial),
    "has smaller voxels": _least(lambda grid: grid.voxel_mm3**0.5),
    "is named as a repeat": _having(lambda c: _is_named(c, known.REPEATED)),
    "is named as the sequence": _having(lambda c: _is_named(c, known.WEIGHTINGS)),
    "is not marked as processed": _having(lambda c: not _is_processed(c)),
    "is corrected for coil shading": _having(lambda c: "NORM" in c.acquisition.image_type),
    "is from before contrast": _having(
        lambda c: c.sequence is not Sequence.T1CE and not contrast_named(c.acquisition.words)
    ),
}
