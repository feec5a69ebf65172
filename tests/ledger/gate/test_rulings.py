import threading
from concurrent.futures import ThreadPoolExecutor

import pytest
from sqlalchemy import func, select

from advice_ledger import ConflictError, InvalidValueError, NotFoundError
from advice_ledger.gate import Chart
from advice_ledger.store.tables.gate import entities
from tests.gate.support import FRAUD, evidence, rule


def at_once(work, callers=8):
    barrier = threading.Barrier(callers)

    def call(number):
        barrier.wait()
        return work(number)

    with ThreadPoolExecutor(callers) as pool:
        return list(pool.map(call, range(callers)))


def test_a_ruling_is_stored_with_its_evidence_settings_and_words(ledger, gate):
    given = evidence(support=0.2, score=0.1, calibration_scores=[0.1, 0.3])

    ruling = ledger.acting_as("api").gate.decide("fraud", "a", "suspicious", given)

    assert gate.ruling(ruling.id) == ruling
    assert rule(**given).to_dict().items() <= ruling.to_dict().items()
    assert (ruling.evidence.support, ruling.settings["min_support"], ruling.recorded_by) == (0.2, 0.5, "api")


def test_an_entity_keeps_its_state_until_it_is_reset(gate):
    causes = [gate.decide("fraud", "a", "suspicious", evidence()).cause for _ in range(2)]

    assert causes == ["checks_passed", "not_handled"]
    assert (gate.reset("fraud", "a"), gate.reset("fraud", "a"), gate.reset("fraud", "b")) == (
        True,
        False,
        False,
    )
    again = gate.decide("fraud", "a", "clean", evidence())
    assert (again.step, again.state_before, again.proposed_action) == (3, "s0", "approve")


def test_eight_callers_on_one_entity_lose_no_step(gate):
    gate.save_policy("count", ";".join(["test(tick)"] * 40))

    made = at_once(lambda _: [gate.decide("count", "a", "tick", evidence()) for _ in range(5)])

    steps = sorted((each.step, each.state_after) for rulings in made for each in rulings)
    assert steps == [(number, f"s{number}") for number in range(1, 41)]


def test_a_request_that_eight_callers_repeat_acts_once(gate):
    made = at_once(lambda _: gate.decide("fraud", "a", "suspicious", evidence(), idempotency_key="k"))

    assert made == gate.rulings() * 8
    assert made[0].outcome == "act"


def test_one_key_sent_for_eight_entities_moves_only_one(gate, engine):
    def attempt(number):
        try:
            return gate.decide("fraud", f"a{number}", "clean", evidence(), idempotency_key="k").outcome
        except ConflictError:
            return "conflict"

    assert sorted(at_once(attempt)) == ["act"] + ["conflict"] * 7
    with engine.connect() as connection:
        assert connection.scalar(select(func.count()).select_from(entities)) == 1


def test_a_key_with_another_body_is_a_conflict_but_another_spelling_is_not(gate):
    first = gate.decide("fraud", "a", "clean", evidence(n=40), idempotency_key="k")

    assert gate.decide("fraud", "a", "clean", evidence(n=40.0, score=None), idempotency_key="k") == first
    for event, given in [("suspicious", evidence()), ("clean", evidence(n=41))]:
        with pytest.raises(ConflictError, match="idempotency key 'k'"):
            gate.decide("fraud", "a", event, given, idempotency_key="k")


def test_an_edited_policy_refuses_saved_states_until_they_are_reset(gate):
    first = gate.decide("fraud", "a", "clean", evidence(), idempotency_key="k")
    gate.save_policy("fraud", f"test(vip) ; act(approve) | {FRAUD}")
    gate.decide("fraud", "newcomer", "vip", evidence())

    with pytest.raises(ConflictError, match="entity 'a'") as refused:
        gate.decide("fraud", "a", "vip", evidence())

    assert refused.value.code == "policy_version_mismatch"
    assert gate.decide("fraud", "a", "clean", evidence(), idempotency_key="k") == first
    assert gate.reset_outdated("fraud") == 1
    assert gate.decide("fraud", "a", "vip", evidence()).policy_version == 2


def test_respacing_a_policy_needs_no_reset_and_saving_it_again_is_no_new_version(gate):
    gate.decide("fraud", "a", "clean", evidence())

    assert gate.save_policy("fraud", FRAUD).policy_version == 1
    assert gate.save_policy("fraud", FRAUD.replace(" ", "")).policy_version == 2
    assert gate.decide("fraud", "a", "clean", evidence()).state_before == "s2"


def test_a_hand_built_chart_can_be_stored(gate):
    chart = Chart(
        states=[{"name": "new"}, {"name": "paid", "action": "ship"}], arrows=[("new", "pay", "paid")]
    )

    gate.save_policy("orders", chart)

    assert gate.save_policy("orders", chart.to_dict()).policy_version == 1
    assert gate.decide("orders", "o1", "pay", evidence()).state_after == "paid"
    assert [(each.name, each.text) for each in gate.policies()] == [("fraud", FRAUD), ("orders", None)]


def test_a_refused_request_leaves_nothing_behind(gate, engine):
    with pytest.raises(NotFoundError, match="did you mean 'fraud'"):
        gate.decide("frawd", "a", "clean", evidence())
    with pytest.raises(InvalidValueError, match="density"):
        gate.decide("fraud", "a", "clean", evidence(density=float("nan")))

    with engine.connect() as connection:
        assert connection.scalar(select(func.count()).select_from(entities)) == 0


def test_a_ruling_rolls_back_with_the_callers_transaction(ledger, gate, engine):
    with engine.connect() as connection:
        ledger.within(connection).gate.decide("fraud", "a", "clean", evidence())
        connection.rollback()

    assert gate.decide("fraud", "a", "clean", evidence()).step == 1


def test_rulings_are_paged_newest_first_and_filtered(gate, propose):
    made = [propose(support=support) for support in (0.9, 0.1, 0.9, 0.1, 0.1)][::-1]

    first = gate.rulings(policy="fraud", limit=2)

    assert first + gate.rulings(after=first[-1].id) == made
    assert gate.rulings(outcome="act", audited=True) == [made[2], made[4]]
    assert gate.rulings(entity_id="account-1") == [made[3]]
    assert gate.rulings(audited=False) == []


def test_erasing_a_subject_takes_its_rulings_pairs_and_state(ledger, gate, propose):
    gone, kept = propose(), propose()
    gate.review(gone.id, human_judgment="approve")

    counts = ledger.erase("account-0", reason="asked to").counts

    assert (counts["rulings"], counts["pairs"], gate.rulings()) == (1, 2, [kept])
    assert gate.decide("fraud", "account-0", "clean", evidence()).step == 1


def test_the_case_reaches_the_reviewer_in_the_order_written(ledger, gate):
    case = {"question": "Is this fraud?", "answer": "yes", "event": "a refund"}

    ruling = gate.decide("fraud", "a", "suspicious", evidence(support=0), metadata=case)

    item = ledger.reviews.item("pair", ruling.id)
    assert list(item.ruling.metadata.items()) == list(case.items())
    assert list(item.pair.metadata.items()) == [*case.items(), ("entity_id", "a"), ("gate", "hold")]
