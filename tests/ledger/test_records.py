from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from threading import Barrier

import pytest

from advice_ledger import ConflictError, InvalidValueError, JudgmentPair, NotFoundError
from tests.support.builders import a_decision, a_holding_log, a_recommendation, an_observation, counts_of


def at_once(*calls):
    """Run the calls on threads that start together, and return their results."""
    barrier = Barrier(len(calls))

    def run(call):
        barrier.wait()
        return call()

    with ThreadPoolExecutor(len(calls)) as pool:
        return list(pool.map(run, calls))


def stored(ledger, kind, id):
    return ledger.revisions(kind, id)[-1].record


def test_a_batch_can_come_in_any_order_and_twice(ledger):
    log = a_holding_log()[::-1]

    first, second = ledger.add(*log), ledger.add(*log)

    assert (first.added, first.duplicates, second.added, second.duplicates) == (8, 0, 0, 8)
    assert first.ids == second.ids == [record.id for record in log]


def test_a_retry_from_two_connections_at_once_is_stored_once(ledger):
    *log, last = a_holding_log()
    ledger.add(*log)

    results = at_once(lambda: ledger.add(last), lambda: ledger.add(last))

    assert sorted(result.added for result in results) == [0, 1]
    assert counts_of(ledger.grade("d1")) == ("holding", 3, 3, 1, 3)
    with pytest.raises(ConflictError, match=r"observation 'o6'.*state is 'bad', not 'good'"):
        ledger.add(replace(last, state="good"))


def test_a_duplicate_makes_no_grade_stale(ledger):
    ledger.add(*a_holding_log())
    ledger.regrade()

    ledger.add(*a_holding_log())
    ledger.add(a_holding_log()[-1])

    assert ledger.regrade().graded == 0


def test_a_conflict_rolls_back_the_whole_batch(ledger):
    ledger.add(*a_holding_log())

    with pytest.raises(ConflictError):
        ledger.add(a_recommendation(id="r2"), an_observation(id="new"), an_observation(id="o1", state="good"))

    assert ledger.add(a_recommendation(id="r2"), an_observation(id="new")).added == 2


def test_one_id_twice_in_a_batch_is_a_duplicate_or_a_conflict(ledger):
    assert ledger.add(an_observation(id="a"), an_observation(id="a")).duplicates == 1
    with pytest.raises(ConflictError):
        ledger.add(an_observation(id="b"), an_observation(id="b", state="good"))


def test_an_observation_id_is_unique_only_within_its_series(ledger):
    assert (
        ledger.add(an_observation(id="a"), an_observation(id="a", check_key="other", state="good")).added == 2
    )
    with pytest.raises(InvalidValueError, match="name the subject and check"):
        ledger.retract("observation", "a", reason="which?")


def test_records_without_ids_count_each_time(ledger):
    result = ledger.add(an_observation(), an_observation())

    assert (result.added, len(set(result.ids))) == (2, 2)


def test_zero_false_and_empty_come_back_as_they_were(ledger):
    advice = [a_recommendation(id=f"r{n}", confidence=value) for n, value in enumerate([0, 1, None])]
    readings = [an_observation(id=f"o{n}", exposed=value, value=0) for n, value in enumerate([False, None])]
    pair = JudgmentPair(id="p", engine_judgment="", group="", confidence=0.1 + 0.2)
    ledger.add(*advice, *readings, pair)

    assert [stored(ledger, "recommendation", each.id) for each in advice] == advice
    assert [stored(ledger, "observation", each.id) for each in readings] == readings
    assert stored(ledger, "pair", "p") == pair


@pytest.mark.parametrize(
    "instant", ["0001-01-01", "1900-01-01T00:00:00.000001Z", "9999-12-31T23:59:59.999999Z"]
)
def test_any_instant_survives_whatever_the_servers_zone(ledger, instant):
    ledger.add(
        a_recommendation(), a_decision(decided_at=instant), an_observation(id="o", observed_at=instant)
    )
    ledger.regrade({"baseline_days": 1, "result_days": 1})

    assert stored(ledger, "observation", "o") == an_observation(id="o", observed_at=instant)
    assert ledger.grades()[0].grade.at_boundary_observations == 1


def test_metadata_is_compared_by_content_not_by_spelling(ledger):
    ledger.add(an_observation(id="o", metadata={"a": 1.0, "b": [1e300, 2**70, "é"]}))

    assert ledger.add(an_observation(id="o", metadata={"b": (1e300, 2**70, "é"), "a": 1})).duplicates == 1


def test_a_decision_for_an_unknown_recommendation_suggests_a_near_one(ledger):
    ledger.add(a_recommendation(id="rec-17"))

    with pytest.raises(
        NotFoundError, match=r"'d1' is about an unknown recommendation.*did you mean 'rec-17'"
    ):
        ledger.add(a_decision(recommendation_id="rec-71"))


def test_only_records_can_be_added(ledger):
    with pytest.raises(InvalidValueError, match="expected a Recommendation"):
        ledger.add({"id": "r1"})


def test_batches_that_overlap_in_any_order_never_deadlock(ledger):
    def write(writer):
        subjects = [f"s{n}" for n in range(20)][:: 1 if writer % 2 else -1]
        batches = ([an_observation(id=f"o{n}", subject_id=each) for each in subjects] for n in range(10))
        return sum(ledger.add(*batch).added for batch in batches)

    assert sum(at_once(*(lambda writer=writer: write(writer) for writer in range(6)))) == 200


def test_regrades_at_once_save_each_snapshot_once(ledger):
    for n in range(60):
        ledger.add(a_recommendation(id=f"r{n}"), a_decision(id=f"d{n}", recommendation_id=f"r{n}"))

    results = at_once(ledger.regrade, ledger.regrade, ledger.regrade, lambda: ledger.grade("d7"))

    assert sum(result.changed for result in results[:3]) in (59, 60)
    assert ledger.verify().checked == 60


def test_grades_made_while_readings_arrive_can_all_be_recomputed(ledger):
    ledger.add(*a_holding_log())

    def repeatedly(call):
        return lambda: [call() for _ in range(25)]

    calls = [lambda: ledger.add(an_observation()), lambda: ledger.grade("d1"), ledger.regrade]
    at_once(*map(repeatedly, calls))

    assert counts_of(ledger.grade("d1")) == ("holding", 28, 28, 1, 3)
    assert ledger.verify().ok


def test_two_fill_ins_at_once_both_land(ledger):
    ledger.add(JudgmentPair(id="p", engine_judgment="keep"))

    at_once(
        lambda: ledger.fill_in("p", human_judgment="drop"), lambda: ledger.fill_in("p", later_outcome="keep")
    )

    assert stored(ledger, "pair", "p") == JudgmentPair(
        id="p", engine_judgment="keep", human_judgment="drop", later_outcome="keep"
    )
