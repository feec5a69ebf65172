"""Text that a spreadsheet would run as a formula, and the apostrophe that keeps it text in a CSV file."""

import re

# Leading apostrophes count too, so that the change can be undone. A plain number is no formula.
_FORMULA = re.compile(r"'*(?![+-][\d.,]+(?:[eE][+-]?\d+)?\Z)(?:[\t\r]|\s*[=+\-@\uff1d\uff0b\uff0d\uff20])")


def defused(text: str) -> str:
    return f"'{text}" if _FORMULA.match(text) else text


def undefused(text: str) -> str:
    return text[1:] if text.startswith("'") and _FORMULA.match(text) else text
