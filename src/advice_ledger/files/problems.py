"""What is wrong with a file, and where."""

from collections.abc import Sequence
from dataclasses import dataclass

from advice_ledger.errors import InvalidValueError
from advice_ledger.results import Result
from advice_ledger.text import plural, printable, show

MAX_PROBLEMS = 20


@dataclass(frozen=True, kw_only=True, slots=True)
class RowProblem(Result):
    """One reason to refuse a row. `unit` is what `line` counts: a file's lines, or its rows or records."""

    source: str
    line: int
    message: str
    column: str | None = None
    value: str | None = None
    unit: str = "line"

    def __str__(self) -> str:
        column = "" if self.column is None else f", column {show(self.column)}"
        return f"{printable(self.source)}, {self.unit} {self.line}{column}: {self.message}"


class BadRowsError(InvalidValueError):
    """Rows of a file were refused. `problems` has the first of the reasons."""

    def __init__(self, problems: Sequence[RowProblem]) -> None:
        self.problems = tuple(problems[:MAX_PROBLEMS])
        super().__init__(describe_problems(problems))


def describe_problems(problems: Sequence[RowProblem]) -> str:
    if len(problems) == 1:
        return str(problems[0])
    more = len(problems) > MAX_PROBLEMS
    heading = f"the first {MAX_PROBLEMS} problems" if more else plural(len(problems), "problem")
    return "\n  ".join([f"{heading}:", *map(str, problems[:MAX_PROBLEMS])])


def file_error(source: str, message: str, *, line: int | None = None) -> InvalidValueError:
    """Return the error for a fault that stops a whole file from being read."""
    place = printable(source) if line is None else f"{printable(source)}, line {line}"
    return InvalidValueError(f"{place}: {message}")
