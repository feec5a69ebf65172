"""`to_frame`."""

from datetime import datetime
from importlib import import_module
from typing import Any, Literal

from advice_ledger.errors import InvalidValueError, LedgerError
from advice_ledger.frames.columns import columns_of
from advice_ledger.text import show

_PANDAS = {bool: "boolean", int: "Int64", float: "float64", datetime: "datetime64[us, UTC]", str: "string"}


def to_frame(result: object, backend: Literal["pandas", "polars"] = "pandas") -> Any:
    """Return a result, or a list of them, as a flat pandas or Polars frame.

    A list gives a row for each result. A lone result with `overall` figures gives a row for those and one for
    each group, and a trend one for each point. Other lists of results are only counted: pass the list itself.
    """
    if backend not in ("pandas", "polars"):
        raise InvalidValueError(f"backend must be 'pandas' or 'polars', not {show(backend)}", field="backend")
    try:
        library = import_module(backend)
    except ModuleNotFoundError:
        raise LedgerError(
            f"to_frame needs {backend}; run: pip install {backend}", code="missing_extra"
        ) from None
    if backend == "pandas":
        types: dict[type, Any] = _PANDAS
    else:
        types = {each: each for each in _PANDAS} | {datetime: library.Datetime("us", "UTC")}
    columns = columns_of(result).items()
    return library.DataFrame(
        {name: library.Series(values, dtype=types[kind]) for name, (kind, values) in columns}
    )
