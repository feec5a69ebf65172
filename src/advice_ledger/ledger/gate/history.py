"""Choosing the calls that a policy learns from: its audited rulings, a source's logged pairs, or a file's."""

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from datetime import datetime
from typing import TYPE_CHECKING, Any

from advice_ledger.analysis.words import known_spelling
from advice_ledger.errors import InvalidValueError, NotFoundError
from advice_ledger.gate import Chart, PastCase, PolicyTerms, Truth
from advice_ledger.gate.certifying import Checks
from advice_ledger.gate.evidence import hash_history
from advice_ledger.gate.history import History, to_history
from advice_ledger.gate.limits import UNKNOWN, Asked, some_names
from advice_ledger.gate.sampling import (
    LABELS_PICKED,
    Call,
    Sampling,
    audited_alike,
    checking_audits,
    fair_audits,
    fair_rows,
    of_unknown_age,
    warn_of_copies,
)
from advice_ledger.gate.threshold import Walk
from advice_ledger.instants import EARLIEST, format_instant
from advice_ledger.results import Caveat
from advice_ledger.store.gate import history, policies
from advice_ledger.store.samples import sampled_by_word
from advice_ledger.stored.gate import BrokenCertificate
from advice_ledger.text import plural, show, suggest

if TYPE_CHECKING:
    from sqlalchemy import Connection

UNDATED_PAIRS = "undated_pairs"


@dataclass(frozen=True, kw_only=True, slots=True)
class Wanted:
    """What a caller of `learn` asked for."""

    policy: str
    asked: Asked
    source: str | None
    groups: tuple[str, ...]
    since: datetime | None
    random_sample: bool
    now: datetime

    def as_options(self) -> dict[str, Any]:
        given = {"group": list(self.groups), "random_sample": self.random_sample}
        return self.asked.as_options() | {name: value for name, value in given.items() if value}


def from_cases(
    connection: "Connection", wanted: Wanted, terms: PolicyTerms, cases: Sequence[PastCase]
) -> History:
    """A file names no source, so unless the caller does, it speaks for those that the policy has seen."""
    calls = [
        Call(
            f"{wanted.policy}:{hash_history([each])}",
            each.action,
            None,
            each.action if each.correct else UNKNOWN,
            evidence=each.evidence,
        )
        for each in cases
    ]
    source = wanted.source
    seen = (source,) if source else history.load_ruled_sources(connection, wanted.policy, until=wanted.now)
    everywhere = _load_all_breaks(connection)
    breaks = [each for name, each in everywhere if name == wanted.policy]
    audits = history.load_audits(connection, wanted.policy, terms.truth, source=source)
    earned = (policies.load_provenance(connection, name, each.version) for name, each in everywhere)
    return replace(
        to_history(calls, source, [_may_predate_the_break(each.broken_at) for each in breaks[-1:]]),
        sources=seen,
        checks=Checks(_settled(audits, terms, wanted.now), broken={each.version for each in breaks}),
        of_a_file=True,
        disproved=frozenset(each.history_hash for each in earned if each),
    )


