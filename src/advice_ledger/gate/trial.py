"""Trying a gate on cases whose labels are known, to see how often it would act and be wrong."""

from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

from advice_ledger.errors import InvalidValueError
from advice_ledger.gate.checks import CHECK_NAMES
from advice_ledger.gate.evidence import PastCase
from advice_ledger.gate.gate import Gate
from advice_ledger.gate.graph import CaseGraph
from advice_ledger.gate.ruling import Outcome, Ruling
from advice_ledger.results import Result
from advice_ledger.text import listed, show, suggest
from advice_ledger.values import (
    INTERNAL,
    check_id,
    check_items,
    check_number,
    check_share,
    convert,
    set_fields,
)


@dataclass(frozen=True, kw_only=True, slots=True)
class Proposal(Result):
    """An event that a model raised for a case, and how unusual it found the case."""

    id: str
    event: str
    score: float | None = None

    def __post_init__(self) -> None:
        score = None if self.score is None else check_number(self.score, "score")
        set_fields(self, id=check_id(self.id, "id"), event=check_id(self.event, "event"), score=score)


@dataclass(frozen=True, kw_only=True, slots=True)
class Trial(Result):
    """Rates are among rulings that propose an action; errors are among those whose case has a label.

    A hold counts under every check that it failed.
    """

    rulings: int
    proposals: int
    acts: int
    act_rate: float | None
    judged_acts: int
    wrong_acts: int
    error_among_acts: float | None
    error_if_always_acting: float | None
    holds_by_check: Mapping[str, int]
    holds_by_cause: Mapping[str, int]
    density_cutoff: float
    _history: tuple[PastCase, ...] = field(repr=False, metadata=INTERNAL)

    @property
    def history(self) -> tuple[PastCase, ...]:
        """The proposals for labelled cases, ready for `learn_settings`."""
        return self._history


def try_gate(
    gate: Gate,
    graph: CaseGraph,
    *,
    proposals: Iterable[Proposal | Mapping[str, Any]] | None = None,
    implies: Mapping[str, str] | None = None,
    density_cutoff: float | None = None,
) -> Trial:
    """Rule on each proposal in turn. With none given, each case's related cases vote for one.

    `implies` gives the label that makes each action right, by default its own name.
    `density_cutoff` defaults to the density of the whole graph.
    """
    labels = _implied_labels(gate, graph, implies or {})
    cutoff = graph.density if density_cutoff is None else check_share(density_cutoff, "density_cutoff")
    given = _majority_votes(gate, graph, labels) if proposals is None else check_items(proposals, "proposals")
    states: dict[str, str] = {}
    results = []
    for each in given:
        proposal = convert(Proposal, each, "a proposal")
        state = states.get(proposal.id, gate.start)
        implied = labels.get(gate.proposes(state, proposal.event) or "")
        evidence = graph.evidence(
            proposal.id, density_cutoff=cutoff, implied_label=implied, score=proposal.score
        )
        ruling = gate.decide(state, proposal.event, evidence)
        states[proposal.id] = ruling.state_after
        label = graph.labels[proposal.id]
        results.append((ruling, None if label is None else label == implied))
    return _summarise(results, cutoff)


def _implied_labels(gate: Gate, graph: CaseGraph, implies: Mapping[str, str]) -> dict[str, str]:
    labels = {state.action: state.action for state in gate.chart.states if state.action}
    for action, label in implies.items():
        if action not in labels:
            message = f"the policy has no action {show(action)}{suggest(str(action), labels)}"
            raise InvalidValueError(message, field="implies")
        labels[action] = check_id(label, "label")
    known = {label for label in graph.labels.values() if label is not None}
    if known and labels and known.isdisjoint(labels.values()):
        examples = listed(map(show, sorted(known)[:5]), "or")
        raise InvalidValueError(
            f"no action of the policy implies a label that the cases have, such as {examples}; "
            "say which label each action implies",
            field="implies",
        )
    return labels


def _majority_votes(gate: Gate, graph: CaseGraph, labels: Mapping[str, str]) -> Iterator[Proposal]:
    """Propose the commonest label among related cases that a first event can lead to; ties go by name."""
    events: dict[str, str] = {}
    for source, event, _ in gate.chart.arrows:
        if source == gate.start and (action := gate.proposes(source, event)):
            events.setdefault(labels[action], event)
    for case in graph.labels:
        votes = graph.related_labels(case)
        if choices := sorted(votes.keys() & events.keys()):
            winner = max(choices, key=votes.__getitem__)
            yield Proposal(id=case, event=events[winner], score=1 - votes[winner] / votes.total())


def _summarise(results: Sequence[tuple[Ruling, bool | None]], cutoff: float) -> Trial:
    history = tuple(
        PastCase(evidence=ruling.evidence, action=ruling.proposed_action, correct=correct)
        for ruling, correct in results
        if ruling.proposed_action and correct is not None
    )
    acts = [correct for ruling, correct in results if ruling.outcome is Outcome.ACT]
    holds = [ruling for ruling, _ in results if ruling.outcome is Outcome.HOLD]
    failures = Counter(name for ruling in holds if ruling.proposed_action for name in ruling.failed)
    proposals = sum(ruling.proposed_action is not None for ruling, _ in results)
    judged, wrong = len(acts) - acts.count(None), acts.count(False)
    return Trial(
        rulings=len(results),
        proposals=proposals,
        acts=len(acts),
        act_rate=_share(len(acts), proposals),
        judged_acts=judged,
        wrong_acts=wrong,
        error_among_acts=_share(wrong, judged),
        error_if_always_acting=_share(sum(not case.correct for case in history), len(history)),
        holds_by_check={name: failures[name] for name in CHECK_NAMES},
        holds_by_cause=dict(sorted(Counter(ruling.cause.value for ruling in holds).items())),
        density_cutoff=cutoff,
        _history=history,
    )


def _share(part: int, whole: int) -> float | None:
    return part / whole if whole else None
