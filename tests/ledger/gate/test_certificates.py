"""A six-check certificate covers what it was earned on, and nothing else."""

from dataclasses import replace

import pytest
from sqlalchemy import select

from advice_ledger import ConflictError, InvalidValueError, JudgmentPair
from advice_ledger.store.tables.gate import settings
from tests.gate.support import FRAUD, evidence, flawless, on_sqlite


@pytest.fixture
def earned(gate):
    """Certified from the ledger's own rulings, on blocks from one source whose evidence had support."""
    gate.set_settings("fraud", {"audit_rate": 0})
    for number in range(18):
        ruling = gate.decide("fraud", f"past-{number}", "suspicious", evidence(support=0.9), source="v1")
        gate.review(ruling.id, later_outcome="block")
    return gate.learn("fraud", 0.3)


def as_an_earlier_release_stored_it(engine):
    with engine.begin() as connection:
        row = connection.execute(select(settings).order_by(settings.c.version.desc())).first()._asdict()
        old = {"version": row["version"] + 1, "certificates": None, "digest": "old"}
        connection.execute(settings.insert(), row | old)


@pytest.mark.parametrize("older", [False, True])
def test_anything_else_is_held_and_audited_and_the_ruling_says_why(gate, earned, engine, older):
    def ask(entity, event="suspicious", source="v1", support=0.9):
        return gate.decide("fraud", entity, event, evidence(support=support), source=source)

    if older:
        as_an_earlier_release_stored_it(engine)
    held = {
        "not 'approve'": ask("a", "clean"),
        "not 'v2'": ask("b", source="v2"),
        "not (no source)": ask("c", source=None),
        "relies on support": ask("d", support=None),
    }
    gate.save_policy("fraud", "test(suspicious) ; act(delete_account)")
    held["the policy was edited"] = ask("e")
    assert "was edited" in gate.policy("fraud").hold_reason
    gate.save_policy("fraud", FRAUD)

    for why, ruling in held.items():
        assert (ruling.outcome, ruling.cause, ruling.audited) == ("hold", "outside_certificate", True)
        assert why in ruling.reason
    assert (ask("f").outcome, gate.policy("fraud").certificates[0].certificate) == ("act", earned.certificate)


def test_a_certificate_from_a_file_is_for_the_named_source_or_else_the_first_to_ask(gate):
    def outcomes(prefix):
        return [
            gate.decide("fraud", prefix + each, "suspicious", evidence(), source=each).outcome
            for each in "ab"
        ]

    gate.learn("fraud", 0.05, history=flawless(120))
    assert outcomes("x") == ["act", "hold"]
    gate.learn("fraud", 0.05, history=flawless(120), source="b")
    assert outcomes("y") == ["hold", "act"]


@on_sqlite
def test_another_seed_or_a_longer_history_is_another_attempt(gate):
    tries = [(200, 0), (200, 0), (200, 1), (220, 0)]

    learned = [gate.learn("fraud", 0.05, history=flawless(count), seed=seed) for count, seed in tries]

    assert [each.certificate.attempt for each in learned] == [1, 1, 2, 3]
    assert "with 93.2% confidence" in learned[-1].summary


@on_sqlite
def test_a_plain_learn_after_a_break_does_not_certify_the_failed_settings(gate, earned):
    gate.set_settings("fraud", {"audit_rate": 1})
    for number in range(8):
        ruling = gate.decide("fraud", f"new-{number}", "suspicious", evidence(support=0.9), source="v1")
        gate.review(ruling.id, later_outcome="approve")

    assert gate.learn("fraud", 0.6).provenance.testing_cases <= 1
    assert [each.version for each in gate.policy("fraud").breaks] == [earned.certificate.version]


def test_an_outcome_spelt_another_way_is_refused_at_each_door(ledger, gate, propose):
    ruling = propose()

    for report in (gate.review, ledger.fill_in):
        for word, known in [("Block", "block"), ("approve ", "approve")]:
            with pytest.raises(InvalidValueError, match=f"known word '{known}'"):
                report(ruling.id, later_outcome=word)