def from_ledger(connection: "Connection", wanted: Wanted, terms: PolicyTerms, chart: Chart | None) -> History:
    """With no chart, the policy is a threshold."""
    by_threshold, source, asked = chart is None, wanted.source, wanted.asked
    notes: list[Caveat] = []
    if by_threshold and source is None:
        source, notes = _choose_source(connection, wanted, terms)
    everywhere = _load_all_breaks(connection)
    breaks = [each for name, each in everywhere if name == wanted.policy and each.source in (None, source)]
    start = wanted.since or max((each.broken_at for each in breaks), default=None)
    settled_by = terms.settled_by(wanted.now)
    own = history.load_audits(connection, wanted.policy, terms.truth, source=source, since=start, by=asked.by)
    logged: Sequence[Call] = []
    about_logged: list[Caveat] = []
    if by_threshold and source is not None:
        logged, about_logged = _load_logged(
            connection, wanted, source, terms, dated=bool(start or settled_by)
        )
    if source is not None and not (own or logged or history.has_ruled(connection, wanted.policy, source)):
        known = set(filter(None, history.count_labels(connection, wanted.policy, terms.truth)))
        raise _unknown_source(
            source, sorted(known.union(history.load_logged_sources(connection) * by_threshold))
        )
    asked.check_words(*_words([*logged, *own]))  # before some are left out, and their words with them
    if chart is not None:
        own, about_edits = _still_charted(own, chart)
        notes += about_edits
    logged, about_ages = _from(start, logged, vouched=wanted.since is not None)
    notes += about_ages
    how = Sampling(
        wanted.random_sample, sampled_by_word(connection, source), asked.is_per_action, bool(asked.missed)
    )
    checking = _checking(own, terms, wanted.now, how)
    young = 0
    if settled_by is not None:
        young = sum(row.made_at > settled_by for row in (*own, *logged))
        notes += [_not_settled(young, terms, some_logged=bool(logged))] * bool(young)
        own, logged = ([row for row in rows if row.made_at <= settled_by] for rows in (own, logged))
    else:
        own, about_audits = fair_audits(own, how)
        notes += about_audits
    own, about_chances = audited_alike(own, per_action=asked.is_per_action)
    if logged:
        logged, about_sample = _fair(logged, wanted, str(source), terms, how, needed=not own)
        about_logged += about_sample
    rows = [*logged, *own]
    actions, labels = _words(rows)
    _refuse_misspelt(rows, actions, labels)
    notes += about_chances + about_logged
    # Just after a break, a lack of labels is no sign of the wrong truth.
    if (labels if start else rows) and not any(each.code == LABELS_PICKED for each in notes):
        notes += _about_labels(actions, labels, terms)
    if settled_by is not None:
        rows = [row._replace(label=terms.truth_of(row.action, row.label)) for row in rows]
    within = [each for each in everywhere if each[1].broken_at > (start or EARLIEST)]
    # A model's name is often shared, so other policies' audits speak only until this one shows its own cases.
    unproven = logged and not wanted.groups and len(checking) < Walk(asked.max_risk).fewest_labels()
    checks = Checks(
        own=checking,
        others=_load_others(connection, wanted, terms, source, start, how) if unproven else {},
        broken={each.version for _, each in within if each in breaks},
    )
    notes[:0] = [
        _predates_a_break(name, broke)
        for name, broke in within
        if (broke in breaks or (logged and broke.source == source))
        and any(row.undated or row.made_at < broke.broken_at for row in rows)
    ][-1:]
    found = to_history(rows, source, notes, per_action=asked.is_per_action)
    return replace(found, unsettled=young, checks=checks)


def _load_all_breaks(connection: "Connection") -> list[tuple[str, BrokenCertificate]]:
    names = policies.load_names(connection)
    found = [(name, each) for name in names for each in policies.load_breaks(connection, name)]
    return sorted(found, key=lambda each: each[1].broken_at)


def _load_others(
    connection: "Connection",
    wanted: Wanted,
    terms: PolicyTerms,
    source: str | None,
    start: datetime | None,
    how: Sampling,
) -> dict[str, list[Call]]:
    """Return the source's labelled audits under each other policy that has the same truth."""
    others = {}
    for name in policies.load_names(connection):
        its = policies.terms_of(policies.require_head(connection, name))
        if name != wanted.policy and its.truth is terms.truth:
            rows = history.load_audits(
                connection, name, its.truth, source=source, since=start, by=wanted.asked.by
            )
            if audits := _checking(rows, its, wanted.now, how):
                others[name] = audits
    return others


def _checking(rows: Sequence[Call], terms: PolicyTerms, now: datetime, how: Sampling) -> list[Call]:
    return checking_audits(_settled(rows, terms, now) if terms.settle_days else rows, how)


def _settled(rows: Sequence[Call], terms: PolicyTerms, now: datetime) -> list[Call]:
    """Return the rulings that count by now, each with the label that it counts as having."""
    settled_by = terms.settled_by(now)
    return [
        row._replace(label=truth)
        for row in rows
        if row.made_at <= (settled_by or row.made_at) and (truth := terms.truth_of(row.action, row.label))
    ]


def _from(
    start: datetime | None, logged: Sequence[Call], *, vouched: bool
) -> tuple[Sequence[Call], list[Caveat]]:
    """An import's time says nothing of its calls' age, unless the caller has `vouched` for that with `since`."""
    if start is None:
        return logged, []
    rows = [row for row in logged if row.made_at >= start]
    notes = [] if vouched else [_since_the_break(start)]
    if not (unknown := of_unknown_age(rows)):
        return rows, notes
    message = f"{plural(len(unknown), 'pair')} came in bulk with no judged_at, and " + (
        f"were taken to be from after {format_instant(start)}. If the calls are older, the certificate does not hold."
        if vouched
        else "took no part, since the calls may be from before the break. Give them a judged_at or, if you know "
        f"that they are all newer, give since {format_instant(start)}."
    )
    notes.append(Caveat(code=UNDATED_PAIRS, message=message))
    return [row for row in rows if vouched or row.id not in unknown], notes


