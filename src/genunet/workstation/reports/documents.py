"""A report as it is shown and printed, and reading back those that are signed."""

from dataclasses import dataclass
from typing import Any, TypeAlias

from genunet.errors import LaterFormatError
from genunet.workstation.models import Report, Retraction, Study, report_file
from genunet.workstation.reports.key_images import KeyImage
from genunet.workstation.store import files

FORMAT_VERSION = 1
Content: TypeAlias = dict[str, Any]


@dataclass(frozen=True)
class Document:
    """A report or an addendum, signed or not."""

    content: Content
    images: tuple[KeyImage, ...]


def frozen(report: Report) -> Document:
    return _stored(report.study, report.number, report.content)


def retracted(retraction: Retraction) -> list[Document]:
    """Newest first."""
    marked = (content | {"retracted": retraction.notice} for content in retraction.contents)
    return [_stored(retraction, *numbered) for numbered in enumerate(marked)][::-1]


def _stored(owner: Study | Retraction, number: int, content: Content) -> Document:
    if content["format_version"] > FORMAT_VERSION:
        raise LaterFormatError("this report was signed with a later genunet; upgrade to read it")
    images = (
        KeyImage(**image, jpeg=files.get(owner, report_file(number, f"{image['name']}.jpg")))
        for image in content["images"]
    )
    return Document(content, tuple(images))
