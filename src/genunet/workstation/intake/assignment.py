"""Which image is which sequence, as proposed and as the user corrects it."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from itertools import combinations

from genunet.errors import InputError
from genunet.imaging.exam import Sequence
from genunet.segmentation.support import assessable_regions, missing_warnings
from genunet.sources.choice import possibly_missed
from genunet.sources.dicom.studies import SAME_DAY
from genunet.sources.exam_files import ExamFiles
from genunet.sources.findings import UNDECIDED
from genunet.sources.given_files import assemble
from genunet.workstation.intake.images import Image
from genunet.workstation.intake.offers import Offer


@dataclass(frozen=True)
class Row:
    image: Image
    use: str


class Assignment:
    def __init__(self, offer: Offer, others: list[Image], posted: Mapping[str, str]) -> None:
        def row(image: Image, proposed: str) -> Row:
            return Row(image, posted.get(f"use-{image.key}", proposed))

        self.offer = offer
        used_first = sorted(
            offer.images, key=lambda i: (not i.proposed_use, bool(i.candidate.fault))
        )
        self.rows = [row(image, image.proposed_use) for image in used_first]
        self.other_rows = [row(image, "") for image in others]

    @property
    def uses_others(self) -> bool:
        return any(row.use for row in self.other_rows)

    def chosen(self) -> dict[str, Image]:
        chosen: dict[str, Image] = {}
        for row in (row for row in self.rows + self.other_rows if row.use):
            if row.use == UNDECIDED or row.use not in row.image.uses:
                raise InputError(f"choose what {row.image.found.source.label} is to be used as")
            if chosen.setdefault(row.use, row.image) is not row.image:
                raise InputError(f"two images are chosen as the {row.image.uses[row.use]}")
        return chosen

    def scan_marks(self) -> dict[str, str]:
        """By sequence, as far as they are known without decoding a series."""
        rows = [] if self.offer.identity else self.rows
        return {row.use: row.image.mark for row in rows if row.use in list(Sequence)}

    def exam_files(self) -> ExamFiles:
        parts = {use: (image.candidate, image.exam) for use, image in self.chosen().items()}
        _check([sequence for sequence in Sequence if sequence in parts])
        finding = self.offer.finding
        # The user has now answered what the search asked; what it says of damage still holds.
        answered = {SAME_DAY, *possibly_missed(finding.candidates)}
        kept = [w for w in finding.exam.warnings if self.offer.identity and w not in answered]
        return assemble(replace(finding.exam, problem=None, warnings=tuple(kept)), parts)


def consequences() -> dict[str, str]:
    """For each choice of sequences, what is missing and what that costs."""
    told = {}
    for count in range(len(Sequence) + 1):
        for sequences in combinations(Sequence, count):
            try:
                _check(list(sequences))
                note = "".join(missing_warnings(sequences))
            except InputError as error:
                note = str(error)
            told[" ".join(sorted(sequences))] = note[:1].upper() + note[1:]
    return told


def _check(sequences: list[Sequence]) -> None:
    if not sequences:
        raise InputError("choose which image is the T1, T1ce, T2 and FLAIR")
    assessable_regions(sequences)
