import csv
import itertools
import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

from advice_ledger.errors import InvalidValueError
from advice_ledger.gate import CaseGraph, Gate, try_gate
from tests.gate.support import FRAUD
from tests.support.shared import DATA, needs_shared

IMPLIES = {"block": "fraud", "approve": "honest"}


def ring(label=None):
    """A new account on one device with 16 others, 13 of them fraud."""
    labels = {f"a{index}": "fraud" if index < 13 else "honest" for index in range(16)} | {"new": label}
    return CaseGraph.from_attributes(labels, {case: {"device": "d1"} for case in labels})


@needs_shared
def test_the_yeast_graph_has_the_published_measures():
    folder = DATA / "yeast-proteins"
    nodes, edges = (
        list(csv.reader((folder / name).read_text().splitlines()))[1:] for name in ("nodes.csv", "edges.csv")
    )
    expected = json.loads((folder / "expected.json").read_text())
    graph = CaseGraph.from_edges(dict(nodes), edges)

    for case, figures in [(None, expected["whole_graph"]), *expected["neighbours_of"].items()]:
        measures = graph.measure(graph.related(case) if case else None).to_dict()
        assert [measures[name] for name in expected["fields"]] == pytest.approx(figures, abs=1e-6)


def test_direction_repeats_and_self_links_count_for_nothing():
    labels = {"a": "x", "b": "x", "c": "y", "d": None}
    graph = CaseGraph.from_edges(
        labels, [("a", "b"), ("b", "a"), ("a", "a"), ("b", "c"), ("c", "d")], label_count=3
    )

    assert list(graph.measure().to_dict().values()) == [4, 3, 2, 1, 0.5, 1.5, 0.25]


@pytest.mark.parametrize(
    ("event", "label", "support", "outcome"),
    [("suspicious", "fraud", 0.81, "act"), ("clean", "honest", 0.19, "hold")],
)
def test_thirteen_frauds_of_sixteen_allow_a_block_and_hold_an_approval(event, label, support, outcome):
    gate, evidence = Gate.from_policy(FRAUD), ring().evidence("new", density_cutoff=0.08, implied_label=label)

    assert (round(evidence.support, 2), gate.decide(gate.start, event, evidence).outcome) == (
        support,
        outcome,
    )


def test_a_case_is_never_its_own_evidence():
    seen = {
        ring(label).evidence("new", density_cutoff=0.08, implied_label="fraud")
        for label in (None, "fraud", "honest")
    }

    assert [evidence.n for evidence in seen] == [16]


def test_a_case_with_no_relations_has_no_evidence():
    evidence = CaseGraph.from_edges({"a": "x"}, []).evidence("a", density_cutoff=0.1, implied_label="x")

    assert (evidence.n, evidence.density, evidence.agreement, evidence.support) == (0, 0, 0, None)


values = st.sampled_from([None, "", "1", "2", "3"])


@given(st.lists(st.tuples(values, values, values, values), max_size=10))
def test_shared_attributes_measure_like_the_edges_that_they_stand_for(rows):
    labels = {f"c{index}": row[0] for index, row in enumerate(rows)}
    attributes = {
        case: dict(zip("xyz", row[1:], strict=True)) for case, row in zip(labels, rows, strict=True)
    }
    edges = [
        (one, other)
        for one, other in itertools.combinations(labels, 2)
        if any(value and value == attributes[other][name] for name, value in attributes[one].items())
    ]
    shared, listed = CaseGraph.from_attributes(labels, attributes), CaseGraph.from_edges(labels, edges)

    assert shared.measure() == listed.measure()
    for case in labels:
        assert shared.measure(shared.related(case)) == listed.measure(listed.related(case))


@pytest.mark.parametrize(
    ("make", "message"),
    [
        (lambda: CaseGraph.from_edges({"a": None}, [("a", "b")]), "no case 'b'"),
        (lambda: CaseGraph.from_edges({"a": None}, [("a",)]), "two ends"),
        (lambda: CaseGraph.from_edges({"a": "x", "b": "y", "c": "z"}, [], label_count=2), "at least 3"),
        (lambda: try_gate(Gate.from_policy(FRAUD), ring()), "say which label each action implies"),
        (
            lambda: try_gate(Gate.from_policy(FRAUD), ring(), implies={"blok": "fraud"}),
            "did you mean 'block'",
        ),
    ],
)
def test_faulty_data_is_refused(make, message):
    with pytest.raises(InvalidValueError, match=message):
        make()


def test_a_trial_counts_acts_errors_and_holds_by_check():
    events = [
        ("a0", "suspicious"),
        ("a15", "suspicious"),
        ("new", "suspicious"),
        ("a1", "clean"),
        ("a1", "clean"),
    ]
    proposals = [{"id": case, "event": event} for case, event in events]

    trial = try_gate(
        Gate.from_policy(FRAUD), ring(), proposals=proposals, implies=IMPLIES, density_cutoff=0.08
    )

    assert (trial.rulings, trial.proposals, trial.act_rate) == (5, 4, 0.75)
    assert (trial.judged_acts, trial.error_among_acts, trial.error_if_always_acting) == (2, 0.5, 2 / 3)
    assert {name: count for name, count in trial.holds_by_check.items() if count} == {"support": 1}
    assert trial.holds_by_cause == {"checks_failed": 1, "not_handled": 1}


def test_with_no_proposals_the_related_cases_vote():
    trial = try_gate(Gate.from_policy(FRAUD), ring(), implies=IMPLIES, density_cutoff=0.08)

    assert (trial.acts, trial.wrong_acts, {case.action for case in trial.history}) == (17, 3, {"block"})
