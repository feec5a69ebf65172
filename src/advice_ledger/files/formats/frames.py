"""Tables whose columns have types: Parquet files, and pandas and Polars frames."""

from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from typing import Any

from advice_ledger.errors import InvalidTypeError, LedgerError
from advice_ledger.extras import needs_extra
from advice_ledger.files.formats.chunks import (
    CHUNK_ROWS,
    Cells,
    Chunk,
    Table,
    column_names,
    from_rows,
    is_empty,
)
from advice_ledger.files.formats.sources import Source
from advice_ledger.files.problems import file_error
from advice_ledger.text import show

_FRAME = "data frame"


def read_parquet(source: Source, title: str) -> Table:
    with _open_parquet(source) as file:
        stored = [name for name in file.schema_arrow.names if not name.startswith("__index_level_")]
    names = column_names(stored, source.name)

    def pieces() -> Iterator[list[Cells]]:
        with _open_parquet(source) as file:
            for batch in file.iter_batches(CHUNK_ROWS):
                yield [_arrow_cells(batch.column(name)) for name in stored]

    return Table(
        source=source.name, title=title, names=names, chunks=lambda: _chunks(names, pieces()), unit="row"
    )


@contextmanager
def _open_parquet(source: Source) -> Iterator[Any]:
    with needs_extra("parquet", "Reading Parquet"):
        from pyarrow import ArrowException, parquet

    with source.binary() as stream:
        try:
            yield parquet.ParquetFile(stream)
        except LedgerError:
            raise
        except (ArrowException, ValueError, OverflowError) as error:
            raise file_error(
                source.name, f"it is not Parquet that can be read ({show(str(error))})"
            ) from None


def _arrow_cells(column: Any) -> Cells:
    import pyarrow

    if pyarrow.types.is_timestamp(column.type) and column.type.unit == "ns":
        column = column.cast(pyarrow.timestamp("us", column.type.tz), safe=False)
    if pyarrow.types.is_float32(column.type):
        return _as_printed(column.cast(pyarrow.string()).to_pylist())
    return list(
        column.to_pylist(maps_as_pydicts="lossy") if pyarrow.types.is_map(column.type) else column.to_pylist()
    )


def _as_printed(cells: Iterable[Any]) -> Cells:
    """Widen 32-bit floats through their text, or 0.1 would become 0.10000000149 and pass a limit of 0.1."""
    return [None if cell is None else float(str(cell)) for cell in cells]


def read_frame(frame: Any) -> Table:
    """Read a pandas or Polars frame without importing either. Rows count from 1."""
    libraries = {each.__module__.partition(".")[0] for each in type(frame).__mro__}
    if "polars" in libraries and hasattr(frame, "collect"):
        frame = frame.collect()
    if not (libraries & {"pandas", "polars"} and hasattr(frame, "columns")):
        message = f"frame must be a pandas or Polars DataFrame, not a {type(frame).__name__}"
        raise InvalidTypeError(message, field="frame")
    if "pandas" in libraries and (
        levels := [each for each in frame.index.names if each and each not in frame]
    ):
        frame = frame.reset_index(levels)
    names = column_names([str(name) for name in frame.columns], _FRAME)
    pieces = _pandas_pieces if "pandas" in libraries else _polars_pieces
    return Table(
        source=_FRAME, title="", names=names, chunks=lambda: _chunks(names, pieces(frame)), unit="row"
    )


def _pandas_pieces(frame: Any) -> Iterator[list[Cells]]:
    for start in range(0, len(frame), CHUNK_ROWS):
        yield [_pandas_cells(column) for _, column in frame.iloc[start : start + CHUNK_ROWS].items()]


def _pandas_cells(column: Any) -> Cells:
    narrow = str(column.dtype).lower() == "float32"
    cells = _as_printed(column.to_numpy("float32", na_value=0)) if narrow else column.tolist()
    if column.dtype == object:  # It may hold NumPy's own booleans, numbers and arrays.
        cells = [cell.tolist() if hasattr(cell, "tolist") else cell for cell in cells]
    # To pandas, NaN and NaT mean that a value is missing.
    return [None if missing else cell for cell, missing in zip(cells, column.isna().tolist(), strict=True)]


def _polars_pieces(frame: Any) -> Iterator[list[Cells]]:
    for piece in frame.iter_slices(CHUNK_ROWS):
        yield [
            _as_printed(column.cast(str)) if str(column.dtype) == "Float32" else column.to_list()
            for column in piece.get_columns()
        ]


def _chunks(names: Sequence[str], pieces: Iterable[list[Cells]]) -> Iterator[Chunk]:
    line = 1
    for columns in filter(None, pieces):
        lines = range(line, line + len(columns[0]))
        line = lines.stop
        if any(map(is_empty, columns[0])):
            rows = dict(zip(lines, zip(*columns, strict=True), strict=True))
            kept = [number for number, row in rows.items() if not all(map(is_empty, row))]
            yield from_rows(names, kept, [rows[number] for number in kept])
        else:
            yield Chunk(lines, dict(zip(names, columns, strict=True)))
