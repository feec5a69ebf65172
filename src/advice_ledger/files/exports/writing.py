"""Writing an export: one JSON array to a line, in bytes that depend on the rows alone."""

import hashlib
import json
import os
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import IO, Any

from advice_ledger.files.exports.manifest import MANIFEST_NAME, Manifest, TableFile, table_path

Rows = Sequence[Sequence[Any]]

_encode = json.JSONEncoder(
    ensure_ascii=False, check_circular=False, allow_nan=False, separators=("\n", ":")
).encode


def write_table(folder: Path, name: str, columns: Mapping[str, str], batches: Iterable[Rows]) -> TableFile:
    digest, count = hashlib.sha256(), 0
    with table_path(folder, name).open("wb") as stream:
        for rows in batches:
            stream.write(lines := _to_lines(rows))
            digest.update(lines)
            count += len(rows)
        _to_disk(stream)
    return TableFile(name=name, rows=count, sha256=digest.hexdigest(), columns=tuple(columns.items()))


def write_manifest(folder: Path, manifest: Manifest) -> None:
    with (folder / MANIFEST_NAME).open("wb") as stream:
        stream.write(manifest.to_json())
        _to_disk(stream)


def checksum(batches: Iterable[Rows]) -> str:
    """Return the checksum that a file of these rows would have."""
    digest = hashlib.sha256()
    for rows in batches:
        digest.update(_to_lines(rows))
    return digest.hexdigest()


def _to_lines(rows: Rows) -> bytes:
    # One call encodes the batch. JSON escapes control characters in text, so a bare one is a separator.
    text = _encode(rows)[1:-1].encode().replace(b"]\n[", b"]\0[")
    return text.translate(bytes.maketrans(b"\n\0", b",\n")) + b"\n"


def _to_disk(stream: IO[bytes]) -> None:
    stream.flush()
    os.fsync(stream.fileno())
