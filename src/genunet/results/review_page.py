"""review.html: a cohort's previews on one offline page, the least trustworthy first."""

from collections.abc import Iterable
from html import escape
from pathlib import Path
from urllib.parse import quote

from genunet.files import replacing
from genunet.results.folder import PREVIEW
from genunet.results.result import INTENDED_USE
from genunet.results.table import Outcome

PAGE = "review.html"
HEAD = """<!doctype html>
<html lang="en">
<meta charset="utf-8">
<meta name="viewport" content="width=device-width, initial-scale=1">
<meta http-equiv="Content-Security-Policy"
  content="default-src 'none'; img-src 'self' file:; style-src 'unsafe-inline'">
<title>Exams to review</title>
<style>
body { margin: 1.5rem; background: #14171a; color: #e8e8e8; font: 15px/1.45 system-ui, sans-serif }
h1 { font-size: 1.3rem; margin: 0 }
h2 { font-size: 1rem; margin: 0; display: flex; justify-content: space-between; gap: 1rem }
header p, h2 span { color: #a0a5aa; font-weight: normal }
main { display: grid; gap: 1rem; margin-top: 1rem;
  grid-template-columns: repeat(auto-fill, minmax(min(100%, 36rem), 1fr)) }
article { background: #000; border-radius: 6px; padding: .75rem; overflow-wrap: anywhere }
article p { margin: .3rem 0 0; color: #ffb446 }
.failed { grid-column: 1 / -1; border-left: 4px solid #f05a46 }
img { width: 100%; aspect-ratio: auto 5 / 4; margin-top: .5rem }
</style>
"""


def write_review_page(folder: Path, outcomes: Iterable[Outcome]) -> None:
    ordered = sorted(outcomes, key=lambda o: (o.summary["confidence"] if o.summary else -1, o.name))
    failed = sum(outcome.summary is None for outcome in ordered)
    header = (
        f"<header><h1>Exams to review</h1><p>{len(ordered) - failed} segmented, {failed} failed. "
        "The least trustworthy come first. Confidence orders the exams; it is not their accuracy."
        f"<br>{INTENDED_USE}</p></header>"
    )
    page = "\n".join([HEAD, header, "<main>", *map(_card, ordered), "</main>\n"])
    with replacing(folder / PAGE) as partial:
        partial.write_text(page, "utf-8", "replace")


def _card(outcome: Outcome) -> str:
    name = escape(outcome.name)
    if (summary := outcome.summary) is None:
        cause = escape(outcome.error or "")
        return f'<article class="failed"><h2>{name}<span>failed</span></h2><p>{cause}</p></article>'
    link = f"./{quote(outcome.name, errors='surrogateescape')}/{PREVIEW}"
    return (
        f"<article><h2>{name}<span>confidence {summary['confidence']:.2f}</span></h2>"
        f'<a href="{link}"><img src="{link}" loading="lazy" alt="Outline of {name}"></a>'
        + "".join(f"<p>{escape(warning)}</p>" for warning in summary["warnings"])
        + "</article>"
    )
