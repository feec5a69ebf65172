"""All of an engine's calls, labelled or not: its pairs, and the gate's acts that no audit made a pair of."""

from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from datetime import datetime
from functools import cache
from operator import itemgetter
from typing import Any, NamedTuple

from sqlalchemy import (
    ColumnElement,
    Connection,
    FromClause,
    Select,
    and_,
    case,
    exists,
    func,
    literal_column,
    or_,
    select,
)

from advice_ledger.analysis.accuracy.calls import BAND_EDGES, CallCell, Stratum
from advice_ledger.analysis.accuracy.cases import CASE_KEY, CaseCall
from advice_ledger.analysis.accuracy.samples import SampledBy
from advice_ledger.analysis.breakdown import METADATA, Breakdown, as_name, metadata_key
from advice_ledger.analysis.calibration.pairs import Label
from advice_ledger.analysis.filters import PairFilter
from advice_ledger.analysis.labels import LABEL_FIELDS, LabelCell, merge_labels
from advice_ledger.records import Kind
from advice_ledger.store.db.statistics import planned_for_counting
from advice_ledger.store.pair_keys import (
    NO_KEY,
    bin_index,
    key_of,
    metadata_value,
    passing,
    period_of,
    unless_empty,
    word,
)
from advice_ledger.store.records.rows import standing
from advice_ledger.store.samples import IS_PICK, RANDOM_DRAWS, WAITS
from advice_ledger.store.tables.gate import rulings
from advice_ledger.store.tables.records import pairs
from advice_ledger.store.tables.reviews import waiting_pairs
from advice_ledger.store.tables.samples import draws, frames, pool, samples

_Columns = dict[str, ColumnElement[Any]]

_ACTED = rulings.c.outcome == word("act")
# What a ruling's pair would have held.
_OF_A_RULING = {
    "group": rulings.c.policy,
    "source": rulings.c.source,
    "engine_judgment": rulings.c.proposed_action,
    "metadata.entity_id": rulings.c.entity_id,
    "metadata.event": rulings.c.event,
    "metadata.gate": rulings.c.outcome,
}
# Only a threshold's rulings have no event. Under the six checks, one entity is many cases.
_PROPOSED_CASE = case((rulings.c.event == word(""), rulings.c.entity_id))
_first = pairs.alias("first")
# A review dates an undated pair, which would move the labelled calls away from those logged with them.
_LOGGED_UNDATED = and_(
    _first.c.id == pairs.c.id,
    _first.c.revision == literal_column("1"),
    _first.c.judged_at.is_(None),
    unless_empty(_first.c.human_judgment).is_(None),
    or_(pairs.c.judged_at.is_(None), pairs.c.judged_at >= _first.c.recorded_at),
)
# What tells apart the rulings that had different chances of review.
_TERMS: _Columns = {
    "outcome": rulings.c.outcome,
    "certificate": rulings.c.certificate,
    "chance": case((_ACTED, rulings.c.review_chance)),
    # Before rulings recorded that chance, it changed only with the settings.
    "terms": case((and_(_ACTED, rulings.c.review_chance.is_(None)), rulings.c.settings_version)),
    "audited": rulings.c.audited,
}
_LABELLING = (*LABEL_FIELDS, "auto_accepted", "resolution")
_CHANCES = ("source", "group", "engine_judgment", *_TERMS, "since", "drawn")


@dataclass(frozen=True, slots=True)
class CallQuery:
    """With `accepts_agree`, an automatic accept counts as a person's agreement."""

    wanted: PairFilter
    label: Label
    accepts_agree: bool = False
    window: tuple[datetime, datetime] | None = None

    def truth(
        self,
        engine: str,
        human: str | None,
        outcome: str | None,
        accepted: bool | None,
        resolution: str | None,
    ) -> str | None:
        if resolution is not None:
            return None
        if self.label is Label.OUTCOME:
            return outcome or None
        if accepted:
            return (human or engine) if self.accepts_agree else None
        return human or None


class CountedCalls(NamedTuple):
    cells: list[CallCell]
    words: list[LabelCell]


def gate_has_acted(connection: Connection) -> bool:
    return bool(connection.scalar(select(exists().where(_ACTED))))


def load_sources(connection: Connection) -> list[str]:
    found = connection.scalars(select(pairs.c.source).union(select(rulings.c.source)))
    return sorted(filter(None, found))


