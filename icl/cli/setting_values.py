"""The value in `--set KEY=VALUE`. `icl select` prints flags that `icl score` must read alike."""

import json
from typing import Any


def parse_value(text: str) -> Any:
    """A number, true, false, or null (also None); anything else, such as the scale `none`, is text."""
    try:
        return None if text == "None" else json.loads(text.lower())
    except ValueError:
        return text


def assignment(key: str, value: Any) -> str:
    """KEY=VALUE, in the form that `parse_value` reads."""
    return f"{key}={value if isinstance(value, str) else json.dumps(value)}"
