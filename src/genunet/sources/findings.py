"""What a search found: each exam, with every image that was weighed for it."""

from dataclasses import dataclass

from genunet.imaging.exam import Sequence
from genunet.imaging.volume import Grid
from genunet.sources.acquisition import Acquisition
from genunet.sources.exam_files import ExamFiles, Source

UNDECIDED = "?"


@dataclass(frozen=True)
class Candidate:
    source: Source
    reason: str = ""
    sequence: Sequence | None = None
    maybe: tuple[Sequence, ...] = ()  # what it could be, though it is not used as that
    fault: str | None = None  # why it cannot be read as a volume
    doubt: str | None = None  # why it is not used unless the user says so
    acquisition: Acquisition = Acquisition()  # noqa: RUF009 (frozen)
    grid: Grid | None = None  # where its header was read
    use: str = ""  # the choice: a sequence, that with UNDECIDED after it, BRAIN_MASK or nothing

    @property
    def geometry(self) -> str:
        if self.grid is None:
            return ""
        spacing = " x ".join(f"{mm:.2g}" for mm in self.grid.spacing)
        return f"{' x '.join(map(str, self.grid.shape))} at {spacing} mm"


@dataclass(frozen=True)
class Finding:
    exam: ExamFiles
    candidates: tuple[Candidate, ...] = ()
    is_exam: bool = True  # False for images that are all rightly left out, such as a CT study
    visit: str = ""  # such as "patient 3, visit 1 of 2", counted within one search
