"""Who drew an outline and when, as its DICOM objects must tell it."""

import uuid
from dataclasses import dataclass, field
from datetime import datetime

from genunet import __version__
from genunet.results.dicom_values import person_name

MAKER = "genunet"


@dataclass(frozen=True)
class Origin:
    model_sha256: str
    correctors: tuple[str, ...] = ()  # the people who changed the model's outline, the last last
    version: int = 1
    made: datetime = field(default_factory=datetime.now)
    key: str = field(default_factory=lambda: uuid.uuid4().hex)  # the same again gives the same UIDs

    def uid(self, purpose: str) -> str:
        """A UID must never name two contents, so it depends on all that the objects tell."""
        facts = (self.key, self.version, self.correctors, self.model_sha256, __version__, purpose)
        return f"2.25.{uuid.uuid5(uuid.NAMESPACE_OID, ascii(facts)).int}"

    @property
    def algorithm_type(self) -> str:
        return "SEMIAUTOMATIC" if self.correctors else "AUTOMATIC"

    @property
    def creator(self) -> str:
        return person_name(self.correctors[-1]) if self.correctors else ""

    @property
    def notice(self) -> str:
        return f"{self._manner.capitalize()}, for research only; not a medical device"

    def series_description(self, content: str = "tumor outline") -> str:
        number = f" v{self.version}" if self.version > 1 else ""
        return f"{MAKER} {content}{number}, {self._manner}, for research only"

    @property
    def _manner(self) -> str:
        return "corrected" if self.correctors else "automatic"
