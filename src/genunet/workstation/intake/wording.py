"""The library's advice, put for someone who has pages and no command line."""

import re

NAMES_IN_DOUBT = "check which image is which sequence"
_REWORDED = {
    r"correct the names, or pass --trust-names if they are right": NAMES_IN_DOUBT,
    r"end the names in t1, t1ce, t2 and flair, or ": "",
    r"choose in the plan that `[^`]*` writes": "choose below",
    r"a plan can join their series": "its series are offered below",
    r": see `inspect`|, or pass --labels": "",
}


def reworded(text: str) -> str:
    for theirs, ours in _REWORDED.items():
        text = re.sub(theirs, ours, text)
    return text
