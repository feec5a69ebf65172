"""Cases, their links and a model's proposals, from users' files."""

from collections.abc import Container, Iterator, Sequence
from pathlib import Path

from advice_ledger.files.formats.chunks import fold
from advice_ledger.files.formats.tables import Row, Warn, describe_columns, find_column, read_rows
from advice_ledger.files.gate_inputs import blaming
from advice_ledger.files.problems import file_error
from advice_ledger.gate import CaseGraph
from advice_ledger.gate.trial import Proposal
from advice_ledger.text import show
from advice_ledger.values import check_id, check_name

_EDGE_COLUMNS = (("a", "b"), ("source", "target"), ("from", "to"))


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
            _require_columns(row, ["label", *link_by])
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


def _require_columns(row: Row, names: Sequence[str]) -> None:
    table = row.table
    for name in names:
        if find_column(table.names, name, table.source) is None:
            raise file_error(table.source, f"it has no column {show(name)}; {describe_columns(table.names)}")
