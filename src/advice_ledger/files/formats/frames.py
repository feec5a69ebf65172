"""Tables whose columns have types: Parquet files, and pandas and Polars frames."""

from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from importlib.util import find_spec
from itertools import islice
from typing import Any

from advice_ledger.errors import InvalidTypeError, LedgerError
from advice_ledger.extras import needs_extra
from advice_ledger.files.formats.chunks import (
    CHUNK_BYTES,
    CHUNK_ROWS,
    Cells,
    Chunk,
    Table,
    column_names,
    cut_to_size,
    fold,
    from_rows,
    is_empty,
)
from advice_ledger.files.formats.sources import Source
from advice_ledger.files.parsing.cells import UnmarkedUtc, is_nan
from advice_ledger.files.problems import file_error
from advice_ledger.text import show
from advice_ledger.values import from_numpy

_FRAME = "data frame"
_PARQUET_STEP_ROWS = 128
_BYTES_PER_VALUE = 8
_TOO_LONG = "one row is too long; remove or shorten its longest values"


def read_parquet(source: Source, title: str) -> Table:
    with _open_parquet(source) as file:
        header = file.schema_arrow.names
        stored = [number for number, name in enumerate(header) if not name.startswith("__index_level_")]
        index = _range_index(file)
        # Spark and Hive write instants in UTC as INT96, which has no way to say so.
        in_utc = {column.path for column in file.schema if column.physical_type == "INT96"}
        leaves = range(len(file.schema))
    names = column_names([*(header[number] for number in stored), *index], source.name)
    with _open_parquet(source, read_dictionary=leaves) as file:
        step = _rows_a_step(file, source)

    def pieces() -> Iterator[list[Cells]]:
        with _open_parquet(source) as file:
            done = 0
            for piece in _arrow_pieces(file, step):
                own = [_arrow_cells(piece.column(number), header[number] in in_utc) for number in stored]
                yield [*own, *(numbers[done : done + len(piece)] for numbers in index.values())]
                done += len(piece)

    return Table(
        source=source.name,
        title=title,
        names=names,
        chunks=lambda: _chunks(names, pieces()),
        unit="row",
        index=names[-1] if index else None,
        has_marked_times=bool(in_utc),
    )


@contextmanager
def _open_parquet(source: Source, **options: Any) -> Iterator[Any]:
    with needs_extra("parquet", "Reading Parquet"):
        from pyarrow import ArrowException, parquet

    with source.binary() as stream:
        try:
            yield parquet.ParquetFile(
                stream, coerce_int96_timestamp_unit="us", buffer_size=CHUNK_BYTES, pre_buffer=False, **options
            )
        except LedgerError:
            raise
        except (ArrowException, ValueError, OverflowError) as error:
            raise file_error(
                source.name, f"it is not Parquet that can be read ({show(str(error))})"
            ) from None


def _range_index(file: Any) -> dict[str, range]:
    """pandas saves an index of evenly spaced numbers as a note, not as a column."""
    match (file.schema_arrow.pandas_metadata or {}).get("index_columns"):
        case [{"name": str(name), "start": int(start), "stop": int(stop), "step": int(step)}] if step:
            numbers = range(start, stop, step)
            is_new = fold(name) not in map(fold, file.schema_arrow.names)
            if is_new and len(numbers) == file.metadata.num_rows:
                return {name: numbers}
    return {}


