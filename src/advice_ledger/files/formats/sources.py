"""A file's bytes and text: standard input, gzip and encodings."""

import codecs
import gzip
import io
import shutil
import sys
import tempfile
import zlib
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import IO, cast

from advice_ledger.errors import InvalidValueError, NotFoundError
from advice_ledger.files.problems import file_error
from advice_ledger.text import printable, show

MAX_LINE_CHARACTERS = 1024 * 1024

_BLOCK_BYTES = 1024 * 1024
# UTF-32's little-endian mark begins with UTF-16's, so it comes first.
_MARKS = {
    codecs.BOM_UTF32_LE: "utf-32",
    codecs.BOM_UTF32_BE: "utf-32",
    codecs.BOM_UTF16_LE: "utf-16",
    codecs.BOM_UTF16_BE: "utf-16",
    codecs.BOM_UTF8: "utf-8-sig",
}


@dataclass(frozen=True, slots=True)
class Source:
    """A file that can be read more than once. `name` is what messages call it."""

    name: str
    path: Path

    @contextmanager
    def binary(self) -> Iterator[IO[bytes]]:
        try:
            with self.path.open("rb") as stream:
                packed = stream.peek(2).startswith(b"\x1f\x8b")
                yield cast("IO[bytes]", gzip.GzipFile(fileobj=stream)) if packed else stream
        except (gzip.BadGzipFile, EOFError, zlib.error) as error:
            raise file_error(self.name, f"the gzip data is damaged or cut short ({error})") from None
        except OSError as error:
            raise file_error(self.name, f"it cannot be read ({error.strerror or error})") from None


@contextmanager
def open_source(path: str | Path) -> Iterator[Source]:
    """Open a file, or `-` for standard input. A pipe is copied to a temporary file first."""
    name = "standard input" if path == "-" else str(path)
    with ExitStack() as stack:
        try:
            readable = Path(path) if path != "-" and Path(path).is_file() else _spool(path, stack)
        except FileNotFoundError:
            raise NotFoundError(f"{printable(name)}: there is no such file") from None
        except (OSError, ValueError) as error:
            raise file_error(name, f"it cannot be read ({getattr(error, 'strerror', error)})") from None
        yield Source(name, readable)


def _spool(path: str | Path, stack: ExitStack) -> Path:
    stream = sys.stdin.buffer if path == "-" else stack.enter_context(Path(path).open("rb"))  # noqa: SIM115
    copy = Path(stack.enter_context(tempfile.TemporaryDirectory(prefix="advice-ledger-"))) / "input"
    with copy.open("wb") as target:
        shutil.copyfileobj(stream, target)
    return copy


@dataclass(frozen=True, slots=True)
class TextSource:
    """A source whose encoding is settled."""

    source: Source
    encoding: str
    warnings: tuple[str, ...] = ()

    @property
    def name(self) -> str:
        return self.source.name

    @contextmanager
    def open(self) -> Iterator[IO[str]]:
        with self.source.binary() as stream:
            try:
                yield io.TextIOWrapper(stream, self.encoding, newline="")
            except UnicodeError:
                message = f"this is not {self.encoding} text; save it as UTF-8, or name its encoding with --encoding"
                raise file_error(self.name, message, line=_bad_line(self.source, self.encoding)) from None

    def read_line(self, stream: IO[str], line: int) -> str:
        """Read to the end of a line, without ever holding more than the limit."""
        text = stream.readline(MAX_LINE_CHARACTERS + 1)
        self.check_length(len(text), line)
        return text

    def check_length(self, characters: int, line: int) -> None:
        if characters > MAX_LINE_CHARACTERS:
            message = f"the line is longer than the limit of {MAX_LINE_CHARACTERS:,} characters"
            raise file_error(self.name, message, line=line)


def check_encoding(encoding: str) -> str:
    try:
        "a".encode(encoding)
    except (LookupError, ValueError):
        raise InvalidValueError(f"encoding {show(encoding)} is not known", field="encoding") from None
    name = codecs.lookup(encoding).name
    return "utf-8-sig" if name == "utf-8" else name


def as_text(source: Source, encoding: str | None) -> TextSource:
    """Settle the encoding: a byte-order mark, else the one given, else UTF-8, else Windows-1252."""
    with source.binary() as stream:
        start = stream.read(4)
    for mark, marked in _MARKS.items():
        if start.startswith(mark):
            return TextSource(source, marked)
    if encoding is not None:
        return TextSource(source, check_encoding(encoding))
    if start.count(0) == 2 and b"\0\0" in (start[::2], start[1::2]):
        return TextSource(source, "utf-16-be" if start[0] == 0 else "utf-16-le")
    if _is_utf8(source):
        return TextSource(source, "utf-8")
    warning = "it is not UTF-8, so it was read as Windows-1252; if that is wrong, save it as UTF-8 or use --encoding"
    return TextSource(source, "cp1252", (warning,))


def _is_utf8(source: Source) -> bool:
    decoder = codecs.getincrementaldecoder("utf-8")()
    accented = False
    with source.binary() as stream:
        try:
            while block := stream.read(_BLOCK_BYTES):
                text = decoder.decode(block)
                accented = accented or not text.isascii()
                if len(block) == _BLOCK_BYTES and "\n" not in text and "\r" not in text:
                    return True  # One endless line: JSON, which is UTF-8, or else about to be refused.
            decoder.decode(b"", final=True)
        except UnicodeDecodeError as error:
            # Real UTF-8 before the bad byte means a damaged file, which Windows-1252 would garble.
            return accented or not error.object[: error.start].isascii()
    return True


def _bad_line(source: Source, encoding: str) -> int | None:
    with source.binary() as stream:
        text = io.TextIOWrapper(stream, encoding, errors="replace")
        line = 1
        try:
            while block := text.read(_BLOCK_BYTES):
                before, bad, _ = block.partition("\ufffd")
                line += before.count("\n")
                if bad:
                    return line
        except UnicodeError:
            pass  # UTF-16 with no byte-order mark fails whatever the error handler.
    return None
