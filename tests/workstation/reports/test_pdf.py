"""The PDF's text, as pypdf reads it, on a machine with no fonts of its own."""

import random
import sys
import unicodedata
from io import BytesIO

import pytest
from pypdf import PdfReader

from genunet.workstation.reports import fonts, pdf
from genunet.workstation.reports.documents import Document

WORDS = [
    "Zoë",
    "Nguyễn",
    "Ελένη",
    "Жанна",
    "山田",
    "张伟",
    "さくら",
    "김민준",
    "สมชาย",
    "Գոհար",
    "ნინო",
]
SHAPED = ["محمد", "שָׂרָה", "लक्ष्मी", "বাংলা", "தமிழ்", "አበበ", "ខ្មែរ", "မြန်မာ", "علی\u200cپور"]


@pytest.fixture(autouse=True)
def bare_machine(monkeypatch):
    faces, book = fonts._faces, fonts.font_book
    monkeypatch.setattr(fonts, "_faces", lambda _: faces(False))
    monkeypatch.setattr(pdf, "font_book", lambda: book(False))


def render(name="Synthetic", text="Text", original=None):
    content = {
        "title": "Report",
        "patient": {"name": name, "id": "1", "born": "unknown", "sex": ""},
        "exam": {"date": "2026-01-01", "code": "exam"},
        "sections": [{"title": "Findings", "text": text}],
        "contradictions": [],
        "version": 1,
        "outline": None,
        "comparison": None,
        "images": [],
        "intended_use": "",
        "signature": {"name": name, "time": "then"},
    }
    return PdfReader(BytesIO(pdf.render_pdf([Document(content, ())], original)))


def text_of(reader):
    return "".join(page.extract_text() for page in reader.pages)


def test_names_print_in_any_script():
    text = text_of(render(" ".join(WORDS + SHAPED)))
    assert [word for word in WORDS if word not in text] == []
    assert "[U+" not in text


def test_hebrew_runs_from_right_to_left():
    places = {}

    def note(text, matrix, *_):
        places.update(dict.fromkeys(text, matrix[4]))

    render(text="אב Q גד").pages[0].extract_text(visitor_text=note)
    assert places["א"] > places["Q"] > places["ג"] > 400  # and ends at the right margin


def test_text_is_never_markup():
    attempt = '#import "@preview/x:1.0.0" *a* _b_ $c$ <d> @e -- // ]\\'
    assert attempt in text_of(render(attempt, attempt + "\n\u202e12.5"))
    assert "12.5" in text_of(render(text="\u202e12.5"))


def test_a_character_without_a_glyph_is_spelled_out():
    text = text_of(render("A\U00020000\ue000", original=b"%PDF"))
    assert "A[U+20000][U+E000]" in text and "no font here has" in text


def test_no_text_can_stop_the_pdf():
    """PDF/A refuses a missing glyph, so a PDF that is made has none."""
    assigned = [
        c for c in map(chr, range(sys.maxunicode)) if unicodedata.category(c) not in "CnCoCs"
    ]
    odd = [c for c in assigned if unicodedata.category(c)[0] in "MCZ"]
    draw = random.Random(0).choices
    text = "".join(
        map("".join, zip(*(draw(p, k=1500) for p in (assigned[:9000], odd, assigned)), strict=True))
    )
    assert "[U+" in text_of(render(text[:200], text))