def test_an_unaudited_acts_outcome_reaches_its_own_pair_or_is_refused(ledger, gate, propose, certify):
    certify(audit_rate=0)
    act = propose()

    with pytest.raises(ConflictError, match="gate review"):
        ledger.add(JudgmentPair(id=act.id, later_outcome="approve"))
    assert ledger.fill_in(act.id, later_outcome="approve")

    pair = ledger.revisions("pair", act.id)[-1].record
    assert (pair.engine_judgment, pair.later_outcome, ledger.reviews.queue().items) == (
        "block",
        "approve",
        (),
    )


def test_calibration_scores_are_limited_and_lists_do_not_carry_them(ledger, gate, propose):
    ruling = propose(score=1e-7, calibration_scores=[0.5] * 1000)

    (listed,) = gate.rulings()

    assert len(gate.ruling(ruling.id).evidence.calibration_scores) == 1000
    assert listed.evidence == replace(ruling.evidence, calibration_scores=())
    assert ledger.reviews.item("pair", ruling.id).ruling == listed
    with pytest.raises(InvalidValueError, match="at most 100,000 calibration_scores"):
        propose(calibration_scores=[0.5] * 100_001)


@on_sqlite
def test_an_edited_policy_does_not_learn_from_steps_that_it_no_longer_takes(gate, earned):
    gate.save_policy("fraud", "test(clean) ; act(block)")

    learned = gate.learn("fraud", 0.3)

    assert (learned.certified, learned.warnings[1].code) == (False, "policy_edited")


@on_sqlite
def test_the_six_checks_can_learn_from_peoples_calls_and_say_so_if_they_do_not(gate, propose):
    for _ in range(18):
        gate.review(propose().id, human_judgment="block")

    assert "save the policy with truth 'human'" in gate.learn("fraud", 0.3).warnings[0].message
    gate.save_policy("fraud", FRAUD, truth="human")
    assert gate.learn("fraud", 0.3).certified


@on_sqlite
@pytest.mark.parametrize(
    ("doubtful", "sample_size"),
    [
        ({"evidence": evidence(agreement=0.4)}, 0),
        ({"evidence": evidence(agreement=0.4)}, 6),
        ({"evidence": evidence(support=0.9)}, 0),
        ({"confidence": 0.3}, 0),
        ({"event": "clean"}, 0),
        ({"source": "v2"}, 0),
    ],
)
def test_labels_picked_by_hand_earn_the_six_checks_nothing(ledger, gate, doubtful, sample_size):
    """Every other call is of a kind that is always wrong, and the reviewer has looked at few of those."""
    usual = {"event": "suspicious", "evidence": evidence(), "source": "v1", "confidence": 0.9}
    rulings = [gate.decide("fraud", str(n), **usual | (doubtful if n % 2 else {})) for n in range(60)]
    truths = {each.id: "wait" if n % 2 else "block" for n, each in enumerate(rulings)}
    drawn = ledger.reviews.sample(sample_size, seed=1) if sample_size else []
    for id_ in {*drawn, *list(truths)[::2], rulings[-1].id}:
        gate.review(id_, later_outcome=truths[id_])

    learned = gate.learn("fraud", 0.35)

    assert (learned.certified, learned.warnings[0].code) == (False, "labels_picked")
    assert "took no part" in gate.policy("fraud").progress[0].summary
    vouched = gate.learn("fraud", 0.35, random_sample=True)
    assert "labels_picked" not in [each.code for each in vouched.warnings]
    assert vouched.provenance.testing_cases > learned.provenance.testing_cases


@on_sqlite
def test_the_six_checks_count_labels_that_are_like_the_calls_that_wait(gate, propose):
    for n in range(54):
        ruling = propose(agreement=0.6 + n * 7 % 11 / 40)
        if n % 3 == 1:
            gate.review(ruling.id, later_outcome="block")
        else:
            gate.decide("fraud", f"unlabelled-{n}", "clean", evidence(agreement=0.1))

    learned = gate.learn("fraud", 0.3)

    assert (learned.certified, learned.provenance.testing_cases, learned.certificate.actions) == (
        True,
        9,
        ("block",),
    )
