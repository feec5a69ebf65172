"""The paths that callers give, and files and folders that appear there whole or not at all."""

import os
import secrets
import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from advice_ledger.errors import InvalidTypeError, InvalidValueError
from advice_ledger.files.problems import file_error
from advice_ledger.text import show

PathLike = str | os.PathLike[str]


def check_path(path: object) -> str:
    """Return the path as text, since `Path` would turn the file `./-` into standard input's `-`."""
    if not isinstance(path, str | os.PathLike) or not isinstance(text := os.fspath(path), str):
        raise InvalidTypeError(f"expected the path of a file or folder, not {show(path)}")
    if not text or "\0" in text:
        raise InvalidValueError(f"{show(text)} is not a path")
    return text


@contextmanager
def new_file(path: Path) -> Iterator[Path]:
    """Yield a path to write to. If all goes well, that file takes the place of `path`."""
    if (path.exists() and not path.is_file()) or not path.parent.is_dir():
        raise file_error(str(path), "give the name of a file, in a folder that exists")
    target = path.resolve()  # a link stays a link
    draft = _draft_in(target.parent)
    try:
        yield draft
        draft.replace(target)
    finally:
        draft.unlink(missing_ok=True)


@contextmanager
def new_folder(path: Path, *, last: str) -> Iterator[Path]:
    """Yield a folder to write in. If all goes well it becomes `path`, which must be new or empty.

    An empty folder may be a mounted volume, so it is filled and not replaced. The file named `last` then
    arrives after the others.
    """
    exists = path.exists()
    if exists and (not path.is_dir() or any(path.iterdir())):
        raise file_error(str(path), "something is there already; give a new or empty folder")
    draft = _draft_in(path if exists else path.parent)
    draft.mkdir(parents=True)
    try:
        yield draft
        if exists:
            for each in sorted(draft.iterdir(), key=lambda each: each.name == last):
                each.rename(path / each.name)
        else:
            draft.rename(path)
    finally:
        shutil.rmtree(draft, ignore_errors=True)


def _draft_in(folder: Path) -> Path:
    return folder / f".advice-ledger-{secrets.token_hex(4)}.partial"
