"""Choosing the calls that a policy learns from: its audited rulings, a source's logged pairs, or a file's."""

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from datetime import datetime
from typing import TYPE_CHECKING

from advice_ledger.analysis.words import known_spelling
from advice_ledger.errors import InvalidValueError, NotFoundError
from advice_ledger.gate import Chart, PastCase, PolicyTerms, Truth
from advice_ledger.gate.evidence import hash_history
from advice_ledger.gate.history import Call, History, to_history
from advice_ledger.gate.sampling import LABELS_PICKED, PastRow, fair_audits, fair_rows
from advice_ledger.gate.scope import some_names
from advice_ledger.gate.threshold import fewest_labels
from advice_ledger.instants import format_instant
from advice_ledger.results import Caveat
from advice_ledger.store.gate import history, policies
from advice_ledger.store.gate.rulings import to_evidence
from advice_ledger.text import plural, show, suggest

if TYPE_CHECKING:
    from sqlalchemy import Connection


@dataclass(frozen=True, kw_only=True, slots=True)
class Wanted:
    """What a caller of `learn` asked for."""

    policy: str
    max_risk: float
    source: str | None
    group: str | None
    since: datetime | None
    random_sample: bool
    now: datetime


def from_cases(connection: "Connection", wanted: Wanted, cases: Sequence[PastCase]) -> History:
    """A file names no source, so unless the caller does, it speaks for those that the policy has seen."""
    calls = [
        Call(f"{wanted.policy}:{hash_history([each])}", None, each.action, None, each.evidence, each.correct)
        for each in cases
    ]
    source = wanted.source
    seen = (source,) if source else history.load_ruled_sources(connection, wanted.policy, until=wanted.now)
    return replace(to_history(calls, source), sources=seen)


def from_ledger(connection: "Connection", wanted: Wanted, terms: PolicyTerms, chart: Chart | None) -> History:
    """With no chart, the policy is a threshold."""
    by_threshold = chart is None
    audits = history.load_audits(connection, wanted.policy, terms.truth)
    source = wanted.source
    notes: list[Caveat] = []
    if by_threshold and source is None:
        source, notes = _choose_source(connection, wanted, audits)
    own = [row for row in audits if source in (None, row.source)]
    logged, about_logged = _load_logged(connection, wanted, source, terms) if by_threshold else ([], [])
    if source is not None and not own and not logged:
        known = {row.source for row in audits if row.source}
        raise _unknown_source(
            source, sorted(known.union(history.load_logged_sources(connection) * by_threshold))
        )
    if chart is not None:
        own, about_edits = _still_charted(own, chart)
        notes += about_edits
    breaks = (
        each for each in policies.load_breaks(connection, wanted.policy) if each.source in (None, source)
    )
    start = wanted.since or max((each.broken_at for each in breaks), default=None)
    if start is not None:
        own, logged = ([row for row in rows if row.made_at >= start] for rows in (own, logged))
        if wanted.since is None:
            message = (
                f"A certificate broke at {format_instant(start)}, so only cases since then count. "
                "To use earlier ones too, give since."
            )
            notes.append(Caveat(code="since_the_break", message=message))
    if (settled_by := terms.settled_by(wanted.now)) is not None:
        if young := sum(row.made_at > settled_by for row in (*own, *logged)):
            message = (
                f"{plural(young, 'case')} had not settled, and will count after {terms.settle_days:g} days."
            )
            message += " A logged pair's age is from its judged_at, or else its import." * bool(logged)
            notes.append(Caveat(code="not_settled", message=message))
        own, logged = ([row for row in rows if row.made_at <= settled_by] for rows in (own, logged))
    elif by_threshold:
        own, about_audits = fair_audits(own, vouched=wanted.random_sample)
        notes += about_audits
    else:
        own = [row for row in own if row.label or row.drawn is not False]  # a sample passed the others over
    if logged:
        logged, about_sample = _fair(logged, wanted, str(source), terms, needed=not own)
        notes += about_logged + about_sample
    rows = [*logged, *own]
    about_labels = () if any(each.code == LABELS_PICKED for each in notes) else _about_labels(rows, terms)
    return to_history(_to_calls(rows, source, terms), source, [*notes, *about_labels])


def _still_charted(rows: Sequence[PastRow], chart: Chart) -> tuple[list[PastRow], list[Caveat]]:
    actions = {state.name: state.action for state in chart.states}
    steps = {(arrow.event, actions[arrow.target]) for arrow in chart.arrows}
    kept = [row for row in rows if (row.event, row.action) in steps]
    gone = len(rows) - len(kept)
    message = f"{plural(gone, 'audit')} took no part: the policy no longer has that action on that event."
    return kept, [Caveat(code="policy_edited", message=message)] if gone else []


