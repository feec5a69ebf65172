"""The closed loop: holds and audits go to a person, and their outcomes certify or stop the gate."""

import json
from dataclasses import replace
from unittest.mock import Mock

import pytest

from advice_ledger import ConflictError, InvalidValueError, Ledger, NotFoundError
from advice_ledger.ledger.demo.gate import fill_gate
from advice_ledger.ledger.gate import proposals
from advice_ledger.store.gate import watch
from tests.gate.support import FRAUD, evidence, flawless


def pair_of(ledger, ruling):
    return ledger.revisions("pair", ruling.id)[-1].record


def break_certificate(gate, propose):
    for ruling in [propose(), propose(), propose()]:
        gate.review(ruling.id, later_outcome="approve")


def test_every_proposal_is_audited_until_settings_are_learned(gate, propose, certify):
    gate.set_settings("fraud", {"audit_rate": 0})
    before = propose()
    certify(audit_rate=0)

    act, hold, nothing = propose(), propose(support=0), gate.decide("fraud", "x", "unknown", evidence())

    assert (before.audited, before.pair_id) == (True, before.id)
    assert [(each.audited, each.pair_id) for each in (act, hold, nothing)] == [
        (False, None),
        (False, hold.id),
        (False, None),
    ]


def test_acts_and_holds_are_drawn_alike_at_the_audit_rate(propose, certify, monkeypatch):
    certify(audit_rate=0.05)
    monkeypatch.setattr(proposals, "chance", iter([0.049, 0.051] * 2).__next__)

    assert [propose(support=support).audited for support in (1, 1, 0, 0)] == [True, False, True, False]


def test_an_audited_hold_is_one_pair_that_a_review_fills_in(ledger, gate):
    hold = gate.decide("fraud", "a", "suspicious", evidence(support=0), source="model", confidence=0.7)
    queued = [each.record for each in ledger.revisions("pair", hold.pair_id)]

    gate.review(hold.id, human_judgment="approve")
    gate.review(hold.id, later_outcome="block")
    gate.review(hold.id, human_judgment="approve", later_outcome="block")

    assert [(each.engine_judgment, each.human_judgment, each.group) for each in queued] == [
        ("block", None, "fraud")
    ]
    pair = pair_of(ledger, hold)
    assert (pair.human_judgment, pair.later_outcome, pair.source, pair.confidence) == (
        "approve",
        "block",
        "model",
        0.7,
    )
    assert len(ledger.revisions("pair", hold.id)) == 3
    assert gate.rulings_behind([hold.pair_id, "another"]) == {hold.id: gate.ruling(hold.id)}


def test_a_review_that_cannot_stand_is_refused(ledger, gate, propose):
    judged, retracted = propose(), propose()
    gate.review(judged.id, later_outcome="block")
    ledger.retract("pair", retracted.id, reason="a test case")

    for ruling_id, error, message in [
        (judged.id, ConflictError, "already has the later_outcome 'block'"),
        (retracted.id, ConflictError, "was retracted"),
        (gate.decide("fraud", "x", "unknown", evidence()).id, InvalidValueError, "proposed no action"),
        ("ruling-0", NotFoundError, "no ruling 'ruling-0'"),
    ]:
        with pytest.raises(error, match=message):
            gate.review(ruling_id, later_outcome="approve")


def test_outcomes_that_people_happen_to_report_are_kept_but_never_count(ledger, gate, propose, certify):
    certify(audit_rate=0)
    acts = [propose() for _ in range(3)]

    for ruling in [*acts, propose(support=0)]:
        gate.review(ruling.id, later_outcome="approve")

    assert (pair_of(ledger, acts[0]).later_outcome, pair_of(ledger, acts[0]).auto_accepted) == (
        "approve",
        True,
    )
    assert (gate.policy("fraud").watch.wrong, propose().outcome) == (0, "act")
    assert gate.learn("fraud", 0.05, save=False).provenance.testing_cases == 0


def test_learning_reads_the_live_outcomes_of_audited_rulings(ledger, gate, propose):
    rulings = [propose() for _ in range(13)]
    for ruling in rulings[:11]:
        ledger.fill_in(ruling.pair_id, later_outcome="approve" if ruling in rulings[:2] else "block")
    ledger.correct(replace(pair_of(ledger, rulings[0]), later_outcome="block"), reason="mistyped")
    ledger.retract("pair", rulings[1].id, reason="a test case")
    gate.review(rulings[11].id, human_judgment="block")

    learned = gate.learn("fraud", 0.5)

    assert learned == gate.learn("fraud", 0.5, history=flawless(10), save=False)
    status = gate.policy("fraud")
    assert (status.provenance, status.audit_rate, status.watch.max_risk) == (learned.provenance, 0.05, 0.5)
    assert gate.learn("fraud", 0.5, since=rulings[7].recorded_at, save=False).provenance.testing_cases == 2


