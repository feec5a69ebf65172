"""How pairs are reviewed: the settings of each sample and group, and the words that a group has used."""

import json
from collections.abc import Collection, Mapping
from functools import cache
from typing import Any

from sqlalchemy import (
    ColumnElement,
    CompoundSelect,
    Connection,
    Select,
    bindparam,
    exists,
    func,
    literal_column,
    or_,
    select,
    union,
)

from advice_ledger.records import Kind
from advice_ledger.store.db.dialects import upsert
from advice_ledger.store.records.rows import standing
from advice_ledger.store.tables.base import Stamp
from advice_ledger.store.tables.gate import policies
from advice_ledger.store.tables.records import WORD_COLUMNS, pairs
from advice_ledger.store.tables.reviews import review_settings, waiting_pairs
from advice_ledger.store.tables.samples import draws, samples
from advice_ledger.stored.reviews import ReviewRules as ReviewRules

OPTIONS = ("words", "blind", "second_opinions", "skip_with_outcome")
MAX_WORDS = 100
LONGEST_WORD = 100  # as in WORD_COLUMNS
# A word on fewer pairs than this, all of which wait, may be one case's hidden call.
_COMMON = 3


def save_rules(
    connection: Connection, scope: str, name: str, changes: Mapping[str, Any], stamp: Stamp
) -> ReviewRules:
    """Change only the options given. A scope that is left with none is forgotten."""
    row = {**changes, **stamp._asdict()}
    if row.get("words"):
        row["words"] = json.dumps(row["words"], ensure_ascii=False)
    saving = upsert(connection.dialect.name, review_settings).values(scope=scope, name=name, **row)
    saving = saving.on_conflict_do_update(index_elements=["scope", "name"], set_=row)
    saved = _to_rules(connection.execute(saving.returning(review_settings)).one())
    if all(getattr(saved, option) is None for option in OPTIONS):
        connection.execute(review_settings.delete().filter_by(scope=scope, name=name))
    return saved


def load_all_rules(connection: Connection) -> list[ReviewRules]:
    query = select(review_settings).order_by(review_settings.c.name, review_settings.c.scope)
    return [_to_rules(row) for row in connection.execute(query)]


def load_rules_in_force(connection: Connection, groups: Mapping[str, str | None]) -> dict[str, ReviewRules]:
    """Given each pair's group, return each pair's rules: its sample's, else its group's, else the ledger's."""
    drew = select(draws.c.pair_id, samples.c.name).join(samples, samples.c.number == draws.c.sample)
    drawn = {row.pair_id: row.name for row in connection.execute(drew.where(draws.c.pair_id.in_(groups)))}
    names = {"", *filter(None, groups.values()), *drawn.values()}
    rows = connection.execute(select(review_settings).where(review_settings.c.name.in_(names)))
    stored = {(rules.scope, rules.name): rules for rules in map(_to_rules, rows)}

    def in_force(id_: str) -> ReviewRules:
        options: dict[str, Any] = {}
        for key in (("ledger", None), ("group", groups[id_]), ("sample", drawn.get(id_))):
            if key[0] == "sample" and id_ in drawn:
                options.pop("skip_with_outcome", None)  # or what is left of the sample would not be random
            if rules := stored.get(key):
                options |= {name: value for name in OPTIONS if (value := getattr(rules, name)) is not None}
        return ReviewRules(scope="group", name=groups[id_], **options)

    return {id_: in_force(id_) for id_ in groups}


def has_blind_policy(connection: Connection, name: str | None) -> bool:
    """Say whether the rulings of this policy, or with no name of any, are reviewed blind."""
    blind = func.coalesce(setting_of("blind", "group", policies.c.policy), setting_of("blind", "ledger", ""))
    named = [] if name is None else [policies.c.policy == name]
    return connection.scalar(select(policies.c.policy).where(blind, *named).limit(1)) is not None


def setting_of(option: str, scope: str, name: object) -> ColumnElement[bool]:
    found = select(review_settings.c[option]).filter_by(scope=scope, name=name)
    return found.correlate_except(review_settings).scalar_subquery()


def load_used_words(connection: Connection, group: str | None) -> Collection[str]:
    """Return a group's judgments and outcomes, up to `MAX_WORDS` of each, with an index step for each word."""
    return _load_words(connection, group, discreet=False)


def load_offered_words(connection: Connection, group: str | None) -> Collection[str]:
    """Like `load_used_words`, but where review may be blind, without those that would give a call away."""
    rule = review_settings.c
    blind = exists().where(rule.blind, or_(rule.scope != "group", rule.name == group))
    return _load_words(connection, group, discreet=bool(connection.scalar(select(blind))))


def _load_words(connection: Connection, group: str | None, *, discreet: bool) -> list[str]:
    query = _used_words(named=group is not None, discreet=discreet)
    return [word for word in connection.scalars(query, {"group": group}) if word]


@cache
def _used_words(*, named: bool, discreet: bool) -> CompoundSelect[str]:
    its_group = pairs.c.group == (bindparam("group") if named else None)
    return union(*(_words_in(name, its_group, discreet=discreet) for name in WORD_COLUMNS))


def _words_in(name: str, its_group: ColumnElement[bool], *, discreet: bool) -> Select[str]:
    column = pairs.c[name]
    uses = select(column).where(its_group, WORD_COLUMNS[name], standing(Kind.PAIRS))
    # Backwards, because a word's newest row is the likeliest to stand.
    last = uses.order_by(pairs.c.group.desc(), column.desc()).limit(literal_column("1"))
    first: Select[str, int] = select(last.scalar_subquery().label("word"), literal_column("1").label("depth"))
    found = first.cte(f"words_{name}", recursive=True)
    found = found.union_all(
        select(
            last.where(column < found.c.word).scalar_subquery(), found.c.depth + literal_column("1")
        ).where(found.c.word.is_not(None), found.c.depth < literal_column(str(MAX_WORDS)))
    )
    if not discreet:
        return select(found.c.word)
    uses = uses.where(column == found.c.word).correlate(found).limit(1)
    settled = uses.where(~exists().where(waiting_pairs.c.id == pairs.c.id))
    return select(
        func.coalesce(uses.offset(_COMMON - 1).scalar_subquery(), settled.scalar_subquery())
    ).select_from(found)


def _to_rules(row: Any) -> ReviewRules:
    options = {name: getattr(row, name) for name in OPTIONS}
    options["words"] = row.words and tuple(json.loads(row.words))
    return ReviewRules(scope=row.scope, name=row.name or None, **options)
