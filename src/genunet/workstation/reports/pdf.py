"""The PDF. Typst gets every word as data, so none can become markup."""

import json
from pathlib import Path
from typing import Final

import typst

from genunet.workstation.reports.documents import Document
from genunet.workstation.reports.fonts import Typesetter, font_book

LAYOUT = Path(__file__).with_name("report.typ")
ARCHIVAL: Final = "a-3b"  # PDF/A forbids the box that stands for a missing glyph


def render_pdf(documents: list[Document], original: bytes | None = None) -> bytes:
    """Newest first. `original` is the PDF as first signed, which is attached."""
    typesetter = Typesetter()
    parts = [
        typesetter.printable(document.content)
        | {"jpegs": [list(image.jpeg) for image in document.images]}
        for document in documents
    ]
    data = {
        "parts": parts,
        "original": original and list(original),
        "fonts": typesetter.families,
        "spelled_out": typesetter.spelled_out,
    }
    return typst.compile(
        LAYOUT,
        font_paths=font_book(),
        sys_inputs={"report": json.dumps(data)},
        pdf_standards=ARCHIVAL,
    )