def _words(rows: Sequence[Call]) -> tuple[set[str], set[str]]:
    """Return the actions and the labels."""
    return {row.action for row in rows}, set(filter(None, {row.label for row in rows} - {UNKNOWN}))


def _since_the_break(start: datetime) -> Caveat:
    message = (
        f"A certificate broke at {format_instant(start)}, so only cases since then count. "
        "To use earlier ones too, give since."
    )
    return Caveat(code="since_the_break", message=message)


def _predates_a_break(name: str, broke: BrokenCertificate) -> Caveat:
    message = (
        f"A certificate under {show(name)} broke at {format_instant(broke.broken_at)}, and these cases may be from "
        "before that. If the calls have changed, they no longer speak for them; to use newer ones alone, give since."
    )
    return Caveat(code="predates_a_break", message=message)


def _may_predate_the_break(start: datetime) -> Caveat:
    message = (
        f"A certificate broke at {format_instant(start)}. A history has no dates, and a certificate from it "
        "holds only if its cases came after that."
    )
    return Caveat(code="may_predate_the_break", message=message)


def _not_settled(young: int, terms: PolicyTerms, *, some_logged: bool) -> Caveat:
    message = f"{plural(young, 'case')} had not settled, and will count after {terms.settle_days:g} days."
    message += " A logged pair's age is from its judged_at, or else its import." * some_logged
    return Caveat(code="not_settled", message=message)


def _still_charted(rows: Sequence[Call], chart: Chart) -> tuple[list[Call], list[Caveat]]:
    actions = {state.name: state.action for state in chart.states}
    steps = {(arrow.event, actions[arrow.target]) for arrow in chart.arrows}
    kept = [row for row in rows if (row.event, row.action) in steps]
    gone = len(rows) - len(kept)
    message = f"{plural(gone, 'audit')} took no part: the policy no longer has that action on that event."
    return kept, [Caveat(code="policy_edited", message=message)] if gone else []


def _about_labels(actions: set[str], labels: set[str], terms: PolicyTerms) -> Iterator[Caveat]:
    """Name the two causes of a failure that its figures would put down to the model, or to too few cases."""
    if not labels and not terms.no_news_is_good:
        other = Truth.OUTCOME if terms.truth is Truth.HUMAN else Truth.HUMAN
        message = f"No case has a label yet. {terms.describe()} For the other, save the policy with truth '{other}'."
        yield Caveat(code="no_labels", message=message)
    elif labels and labels.isdisjoint(actions):
        yield Caveat(
            code="labels_use_other_words",
            message=f"No label ({some_names(tuple(sorted(labels)))}) is one of the actions "
            f"({some_names(tuple(sorted(actions)))}), so every case counts as wrong. A label must be the right action.",
        )


def _choose_source(
    connection: "Connection", wanted: Wanted, terms: PolicyTerms
) -> tuple[str | None, list[Caveat]]:
    """Two models' confidences do not compare, so take the newest that has enough labels to try."""
    labels = Counter(history.count_labels(connection, wanted.policy, terms.truth))
    if not labels:
        if tried := list(filter(None, policies.load_last_attempts(connection, wanted.policy))):
            return tried[-1], []
        logged = tuple(history.load_logged_sources(connection))
        message = (
            f"The policy has no rulings. To use logged pairs, give a source: {some_names(logged, 'or')}."
        )
        return None, [Caveat(code="no_rulings", message=message)] if logged else []
    ready = [
        source for source, count in labels.items() if count >= Walk(wanted.asked.max_risk).fewest_labels()
    ]
    chosen = ready[-1] if ready else labels.most_common(1)[0][0]
    others = tuple(source for source in labels if source != chosen)
    message = (
        f"Each source earns its own threshold, and this is for {show(chosen)}. "
        f"To certify {some_names(others, 'or')}, give it as the source."
    )
    return chosen, [Caveat(code="other_sources", message=message)] if others else []