def count_calls(connection: Connection, query: CallQuery, breakdown: Breakdown) -> CountedCalls:
    """Confidences matter only beside unlabelled calls, and would multiply the rows by thirty."""
    waits = connection.scalar(select(exists(waiting_pairs.select())))
    banded = waits or query.label is Label.OUTCOME or gate_has_acted(connection)
    counted = _count(connection, query, breakdown, banded=bool(banded))
    if not banded and any(cell.correct is None for cell in counted.cells):
        return _count(connection, query, breakdown, banded=True)
    return counted


def _count(connection: Connection, query: CallQuery, breakdown: Breakdown, *, banded: bool) -> CountedCalls:
    chance_of = _chances(connection)
    counts: Counter[tuple[Any, ...]] = Counter()
    words = []
    for calls in _calls(connection, query, breakdown.group_by, dated=bool(breakdown.every)):
        columns = dict(calls.columns)
        confidence, called_at = columns.pop("confidence"), columns.pop("called_at")
        del columns["id"]
        if banded:
            columns["band"] = bin_index(connection, confidence, BAND_EDGES)
        if breakdown.every:
            columns["period"] = period_of(connection, called_at, breakdown.every)
        *keys, stated = calls.select({**columns, "confidence": confidence}).subquery("keyed").c
        totals = select(*keys, func.count(), func.min(stated), func.max(stated)).group_by(*keys)
        with planned_for_counting(connection):
            rows = connection.execute(totals).all()
        labels, chances = _reader(columns, _LABELLING), _reader(columns, _CHANCES)
        traits = _reader(columns, ("band", "name", "period", "picked"))
        for *row, number, lowest, highest in rows:
            row.append(None)
            engine, human, outcome, *_ = labelling = labels(row)
            agreed = human == engine if human and query.label is Label.OUTCOME else None
            counts[chance := chances(row), query.truth(*labelling), agreed, traits(row)] += number
            words.append(LabelCell(chance[0], engine, human or "", outcome or "", number, lowest, highest))
    cells = []
    for (chance, truth, agreed, (band, name, period, picked)), number in counts.items():
        source, group, engine, *_ = chance
        correct = None if truth is None else truth == engine
        stratum, drawn = chance_of(*chance)
        kind = band, source, group, engine, agreed, as_name(name), period, truth, bool(picked)
        cells.append(CallCell(number, correct, stratum, drawn, *kind))
    return CountedCalls(cells, merge_labels(words))


def _reader(columns: _Columns, names: Sequence[str]) -> Callable[[Sequence[Any]], tuple[Any, ...]]:
    """Return what takes these from a row of the columns. Any that it lacks are read from its end, a `None`."""
    places = {name: place for place, name in enumerate(columns)}
    return itemgetter(*(places.get(name, -1) for name in names))


def _chances(connection: Connection) -> Callable[..., tuple[Stratum, bool]]:
    """Return what turns a call's `_CHANCES` into its stratum, and whether chance drew it."""
    drawings = connection.execute(select(*samples.c["number", "source", "group", "drawn_by"])).all()

    @cache
    def chance_of(source: str | None, group: str | None, engine: str, *rest: Any) -> tuple[Stratum, bool]:
        outcome, certificate, chance, terms, audited, since, drawn = rest
        gate = outcome and (group, source, outcome, certificate, chance, terms)
        if outcome == "act" and chance != 1:
            return Stratum(gate=gate, audited_at_random=True), bool(audited)
        if since is None:
            return Stratum(source=source, gate=gate), False
        could = {
            each.number: each.drawn_by
            for each in drawings
            if each.number >= since and each.source in (None, source) and each.group in (None, group)
            if each.drawn_by != SampledBy.DISAGREEMENT
        }
        by_word = SampledBy.WORD in could.values()
        return Stratum(gate=gate, samples=tuple(sorted(could)), word=engine if by_word else None), bool(drawn)

    return chance_of