def test_too_little_history_holds_everything_and_keeps_auditing_it_all(gate, propose):
    assert not gate.learn("fraud", 0.05).certified

    ruling = propose()

    assert (ruling.cause, ruling.audited) == ("holding_everything", True)


def test_wrong_audited_acts_stop_the_gate_until_it_learns_again(ledger, gate, propose, certify):
    certify(audit_rate=1)
    for ruling in [propose(), propose(), propose()]:
        ledger.fill_in(ruling.pair_id, later_outcome="approve")

    stopped = propose()
    for _ in range(20):
        ledger.fill_in(propose().pair_id, later_outcome="block")
    gate.learn("fraud", 0.05, history=flawless(200))

    assert (stopped.outcome, stopped.failed) == ("hold", ())
    assert "must be learned again" in stopped.explanation
    assert (propose().outcome, gate.policy("fraud").watch.wrong) == ("act", 0)


def test_wrong_holds_say_nothing_against_the_certificate(gate, propose, certify):
    certify(audit_rate=1)
    for _ in range(3):
        gate.review(propose(support=0).id, later_outcome="approve")

    assert propose().outcome == "act"


@pytest.mark.parametrize(("errors_first", "outcome"), [(True, "hold"), (False, "act")])
def test_the_watch_follows_the_order_in_which_outcomes_became_known(
    ledger, propose, certify, errors_first, outcome
):
    certify(audit_rate=1)
    reports = [(propose().id, later) for later in ["block"] * 20 + ["approve"] * 3]

    for pair_id, later in reports[::-1] if errors_first else reports:
        ledger.fill_in(pair_id, later_outcome=later)
    for pair_id, _ in reports:
        ledger.fill_in(pair_id, human_judgment="block")

    assert propose().outcome == outcome


def test_nothing_but_learning_mends_a_broken_certificate(ledger, gate, propose, certify):
    certify(audit_rate=1)
    break_certificate(gate, propose)

    for ruling in gate.rulings():
        ledger.retract("pair", ruling.id, reason="inconvenient")
    gate.set_settings("fraud", {"min_support": 0.1, "hold_reason": None})
    gate.save_policy("fraud", f"{FRAUD} | test(vip) ; act(approve)")

    assert (propose().outcome, gate.policy("fraud").watch.broken) == ("hold", True)


@pytest.mark.parametrize("door", ["fill_in", "add", "import", "correct", "retract, then correct"])
def test_the_very_next_ruling_is_held_whichever_way_the_breaking_outcome_came(
    ledger, propose, certify, tmp_path, door
):
    certify(audit_rate=1)
    for _ in range(2):
        ledger.fill_in(propose().id, later_outcome="approve")
    wrong = replace(pair_of(ledger, propose()), later_outcome="approve")
    if door == "retract, then correct":
        ledger.retract("pair", wrong.id, reason="in doubt")
    assert propose().outcome == "act"

    if door == "fill_in":
        ledger.fill_in(wrong.id, later_outcome="approve")
    elif door == "add":
        ledger.add(wrong)
    elif door == "import":
        (tmp_path / "pairs.jsonl").write_text(json.dumps(wrong.to_dict()))
        ledger.import_files(tmp_path / "pairs.jsonl")
    else:
        ledger.correct(wrong, reason="now known")

    assert propose().outcome == "hold"


def test_a_ruling_reads_only_the_outcomes_that_changed(ledger, gate, propose, certify, monkeypatch):
    certify(audit_rate=1)
    audits = [propose() for _ in range(4)]
    gate.set_settings("fraud", {"audit_rate": 0})
    saving = Mock(wraps=watch.save_verdicts)
    propose()
    monkeypatch.setattr(watch, "save_verdicts", saving)

    for ruling in audits:
        ledger.fill_in(ruling.id, later_outcome="block")
        propose(), propose()

    assert [[id_ for _, id_ in call.args[-1]] for call in saving.call_args_list] == [
        [each.id] for each in audits
    ]
    assert gate.policy("fraud").watch.right == 4


def test_changing_a_bar_by_hand_gives_up_the_certificate_but_a_pause_does_not(gate, propose, certify):
    certify(audit_rate=0)

    assert gate.set_settings("fraud", {"hold_reason": "an incident"}).watch is not None
    paused = propose()
    assert gate.set_settings("fraud", {"hold_reason": None, "min_support": 0.2}).watch is None

    assert (paused.outcome, propose(support=0.3).outcome) == ("hold", "act")
    assert gate.settings("fraud", version=paused.settings_version).min_support == 0.5


def test_the_demo_proposes_holds_reviews_learns_and_acts(sqlite_url):
    with Ledger.open(sqlite_url) as ledger:
        story = fill_gate(ledger)
        later = ledger.gate.rulings(limit=20)

    assert "Certified, with 95% confidence" in story
    assert {(each.outcome, each.certificate) for each in later} == {("act", 2), ("hold", 2)}
