from concurrent.futures import ThreadPoolExecutor

import pytest

from advice_ledger import InvalidValueError, Ledger
from advice_ledger.track_record import make_history_oracle
from tests.support.cases import a_record
from tests.support.runs import NOW, SCORING, a_run, ids


def test_the_first_run_sets_up_a_ledger_and_outlives_the_program(blank_url):
    with Ledger.open(blank_url) as ledger:
        ledger.journal("deploys").append(a_run(timestamp="2026-06-01T02:00:00+02:00", steps=2.5))

    with Ledger.open(blank_url) as ledger:
        assert ledger.journal("deploys").load(limit=10**30) == [
            a_run(timestamp="2026-06-01T00:00:00Z", steps=2.5)
        ]
        assert ledger.journal().load() == []


def test_concurrent_writers_lose_no_run(ledger):
    runs = [a_run(f"run-{index}") for index in range(24)]

    with ThreadPoolExecutor(6) as threads:
        list(threads.map(ledger.journal().append, runs))

    assert sorted(ids(ledger.journal().load())) == sorted(ids(runs))


def test_a_run_goes_with_the_callers_transaction(ledger, engine):
    with engine.connect() as connection:
        ledger.within(connection).journal().append(a_run("undone"))
        assert ids(ledger.within(connection).journal().load()) == ["undone"]
        connection.rollback()

    assert ledger.journal().load() == []


@pytest.mark.parametrize("wrong", [{"colour": "red"}, {"steps": "3"}, {"metadata": [1]}, {"tags": ["a\0"]}])
def test_what_the_ledger_could_not_give_back_is_refused(ledger, wrong):
    with pytest.raises(InvalidValueError, match=next(iter(wrong))):
        ledger.journal().append(a_run(**wrong))


def test_graded_decisions_are_offered_as_runs_beside_the_appended_ones(ledger):
    ledger.add(*a_record("model", "sfrs"), *a_record("rules", "f"))
    journal = ledger.journal(with_grades=True)
    oracle = make_history_oracle(lambda source: journal.load([f"source:{source}"]), SCORING)
    [record] = ledger.track_record({"half_life_days": 30, "saturation_runs": 4}, groups=["model"], now=NOW)

    assert oracle.signal("model").confidence == record.confidence

    journal.append(a_run("appended", days_ago=1, tags=["source:model"]))

    assert ids(journal.load(["source:model"], 3)) == ["model-c-3", "appended", "model-c-1"]
    assert ids(ledger.journal().load()) == ["appended"]
