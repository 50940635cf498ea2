"""Training settings as a user would save them."""

import json


def write_toml(path, settings):
    pairs = [(key, value) for key, value in settings.items() if not isinstance(value, dict)]
    for section, table in settings.items():
        if isinstance(table, dict):
            pairs += [(f"{section}.{key}", value) for key, value in table.items()]
    path.write_text("".join(f"{key} = {json.dumps(value)}\n" for key, value in pairs))
    return path
