"""The gate's files: policies, settings, evidence, histories, linked cases and a model's proposals."""

from collections.abc import Container, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from advice_ledger.errors import InvalidValueError
from advice_ledger.files.formats.chunks import fold
from advice_ledger.files.formats.json_tables import parse_json
from advice_ledger.files.formats.sources import as_text, open_source
from advice_ledger.files.formats.tables import (
    Row,
    Warn,
    describe_columns,
    read_rows,
    require_columns,
)
from advice_ledger.files.problems import BadRowsError, file_error
from advice_ledger.gate import CaseGraph, PastCase
from advice_ledger.gate.trial import Proposal
from advice_ledger.text import show
from advice_ledger.values import canonical_json, check_id, check_name

_MAX_CHARACTERS = 64 * 1024 * 1024
_NUMBERS = ("n", "density", "density_cutoff", "degree", "agreement", "support", "score")
_EDGE_COLUMNS = (("a", "b"), ("source", "target"), ("from", "to"))


def read_policy(given: str) -> str | dict[str, Any]:
    """Return a policy's text or a chart's JSON, from a file or from the argument itself."""
    text = _text_or_file(given, marks="({")
    return _json_object(text, "the chart") if text.lstrip().startswith("{") else text


def read_object(given: str, name: str) -> dict[str, Any]:
    """Return a JSON object, from a file or from the argument itself."""
    return _json_object(_text_or_file(given, marks="{"), name)


def read_settings(given: str) -> dict[str, Any]:
    """Return settings, bare or inside what `gate learn` or `gate show` printed."""
    found = read_object(given, "settings")
    return found["settings"] if isinstance(found.get("settings"), dict) else found


def read_history(path: str | Path, warn: Warn) -> list[PastCase]:
    """Read past cases. Their evidence is in columns of its own, or is an object in one called `evidence`."""
    cases = []
    for row in read_rows(
        path, warn, required=["action", "correct"], optional=[*_NUMBERS, "evidence", "calibration_scores"]
    ):
        with blaming(row):
            fields: dict[str, Any] = {"action": row.text("action"), "correct": row.boolean("correct")}
            cases.append(PastCase(evidence=_evidence_of(row), **fields))
    return cases


def write_history(path: str | Path, cases: Iterable[PastCase]) -> None:
    """Write JSON Lines that `read_history` reads, to a file that does not exist yet."""
    with Path(path).open("x", encoding="utf-8", newline="\n") as file:
        file.writelines(canonical_json(case.to_dict()) + "\n" for case in cases)


@contextmanager
def blaming(row: Row) -> Iterator[None]:
    """Give an invalid value the file and line of the row that it came from."""
    try:
        yield
    except BadRowsError:
        raise
    except InvalidValueError as error:
        raise row.error(str(error), error.field if error.field in row.cells else None) from None


def _evidence_of(row: Row) -> Mapping[str, Any]:
    if "evidence" in row.cells:
        return _json_cell(row, "evidence")  # type: ignore[no-any-return]
    return {name: row.number(name) for name in _NUMBERS} | {
        "calibration_scores": _json_cell(row, "calibration_scores")
    }


def _json_cell(row: Row, column: str) -> Any:
    cell = row.cells.get(column)
    return parse_json(cell, column) if isinstance(cell, str) else cell


def _json_object(text: str, name: str) -> dict[str, Any]:
    if not isinstance(found := parse_json(text, name), dict):
        raise InvalidValueError(f"{name} must be a JSON object")
    return found


def _text_or_file(given: str, *, marks: str) -> str:
    if any(mark in given for mark in marks) and not _is_file(given):
        return given
    with open_source(given) as source, as_text(source, None).open() as stream:
        text = stream.read(_MAX_CHARACTERS + 1)
    if len(text) > _MAX_CHARACTERS:
        raise file_error(source.name, f"it is longer than the limit of {_MAX_CHARACTERS:,} characters")
    return text


def _is_file(name: str) -> bool:
    try:
        return Path(name).is_file()
    except OSError:  # too long to be a file's name
        return False


def read_graph(
    nodes: str | Path,
    warn: Warn,
    *,
    edges: str | Path | None,
    link_by: Sequence[str],
    label_count: int | None,
) -> CaseGraph:
    """Read cases (`id`, `label`), linked by a file of edges or else by the values in some of their columns."""
    labels: dict[str, str | None] = {}
    attributes = {}
    for row in read_rows(nodes, warn, required=["id"], optional=["label", *link_by]):
        if not labels:
            require_columns(row.table, ["label", *link_by])
        with blaming(row):
            case = check_id(row.text("id"), "id")
            if case in labels:
                raise row.error(f"the case {show(case)} is listed twice", "id")
            labels[case] = check_name(row.text("label") or "", "label")
        attributes[case] = {name: row.text(name) for name in link_by}
    if not labels:
        raise file_error(str(nodes), "it has no cases")
    if edges is None:
        return CaseGraph.from_attributes(labels, attributes, label_count=label_count)
    return CaseGraph.from_edges(labels, _read_edges(edges, warn, labels), label_count=label_count)


def read_proposals(path: str | Path, warn: Warn, graph: CaseGraph) -> Iterator[Proposal]:
    for row in read_rows(path, warn, required=["id", "event"], optional=["score"]):
        with blaming(row):
            case = _known_case(row, "id", graph.labels)
            proposal = Proposal(id=case, event=row.text("event") or "", score=row.number("score"))
        yield proposal


def _read_edges(path: str | Path, warn: Warn, cases: Container[str]) -> Iterator[list[str]]:
    ends: Sequence[str] = ()
    for row in read_rows(path, warn, optional=[name for pair in _EDGE_COLUMNS for name in pair]):
        ends = ends or _edge_columns(row)
        yield [_known_case(row, end, cases) for end in ends]


def _edge_columns(row: Row) -> Sequence[str]:
    names = set(map(fold, row.table.names))
    for pair in _EDGE_COLUMNS:
        if names.issuperset(pair):
            return pair
    wanted = "it needs the columns 'a' and 'b', 'source' and 'target', or 'from' and 'to'"
    raise file_error(row.table.source, f"{wanted}; {describe_columns(row.table.names)}")


def _known_case(row: Row, column: str, cases: Container[str]) -> str:
    if (case := row.text(column)) is None:
        raise row.error(f"{column} is empty", column)
    if case not in cases:
        raise row.error(f"the case {show(case)} is not among the nodes", column)
    return case