def load_case_calls(
    connection: Connection, query: CallQuery, on: str, *, labelled_by_others: Sequence[str] = ()
) -> list[CaseCall]:
    """Return the calls that name a case, in id order; or just the labelled ones of all but some sources."""
    chance_of = _chances(connection)
    framed: dict[str, tuple[int, ...]] = {}
    for id_, number in connection.execute(select(frames).order_by(frames.c.sample)):
        framed[id_] = (*framed.get(id_, ()), number)
    found = []
    for calls in _calls(connection, query, on, or_else=_PROPOSED_CASE if on == CASE_KEY else None):
        columns = calls.columns | ({"waits": WAITS} if calls.paired else {})
        del columns["called_at"]
        chosen = calls.select(columns).where(columns["name"] != "")
        if labelled_by_others:
            if not calls.paired:
                continue
            others = or_(pairs.c.source.is_(None), pairs.c.source.not_in(labelled_by_others))
            label = pairs.c.later_outcome if query.label is Label.OUTCOME else pairs.c.human_judgment
            chosen = chosen.where(others, label != "")
        labels, chances = _reader(columns, _LABELLING), _reader(columns, _CHANCES)
        traits = _reader(
            columns, ("name", "source", "id", "engine_judgment", "confidence", "picked", "waits")
        )
        for row in ((*each, None) for each in connection.execute(chosen)):
            name, source, id_, engine, confidence, picked, waits = traits(row)
            call = as_name(name) or "", source, id_, engine, query.truth(*labels(row)), confidence
            found.append(
                CaseCall(*call, *chance_of(*chances(row)), framed.get(id_, ()), bool(picked), bool(waits))
            )
    return sorted(found, key=lambda each: each.id)


class _Calls(NamedTuple):
    """The calls that have a pair, or those that have none. What they cannot have is not among their `columns`."""

    paired: bool
    tables: FromClause
    conditions: list[ColumnElement[bool]]
    columns: _Columns

    def select(self, columns: _Columns) -> Select[*tuple[Any, ...]]:
        named = (column.label(name) for name, column in columns.items())
        return select(*named).select_from(self.tables).where(*self.conditions)


def _calls(
    connection: Connection,
    query: CallQuery,
    field: str | None,
    *,
    dated: bool = False,
    or_else: ColumnElement[Any] | None = None,
) -> Iterator[_Calls]:
    """Join only what the ledger uses, since each join costs about as much as the count itself."""
    wanted = query.wanted
    in_use = select(exists(rulings.select()), exists(pool.select()), exists(frames.select()))
    ruled, pooled, framed = connection.execute(in_use).one()

    def calls(tables: FromClause, columns: _Columns, key: ColumnElement[Any], *only: Any) -> _Calls:
        moment = columns["called_at"]
        conditions = [*only, passing(wanted, moment, columns["source"], columns["group"])]
        if query.window:
            conditions.append(moment.between(*query.window))
        if field:
            columns["name"] = func.coalesce(key, or_else) if ruled and or_else is not None else key
        return _Calls(tables is not rulings, tables, conditions, columns | (_TERMS if ruled else {}))

    tables: FromClause = pairs
    columns: _Columns = {name: pairs.c[name] for name in ("id", "source", "group", "confidence", *_LABELLING)}
    moment: ColumnElement[Any] = pairs.c.judged_at
    if dated or wanted.since or wanted.until or query.window:
        tables, moment = (
            tables.outerjoin(_first, _LOGGED_UNDATED),
            func.coalesce(_first.c.recorded_at, moment),
        )
    if ruled:
        tables = tables.outerjoin(rulings, rulings.c.id == pairs.c.id)
        moment = func.coalesce(rulings.c.recorded_at, moment)
    if pooled:
        tables = tables.outerjoin(pool, pool.c.pair_id == pairs.c.id)
        tables = tables.outerjoin(RANDOM_DRAWS, RANDOM_DRAWS.c.pair_id == pairs.c.id)
        columns |= {"since": pool.c.since, "drawn": RANDOM_DRAWS.c.pair_id.is_not(None)}
    if framed:
        picks = select(draws.c.pair_id).where(IS_PICK).subquery("picks")
        tables = tables.outerjoin(picks, picks.c.pair_id == pairs.c.id)
        columns["picked"] = picks.c.pair_id.is_not(None)
    called = standing(Kind.PAIRS), pairs.c.engine_judgment != word("")
    yield calls(tables, columns | {"called_at": moment}, key_of(connection, field), *called)
    if ruled:
        columns = {name: rulings.c[name] for name in ("id", "confidence")}
        columns |= {name: _OF_A_RULING[name] for name in ("source", "group", "engine_judgment")}
        unpaired = _ACTED, ~exists().where(pairs.c.id == rulings.c.id)
        columns["called_at"] = rulings.c.recorded_at
        yield calls(rulings, columns, _key_of_ruling(connection, field), *unpaired)


def _key_of_ruling(connection: Connection, field: str | None) -> ColumnElement[Any]:
    own = _OF_A_RULING.get(field or "", NO_KEY)
    if field and field.startswith(METADATA):
        return func.coalesce(metadata_value(connection, rulings.c.metadata, metadata_key(field)), own)
    return own
