"""An exam's result folder."""

import json
from pathlib import Path

from genunet.imaging.labels import LabelScheme, Tissue


def stored_scheme(folder: Path) -> LabelScheme | None:
    try:
        labels = json.loads((folder / "summary.json").read_bytes())["labels"]
        return LabelScheme(
            labels["scheme"], {int(v): Tissue[name.upper()] for v, name in labels["values"].items()}
        )
    except (OSError, ValueError, KeyError, TypeError):
        return None
