"""A file's bytes and text: standard input, gzip and encodings."""

import codecs
import gzip
import io
import re
import shutil
import sys
import tempfile
import tomllib
import zlib
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import IO, Any, cast

from advice_ledger.errors import InvalidValueError, NotFoundError
from advice_ledger.files.problems import file_error
from advice_ledger.text import printable, show

MAX_LINE_CHARACTERS = 1024 * 1024

_BLOCK_BYTES = 1024 * 1024
# Real tables shrink 5 to 50 times when they are compressed.
_MAX_EXPANSION = 200
_ALWAYS_HELD_BYTES = 16 * 1024 * 1024
_WIDE_SAMPLE_BYTES = 4096
_MAX_TOML_BYTES = 16 * 1024 * 1024
_WITH_A_MARK = ("utf-8-sig", "utf-16", "utf-32")
_ENCODINGS = (*_WITH_A_MARK, "ascii", "utf-8", "utf-16-le", "utf-16-be", "cp1252")


@dataclass(frozen=True, slots=True)
class Source:
    """A file that can be read more than once. `name` is what messages call it."""

    name: str
    path: Path

    @property
    def max_unpacked(self) -> int:
        """How much content may be held in memory at once, so that a small file cannot fill it."""
        return max(_ALWAYS_HELD_BYTES, _MAX_EXPANSION * self.path.stat().st_size)

    def check_unpacked(self, size: int, remedy: str) -> None:
        if size > self.max_unpacked:
            limit = f"{self.max_unpacked:,} bytes, the limit for a file of its size"
            raise file_error(self.name, f"it unpacks to more than {limit}; {remedy}")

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
        try:
            yield Source(name, readable)
        except MemoryError:
            raise file_error(
                name, "it does not fit in memory; split it, or save it as CSV or JSON Lines"
            ) from None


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
                message = f"this is not {self.encoding.removesuffix('-sig')} text; save it as UTF-8, or use --encoding"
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
    """Settle the encoding: a byte-order mark, else the one given, else what chardet finds."""
    import chardet

    sample = _sample(source)
    found = chardet.detect(sample, max_bytes=len(sample), include_encodings=_ENCODINGS, compat_names=False)
    name = found["encoding"]
    if encoding is not None and name not in _WITH_A_MARK:
        return TextSource(source, check_encoding(encoding))
    if name != "cp1252":
        return TextSource(source, check_encoding("utf-8" if name in (None, "ascii") else name))
    example = max(re.findall(r"\w{0,20}[^\0-\x7f]+\w*", sample.decode(name, "replace")), key=len, default="")
    warning = (
        f"it is not UTF-8, so it was read as Windows-1252, which gives {show(example)}; "
        "if that is wrong, save it as UTF-8 or use --encoding"
    )
    return TextSource(source, name, (warning,))


def _sample(source: Source) -> bytes:
    """Return the bytes that show the encoding, since the first accent may come after a million plain rows.

    They end with that accent's line, so that a later stray byte is reported, and does not garble all the rest.
    """
    with source.binary() as stream:
        while block := stream.read(_BLOCK_BYTES):
            if b"\0" in (start := block[:_WIDE_SAMPLE_BYTES]):
                return start
            if not block.isascii():
                block += stream.read(_BLOCK_BYTES) or b"\n"  # A last é is no half of a character.
                line = re.search(rb"[\x80-\xff][^\r\n]*[\r\n]?", block)
                return block[: line and line.end()]
            if len(block) == _BLOCK_BYTES and b"\n" not in block and b"\r" not in block:
                break  # One endless line is JSON, which is UTF-8, or else is about to be refused.
    return b"\n"


def read_toml(path: str | Path) -> dict[str, Any]:
    """TOML is UTF-8 by definition, so nothing is guessed."""
    with open_source(path) as source, source.binary() as stream:
        content = stream.read(_MAX_TOML_BYTES + 1)
    if len(content) > _MAX_TOML_BYTES:
        raise file_error(source.name, f"it is longer than the limit of {_MAX_TOML_BYTES:,} bytes")
    try:
        return tomllib.loads(content.decode("utf-8-sig"))
    except UnicodeDecodeError as error:
        line = content.count(b"\n", 0, error.start) + 1
        raise file_error(source.name, "TOML must be saved as UTF-8, and this is not", line=line) from None
    except (ValueError, RecursionError) as error:
        # The line itself is not shown, because it may hold a password.
        hint = "; it has a no-break space, which TOML does not allow between words" * (b"\xc2\xa0" in content)
        raise file_error(source.name, f"it is not valid TOML ({printable(str(error)[:200])}){hint}") from None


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