def _rows_a_step(file: Any, source: Source) -> int:
    """A value is stored once however many rows repeat it, but reading copies it into each of them.

    `file` must be opened with `read_dictionary`, so that one row brings all of its group's repeated values.
    """
    longest = 1
    for number in range(file.num_row_groups):
        group = file.metadata.row_group(number)
        values = sum(group.column(each).num_values for each in range(group.num_columns))
        size = max(group.total_byte_size, _BYTES_PER_VALUE * values)
        source.check_unpacked(size // max(group.num_rows, 1), _TOO_LONG)
        if group.total_byte_size > CHUNK_BYTES // 8:
            for first in islice(file.iter_batches(1, row_groups=[number], use_threads=False), 1):
                longest = max(longest, sum(map(_longest_repeated, first.columns)))
    source.check_unpacked(longest, _TOO_LONG)
    return min(_PARQUET_STEP_ROWS, 4 * CHUNK_BYTES // longest + 1)


def _longest_repeated(array: Any) -> int:
    import pyarrow
    from pyarrow import compute

    if pyarrow.types.is_struct(array.type):
        return sum(map(_longest_repeated, array.flatten()))
    if pyarrow.types.is_nested(array.type):
        return _longest_repeated(array.values)
    if pyarrow.types.is_dictionary(array.type):
        return compute.max(compute.binary_length(array.dictionary)).as_py() or 0
    return 0


def _arrow_pieces(file: Any, step: int) -> Iterator[Any]:
    """A file's sizes are those of its encoded values, so the real size is measured as it is read."""
    import pyarrow

    batches, rows, size = [], 0, 0
    for batch in file.iter_batches(step, use_threads=False):
        batches.append(batch)
        rows, size = rows + len(batch), size + batch.get_total_buffer_size()
        if rows >= CHUNK_ROWS or size > CHUNK_BYTES:
            yield pyarrow.Table.from_batches(batches)
            batches, rows, size = [], 0, 0
    if batches:
        yield pyarrow.Table.from_batches(batches)


def _arrow_cells(column: Any, in_utc: bool) -> Cells:
    import pyarrow

    kind = column.type
    if pyarrow.types.is_float32(kind):
        return _without_nan(_as_printed(column.cast(pyarrow.string()).to_pylist()))
    if pyarrow.types.is_floating(kind):
        return _without_nan(column.to_pylist())
    if in_utc and kind.tz is None:
        return [cell and UnmarkedUtc.combine(cell.date(), cell.time()) for cell in column.to_pylist()]
    # With pandas, pyarrow reads these itself, and ids have been made from the way that pandas spells them.
    by_pandas = pyarrow.types.is_duration(kind) and find_spec("pandas")
    if (coarser := _in_microseconds(kind)) != kind and not by_pandas:
        column = column.cast(coarser, safe=False)
    return list(
        column.to_pylist(maps_as_pydicts="lossy") if pyarrow.types.is_map(kind) else column.to_pylist()
    )


def _in_microseconds(kind: Any) -> Any:
    """Python's times have no nanoseconds."""
    import pyarrow

    if pyarrow.types.is_struct(kind):
        return pyarrow.struct([field.with_type(_in_microseconds(field.type)) for field in kind])
    if pyarrow.types.is_list(kind):
        return pyarrow.list_(kind.value_field.with_type(_in_microseconds(kind.value_type)))
    if getattr(kind, "unit", None) != "ns":
        return kind
    if pyarrow.types.is_timestamp(kind):
        return pyarrow.timestamp("us", kind.tz)
    return pyarrow.duration("us") if pyarrow.types.is_duration(kind) else pyarrow.time64("us")


def _without_nan(cells: Cells) -> Cells:
    """In a column of floats, NaN is a gap, as it is to pandas."""
    return [None if is_nan(cell) else cell for cell in cells]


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
        cells = list(map(_from_object, cells))
    # To pandas, NaN and NaT mean that a value is missing.
    return [None if missing else cell for cell, missing in zip(cells, column.isna().tolist(), strict=True)]


def _from_object(cell: Any) -> Any:
    if type(cell).__name__ == "datetime64":
        return from_numpy(cell)
    return cell.tolist() if hasattr(cell, "tolist") else cell


def _polars_pieces(frame: Any) -> Iterator[list[Cells]]:
    for piece in frame.iter_slices(CHUNK_ROWS):
        yield [
            _as_printed(column.cast(str)) if str(column.dtype) == "Float32" else column.to_list()
            for column in (
                each.fill_nan(None) if each.dtype.is_float() else each for each in piece.get_columns()
            )
        ]


def _chunks(names: Sequence[str], pieces: Iterable[list[Cells]]) -> Iterator[Chunk]:
    line = 1
    for columns in filter(None, pieces):
        lines = range(line, line + len(columns[0]))
        line = lines.stop
        if any(map(is_empty, columns[0])):
            rows = dict(zip(lines, zip(*columns, strict=True), strict=True))
            kept = [number for number, row in rows.items() if not all(map(is_empty, row))]
            yield from cut_to_size(from_rows(names, kept, [rows[number] for number in kept]))
        else:
            yield from cut_to_size(Chunk(lines, dict(zip(names, columns, strict=True))))