def _load_logged(
    connection: "Connection", wanted: Wanted, source: str, terms: PolicyTerms, *, dated: bool
) -> tuple[Sequence[Call], list[Caveat]]:
    logged_as = _logged_as(connection, wanted, source)
    groups, notes = _choose_groups(connection, wanted, source, logged_as)
    rows = history.load_logged(connection, logged_as, groups, terms.truth, dated=dated, by=wanted.asked.by)
    if rows and logged_as is None:
        message = f"The logged pairs name no source, and were taken to be the calls of {show(source)}."
        notes.append(Caveat(code="source_assumed", message=message))
    scored = [row for row in rows if row.confidence is not None]
    if rows and not scored:
        raise InvalidValueError(
            f"no pair of {show(source)} has a confidence, which a threshold needs; log it from 0 to 1, "
            "or import its column with --rename COLUMN=confidence",
            field="confidence",
        )
    if len(scored) < len(rows):
        message = f"{plural(len(rows) - len(scored), 'pair')} had no confidence, and took no part."
        notes.append(Caveat(code="no_confidence", message=message))
    return scored, notes + warn_of_copies(scored, source)


def _choose_groups(
    connection: "Connection", wanted: Wanted, source: str, logged_as: str | None
) -> tuple[Sequence[str | None] | None, list[Caveat]]:
    """A model's name is often shared, and another team's labels say nothing of this policy's cases."""
    if not (wanted.groups or history.has_ruled(connection, wanted.policy, source)):
        return None, []
    known = tuple(filter(None, history.load_logged_groups(connection, logged_as)))
    for name in wanted.groups:
        if name not in (*known, wanted.policy):
            hint = suggest(name, known) or f"; its groups are {some_names(known)}"
            raise NotFoundError(
                f"the source {show(source)} has no logged pairs in the group {show(name)}{hint}"
            )
    others = () if wanted.groups else tuple(each for each in known if each != wanted.policy)
    message = (
        f"The policy has rulings of its own, so the pairs of {show(source)} in the group {some_names(others, 'or')} "
        "took no part. If they are this policy's kind of case, name each as a group."
    )
    return wanted.groups or (None, wanted.policy), [Caveat(code="other_groups", message=message)] * bool(
        others
    )


def _logged_as(connection: "Connection", wanted: Wanted, source: str) -> str | None:
    """A file of one model's calls seldom has a column for its name. It serves only the first model."""
    if not wanted.source or history.has_logged_sources(connection):
        return source
    tried = policies.load_last_attempts(connection, wanted.policy)
    first = next(filter(None, [*tried, *history.load_first_source(connection, wanted.policy)]), source)
    return None if first == source else source


def _fair(
    rows: Sequence[Call], wanted: Wanted, source: str, terms: PolicyTerms, how: Sampling, *, needed: bool
) -> tuple[Sequence[Call], list[Caveat]]:
    if terms.no_news_is_good:  # silence is then a label
        rows = [row._replace(label=row.label or row.action) for row in rows]
    try:
        if not any(row.label or row.drawn for row in rows):
            field = "human_judgment" if terms.truth is Truth.HUMAN else "later_outcome"
            raise InvalidValueError(
                f"none of the {plural(len(rows), 'pair')} of {show(source)} has a {field}, which this policy takes "
                f"as the truth; draw at least {Walk(wanted.asked.max_risk).fewest_labels():,} with `review sample` "
                "and label them, or choose the other truth",
                field="truth",
            )
        return fair_rows(rows, source, how)
    except InvalidValueError as error:
        if needed:
            raise
        return [], [Caveat(code="logged_pairs_left_out", message=f"Only rulings were used: {error}.")]


def _refuse_misspelt(rows: Sequence[Call], actions: set[str], labels: set[str]) -> None:
    suspects = {label for label in labels - actions if known_spelling(label, actions)}
    for row in rows if suspects else ():
        if row.label in suspects:
            raise InvalidValueError(
                f"the pair {show(row.id)} has the label {show(row.label)}, which differs from the known word "
                f"{show(known_spelling(row.label, actions))} only by case or spaces and would count as wrong; "
                "`correct` it",
                code="misspelt_word",
            )


def _unknown_source(source: str, known: Sequence[str]) -> NotFoundError:
    hint = suggest(source, known) or (
        f"; the sources are {some_names(tuple(known))}" if known else "; import or propose its calls first"
    )
    return NotFoundError(f"there are no calls from the source {show(source)} to learn from{hint}")
