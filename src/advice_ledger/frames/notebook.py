"""Results at a glance, with their warnings: as small HTML tables, or as lines of text."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from datetime import datetime
from html import escape
from typing import Any, TypeVar

from advice_ledger.frames.columns import Column, columns_of, is_result, parts_of
from advice_ledger.instants import format_instant
from advice_ledger.text import printable

_T = TypeVar("_T")

_ROWS, _COLUMNS, _FIELDS, _CHARACTERS = 20, 14, 30, 400
_SETTINGS = {"settings", "thresholds", "method", "provenance"}
_WARNINGS = ("warnings", "notes")
_EFFECT = "finding effect interval.low interval.high measure refusal_codes"
# The columns worth a glance, where they are not simply the first.
BRIEF = {
    "Snapshot": (
        "decision_id number grade.subject_id grade.check_key grade.status grade.verdict grade.refusal_codes "
        "evidence.finding grade.baseline.bad grade.baseline.observations grade.result.bad "
        "grade.result.observations stale change.reasons"
    ),
    "DecisionDetail": (
        "decision.id recommendation.subject_id recommendation.check_key recommendation.text decision.status "
        "decision.decided_at snapshot.grade.verdict snapshot.grade.refusal_codes snapshot.evidence.finding "
        "snapshot.grade.baseline.bad snapshot.grade.baseline.observations snapshot.grade.result.bad "
        "snapshot.grade.result.observations stale retraction"
    ),
    "GroupEffect": f"group {_EFFECT} adopted.subjects dismissed.subjects",
    "TrialResult": f"trial.name {_EFFECT} advised.subjects withheld.subjects",
    "Answer": "check_key finding how_much how_we_know worth what_next",
    "TrackRecord": "group confidence runs successes failures refused on_probation effect.finding refusal.message",
    "DivergenceReport": (
        "part group period comparable_pairs divergent_count divergent_rate kappa status refusal_codes "
        "calibration.engine_right calibration.human_right sign_test.p_value"
    ),
}


class ResultList(list[_T]):
    """A plain list, except that a notebook shows it as a table."""

    __slots__ = ()

    def _repr_html_(self) -> str | None:
        return as_html(self) if self and all(map(is_result, self)) else None


def as_text(result: Any) -> str:
    _, columns, filled, names = _at_a_glance(result)
    lines = (f"{name}: {', '.join(map(_shown, filled[name]))}" for name in names)
    return "\n".join([*lines, *map(printable, _warnings(columns))]) or "Nothing."


def as_html(result: Any, said: str = "") -> str:
    rows, columns, filled, names = _at_a_glance(result)
    if len(rows) == 1:
        table = [_row([name], filled[name]) for name in names]
    else:
        cells = zip(*(filled[name] for name in names), strict=True)
        table = [_row(["", *names], []), *(_row([str(number)], row) for number, row in enumerate(cells))]
    if len(rows) > _ROWS or len(names) < len(filled):
        shown = f"These are {_ROWS} of {len(rows):,} rows. " * (len(rows) > _ROWS)
        table.append(f'<caption style="caption-side: bottom">{shown}to_frame() gives everything.</caption>')
    paragraphs = "".join(f"<p>{escape(printable(note))}</p>" for note in (said, *_warnings(columns)) if note)
    # The classes keep a $ in users' text from starting a formula.
    return f'<div class="tex2jax_ignore mathjax_ignore">{paragraphs}<table>{"".join(table)}</table></div>'


def _at_a_glance(result: Any) -> tuple[list[Any], dict[str, Column], dict[str, list[Any]], list[str]]:
    """Return the rows, all their columns, the cells of those that hold something, and which of them to show."""
    rows = result if isinstance(result, list) else [row for _, row in parts_of(result)] or [result]
    columns = columns_of(result[:_ROWS] if isinstance(result, list) else result)
    filled = {
        name: column.values[:_ROWS]
        for name, column in columns.items()
        if any(value is not None for value in column.values[:_ROWS])
        and _SETTINGS.isdisjoint(name.split("."))
        and not name.endswith(_WARNINGS)
    }
    brief = [name for name in BRIEF.get(type(rows[0]).__name__, "").split() if name in filled]
    return rows, columns, filled, (brief or list(filled))[: _FIELDS if len(rows) == 1 else _COLUMNS]


def _warnings(columns: Mapping[str, Column]) -> Iterator[str]:
    """Each once, with its rows unless it is about all of them."""
    rows_of: dict[str, dict[int, None]] = defaultdict(dict)
    lists = [column.values[:_ROWS] for name, column in columns.items() if name.endswith(_WARNINGS)]
    for texts in lists:
        for number, text in enumerate(texts):
            for line in (text or "").splitlines():
                rows_of[line][number] = None
    for line, rows in rows_of.items():
        where = "" if len(rows) == len(lists[0]) else f" (row {', '.join(map(str, rows))})"
        yield f"Warning{where}: {line}"


def _row(headers: Iterable[str], cells: Sequence[object]) -> str:
    head = "".join(f"<th>{escape(each)}</th>" for each in headers)
    return f"<tr>{head}{''.join(f'<td>{escape(_shown(cell))}</td>' for cell in cells)}</tr>"


def _shown(cell: object) -> str:
    if isinstance(cell, float):
        return f"{cell:.4g}" if abs(cell) < 1000 else f"{cell:,.0f}"
    if isinstance(cell, datetime):
        return format_instant(cell.replace(microsecond=0))
    text = "" if cell is None else str(cell).replace("\n", "; ")
    return printable(text[:_CHARACTERS]) + "..." * (len(text) > _CHARACTERS)
