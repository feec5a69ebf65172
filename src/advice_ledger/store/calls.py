"""All of an engine's calls, labelled or not: its pairs, and the gate's acts that no audit made a pair of."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from datetime import datetime
from functools import cache
from typing import Any

from sqlalchemy import (
    ColumnElement,
    Connection,
    Select,
    Subquery,
    and_,
    case,
    exists,
    false,
    func,
    literal_column,
    null,
    or_,
    select,
)

from advice_ledger.analysis.accuracy.calls import BAND_EDGES, CallCell, Stratum
from advice_ledger.analysis.accuracy.comparison import CASE_KEY, CaseCall
from advice_ledger.analysis.breakdown import METADATA, Breakdown, as_name, metadata_key
from advice_ledger.analysis.calibration.pairs import Label
from advice_ledger.analysis.filters import PairFilter
from advice_ledger.records import Kind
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
from advice_ledger.store.tables.gate import rulings
from advice_ledger.store.tables.records import pairs
from advice_ledger.store.tables.samples import draws, pool, samples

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
_CALLED_AT = func.coalesce(rulings.c.recorded_at, _first.c.recorded_at, pairs.c.judged_at)


@dataclass(frozen=True, slots=True)
class CallQuery:
    """With `accepts_agree`, an automatic accept counts as a person's agreement."""

    wanted: PairFilter
    label: Label
    accepts_agree: bool = False
    window: tuple[datetime, datetime] | None = None


def gate_has_acted(connection: Connection) -> bool:
    return bool(connection.scalar(select(exists().where(_ACTED))))


def load_sources(connection: Connection) -> list[str]:
    return [
        each for each in connection.scalars(select(pairs.c.source).union(select(rulings.c.source))) if each
    ]


def count_calls(connection: Connection, query: CallQuery, breakdown: Breakdown) -> list[CallCell]:
    call = _calls(connection, query, breakdown.group_by).c
    columns = [
        *call[
            "source",
            "group",
            "engine",
            "name",
            "outcome",
            "certificate",
            "chance",
            "terms",
            "audited",
            "since",
            "drawn",
        ],
        (call.truth == call.engine).label("correct"),
        (call.human == call.engine if query.label is Label.OUTCOME else null()).label("agreed"),
        case((call.confidence.is_not(None), bin_index(connection, call.confidence, BAND_EDGES))).label(
            "band"
        ),
        period_of(connection, call.called_at, breakdown.every).label("period"),
    ]
    keys = select(*columns).subquery("keyed").c
    drawings = connection.execute(
        select(*samples.c["number", "source", "group"]).order_by(samples.c.number)
    ).all()

    @cache
    def could_draw(source: str | None, group: str | None, since: int) -> tuple[int, ...]:
        return tuple(
            each.number
            for each in drawings
            if each.number >= since and each.source in (None, source) and each.group in (None, group)
        )

    cells = []
    for row in connection.execute(select(*keys, func.count().label("calls")).group_by(*keys)):
        gate = row.outcome and (row.group, row.source, row.outcome, row.certificate, row.chance, row.terms)
        if row.outcome == "act" and row.chance != 1:
            stratum, drawn = Stratum(gate=gate, audited_at_random=True), row.audited
        elif row.since is not None:
            stratum, drawn = (
                Stratum(gate=gate, samples=could_draw(row.source, row.group, row.since)),
                row.drawn,
            )
        else:
            stratum, drawn = Stratum(source=row.source, gate=gate), False
        traits = row.band, row.source, row.group, row.engine, None if row.agreed is None else bool(row.agreed)
        cells.append(
            CallCell(row.calls, row.correct, stratum, bool(drawn), *traits, as_name(row.name), row.period)
        )
    return cells


def iter_case_calls(
    connection: Connection, query: CallQuery, on: str, *, labelled_by_others: Sequence[str] = ()
) -> Iterator[CaseCall]:
    """Yield the calls that name a case, in id order; or just the labelled ones of all but some sources."""
    call = _calls(connection, query, on, or_else=_PROPOSED_CASE if on == CASE_KEY else None).c
    found = select(call.name, *call["source", "id", "engine", "truth", "confidence"]).where(call.name != "")
    if labelled_by_others:
        found = found.where(
            call.truth.is_not(None), or_(call.source.is_(None), call.source.not_in(labelled_by_others))
        )
    for name, *rest in connection.execute(found.order_by(call.id)):
        yield CaseCall(as_name(name) or "", *rest)


def _calls(
    connection: Connection, query: CallQuery, field: str | None, *, or_else: ColumnElement[Any] | None = None
) -> Subquery:
    def named(key: ColumnElement[Any]) -> ColumnElement[Any]:
        return (key if or_else is None else func.coalesce(key, or_else)).label("name")

    engine, human = unless_empty(pairs.c.engine_judgment), unless_empty(pairs.c.human_judgment)
    if query.label is Label.OUTCOME:
        truth = unless_empty(pairs.c.later_outcome)
    else:
        truth = case(
            (~pairs.c.auto_accepted, human),
            else_=func.coalesce(human, engine) if query.accepts_agree else null(),
        )
    paired = (
        select(
            *pairs.c["id", "source", "group", "confidence"],
            engine.label("engine"),
            human.label("human"),
            case((pairs.c.resolution.is_(None), truth)).label("truth"),
            named(key_of(connection, field)),
            _CALLED_AT.label("called_at"),
            pool.c.since,
            draws.c.pair_id.is_not(None).label("drawn"),
        )
        .outerjoin_from(pairs, rulings, rulings.c.id == pairs.c.id)
        .outerjoin(_first, _LOGGED_UNDATED)
        .outerjoin(pool, pool.c.pair_id == pairs.c.id)
        .outerjoin(draws, draws.c.pair_id == pairs.c.id)
        .where(standing(Kind.PAIRS), pairs.c.engine_judgment != word(""))
        .where(passing(query.wanted, _CALLED_AT, pairs.c.source, pairs.c.group))
    )
    unpaired = select(
        *rulings.c["id", "source", "policy", "confidence", "proposed_action"],
        NO_KEY,
        NO_KEY.label("truth"),
        named(_key_of_ruling(connection, field)),
        rulings.c.recorded_at,
        null(),
        false(),
    ).where(
        _ACTED,
        ~exists().where(pairs.c.id == rulings.c.id),
        passing(query.wanted, rulings.c.recorded_at, rulings.c.source, rulings.c.policy),
    )
    if query.window:
        paired = paired.where(_CALLED_AT.between(*query.window))
        unpaired = unpaired.where(rulings.c.recorded_at.between(*query.window))
    return _with_terms(paired).union_all(_with_terms(unpaired)).subquery("calls")


def _with_terms(calls: Select[*tuple[Any, ...]]) -> Select[*tuple[Any, ...]]:
    """Add what tells apart the rulings that had different chances of review."""
    # Before rulings recorded that chance, it changed only with the settings.
    terms = case((and_(_ACTED, rulings.c.review_chance.is_(None)), rulings.c.settings_version))
    chance = case((_ACTED, rulings.c.review_chance))
    return calls.add_columns(
        *rulings.c["outcome", "certificate", "audited"], chance.label("chance"), terms.label("terms")
    )


def _key_of_ruling(connection: Connection, field: str | None) -> ColumnElement[Any]:
    own = _OF_A_RULING.get(field or "", NO_KEY)
    if field and field.startswith(METADATA):
        return func.coalesce(metadata_value(connection, rulings.c.metadata, metadata_key(field)), own)
    return own