def _about_labels(rows: Sequence[PastRow], terms: PolicyTerms) -> Iterator[Caveat]:
    """Name the two causes of a failure that its figures would put down to the model, or to too few cases."""
    actions, labels = {row.action for row in rows}, {row.label for row in rows if row.label}
    if rows and not labels and not terms.no_news_is_good:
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
    connection: "Connection", wanted: Wanted, audits: Sequence[PastRow]
) -> tuple[str | None, list[Caveat]]:
    """Two models' confidences do not compare, so take the newest that has enough labels to try."""
    labels = Counter(dict.fromkeys((row.source for row in audits), 0))
    labels.update(row.source for row in audits if row.label)
    if not labels:
        if tried := list(filter(None, policies.load_last_attempts(connection, wanted.policy))):
            return tried[-1], []
        logged = tuple(history.load_logged_sources(connection))
        message = (
            f"The policy has no rulings. To use logged pairs, give a source: {some_names(logged, 'or')}."
        )
        return None, [Caveat(code="no_rulings", message=message)] if logged else []
    ready = [source for source, count in labels.items() if count >= fewest_labels(wanted.max_risk)]
    chosen = ready[-1] if ready else labels.most_common(1)[0][0]
    others = tuple(source for source in labels if source != chosen)
    message = (
        f"Each source earns its own threshold, and this is for {show(chosen)}. "
        f"To learn for {some_names(others, 'or')}, give it as the source."
    )
    return chosen, [Caveat(code="other_sources", message=message)] if others else []


def _load_logged(
    connection: "Connection", wanted: Wanted, source: str | None, terms: PolicyTerms
) -> tuple[Sequence[PastRow], list[Caveat]]:
    if source is None:
        return [], []
    rows, notes = history.load_logged(connection, source, wanted.group, terms.truth), []
    if not rows and wanted.source and not history.load_logged_sources(connection):
        # A file of one model's calls seldom has a column for its name. It serves only the first model.
        tried = policies.load_last_attempts(connection, wanted.policy)
        first = next(filter(None, [*tried, *history.load_first_source(connection, wanted.policy)]), source)
        rows = history.load_logged(connection, None, wanted.group, terms.truth) if first == source else []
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
    return scored, notes


def _fair(
    rows: Sequence[PastRow], wanted: Wanted, source: str, terms: PolicyTerms, *, needed: bool
) -> tuple[Sequence[PastRow], list[Caveat]]:
    if terms.no_news_is_good:  # silence is then a label
        rows = [row._replace(label=row.label or row.action) for row in rows]
    try:
        if not any(row.label or row.drawn for row in rows):
            field = "human_judgment" if terms.truth is Truth.HUMAN else "later_outcome"
            raise InvalidValueError(
                f"none of the {plural(len(rows), 'pair')} of {show(source)} has a {field}, which this policy takes "
                f"as the truth; draw at least {fewest_labels(wanted.max_risk):,} with `review sample` and label "
                "them, or choose the other truth",
                field="truth",
            )
        return fair_rows(rows, source, vouched=wanted.random_sample)
    except InvalidValueError as error:
        if needed:
            raise
        return [], [Caveat(code="logged_pairs_left_out", message=f"Only rulings were used: {error}.")]


def _to_calls(rows: Sequence[PastRow], source: str | None, terms: PolicyTerms) -> list[Call]:
    actions = {row.action for row in rows}
    for row in rows:
        if row.label and row.label not in actions and known_spelling(row.label, [row.action]):
            raise InvalidValueError(
                f"the pair {show(row.id)} has the label {show(row.label)}, which differs from the known word "
                f"{show(row.action)} only by case or spaces and would count as wrong; `correct` it",
                code="misspelt_word",
            )
    return [
        Call(
            row.id,
            source or row.source,
            row.action,
            row.confidence,
            to_evidence(row.evidence),
            terms.verdict(row.action, row.label),
        )
        for row in rows
    ]


def _unknown_source(source: str, known: Sequence[str]) -> NotFoundError:
    hint = suggest(source, known) or (
        f"; the sources are {some_names(tuple(known))}" if known else "; import or propose its calls first"
    )
    return NotFoundError(f"there are no calls from the source {show(source)} to learn from{hint}")
