"""The paths that callers give."""

import os

from advice_ledger.errors import InvalidTypeError, InvalidValueError
from advice_ledger.text import show

PathLike = str | os.PathLike[str]


def check_path(path: object) -> str:
    """Return the path as text, since `Path` would turn the file `./-` into standard input's `-`."""
    if not isinstance(path, str | os.PathLike) or not isinstance(text := os.fspath(path), str):
        raise InvalidTypeError(f"expected the path of a file or folder, not {show(path)}")
    if not text or "\0" in text:
        raise InvalidValueError(f"{show(text)} is not a path")
    return text
