"""Wrong settings in words, with a hint at what was meant."""

import difflib
from collections.abc import Iterator, Mapping
from typing import Any

SHORT_NAMES = {"lr": "learning_rate", "wd": "weight_decay", "epochs": "steps"}
NUMBER_HINTS = {
    "optimizer.freeze_norm_after": "it is a share of the budget, and 1 never freezes",
    "augmentation.flip": "it is a chance, and 0.5 flips half of the patches",
}


def switches_for_numbers(given: Mapping[str, Any], defaults: Mapping[str, Any]) -> Iterator[str]:
    """Validation would read true and false as 1 and 0. Both mappings are by dotted key."""
    for key, value in given.items():
        values = value if isinstance(value, list | tuple) else [value]
        numeric = key in defaults and not isinstance(defaults[key], bool | str)
        if numeric and any(isinstance(item, bool) for item in values):
            usual = "leave it out" if defaults[key] is None else f"write {defaults[key]}"
            hint = NUMBER_HINTS.get(key, f"for the default, {usual}")
            yield f"setting {key} takes numbers, not true or false ({hint})"


def explain(fault: Mapping[str, Any], defaults: Mapping[str, Any]) -> str:
    """One of pydantic's errors."""
    key = ".".join(part for part in fault["loc"] if isinstance(part, str))
    if fault["type"] in ("extra_forbidden", "unexpected_keyword_argument"):
        return f"unknown setting {key}{_meant(fault['loc'][-1], defaults)}"
    if isinstance(usual := defaults.get(key), list):
        return f"setting {key} needs {len(usual)} whole numbers, such as {usual}"
    cause = fault["msg"].removeprefix("Value error, ")
    return f"setting {key}: {cause}" if key else cause


def _meant(typed: str, defaults: Mapping[str, Any]) -> str:
    if (word := typed.lower()) == "preset":
        return " (a preset is chosen with the option --preset)"
    known = [*(key.partition(".")[0] for key in defaults), *defaults]
    by_last_part = {name.rpartition(".")[2]: name for name in known}
    close = difflib.get_close_matches(SHORT_NAMES.get(word, word), by_last_part, 1)
    return f" (did you mean {by_last_part[close[0]]}?)" if close else ""
