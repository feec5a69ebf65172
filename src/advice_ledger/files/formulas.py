"""Text that a spreadsheet would run as a formula, and the apostrophe that keeps it text in a CSV file."""

import re

# A spreadsheet that expects another separator starts a cell after each semicolon, tab or line break too.
_CELL_START = r"(?:^|(?<=[;\t\r\n]))"
# Apostrophes that were there already get one more, so that the change can be undone.
_FORMULA = r"""(?=(?:['"]|[^\S\t\r\n])*+[=+\-@\uff1d\uff0b\uff0d\uff20])"""
_NUMBER = re.compile(r"[+-][\d.,]+(?:[eE][+-]?\d+)?")


def defused(text: str) -> str:
    return text if _NUMBER.fullmatch(text) else re.sub(_CELL_START + _FORMULA, "'", text)


def undefused(text: str) -> str:
    return re.sub(f"{_CELL_START}'{_FORMULA}", "", text)
