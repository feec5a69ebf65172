"""Writers in processes of their own, and the promises that are checked after every fault.

Quick by default. With ADVICE_LEDGER_TEST_LONG set (`make faults`), it runs at full size.
"""

import json
import math
import os
import random
import sys
import time
from collections import Counter
from contextlib import contextmanager

from sqlalchemy import text

from advice_ledger import Ledger
from advice_ledger.gate import watch_certificate
from advice_ledger.store.db.engines import make_engine
from tests.support import warm

LONG = bool(os.environ.get("ADVICE_LEDGER_TEST_LONG"))
FICKLE = "fickle"  # a check whose answer the writers keep changing


def sized(*, quick, long):
    return long if LONG else quick


@contextmanager
def processes(module, arguments_of_each):
    """Start `python -m module` for each list of arguments, and release them together once all are loaded."""
    started = [warm.Process("-m", module, *arguments) for arguments in arguments_of_each]
    try:
        for process in started:
            assert process.stdout.readline() == "ready\n"
        for process in started:
            process.stdin.write("go\n")
            process.stdin.flush()
        yield started
    finally:
        for process in started:
            process.kill()
            process.wait()
            process.stdin.close()
            process.stdout.close()


def wait_for_go():
    print("ready", flush=True)
    sys.stdin.readline()


def events_of(writers):
    """Wait for `writer` processes to end, and return what they were told."""
    events = [json.loads(line) for writer in writers for line in writer.stdout]
    assert [writer.wait() for writer in writers] == [0] * len(writers)
    return events


def query(url, statement):
    engine = make_engine(url)
    try:
        with engine.connect() as connection:
            return connection.execute(text(statement)).all()
    finally:
        engine.dispose()


def wait_until(condition, *, seconds=60):
    deadline = time.monotonic() + seconds
    while not condition():
        assert time.monotonic() < deadline, "gave up waiting"
        time.sleep(random.uniform(0.01, 0.03))


def check_promises(url, events):
    """Every acknowledged write is there once, no batch is half there, and every grade can be recomputed."""
    from tests.faults.writer import batch_readings

    stored = Counter(query(url, "SELECT subject_id, id FROM ledger_observations WHERE check_key = 'c'"))
    standing = set(query(url, "SELECT subject_id, id FROM ledger_current_observations"))
    decided = {id for (id,) in query(url, "SELECT id FROM ledger_current_decisions") if FICKLE not in id}
    acknowledged = {event["batch"] for event in events if "batch" in event}
    assert acknowledged, "nothing was written, so nothing was tested"

    present = acknowledged | {int(id.partition("/")[0]) for _, id in stored} | {int(id) for id in decided}
    whole = Counter((each.subject_id, each.id) for batch in present for each in batch_readings(batch))
    assert stored == whole
    assert decided == set(map(str, present))
    assert standing.isdisjoint(tuple(event["retracted"]) for event in events if "retracted" in event)
    times_added = Counter(event["batch"] for event in events if event.get("added"))
    assert max(times_added.values(), default=1) == 1
    for key, statement in (
        ("assigned", "SELECT subject_id, withheld FROM ledger_trial_assignments"),
        ("ruled", "SELECT entity_id, id FROM ledger_gate_rulings"),
    ):
        rows = query(url, statement)
        assert len(dict(rows)) == len(rows), "a question that was asked again got a second answer"
        assert {tuple(event[key]) for event in events if key in event} <= set(rows)
    check_grades(url)


@contextmanager
def hearing_events(url):
    """Afterwards, each break and each change of an answer must have come under one id, and the watch must add up."""
    from tests.support.serving import receiving
    from tests.support.troubles import advice_that, later, told

    with receiving() as receiver:
        with Ledger.open(url) as ledger:
            ledger.add(*advice_that("helps", check_key=FICKLE))
            ledger.add_webhook("all", receiver.url, events=["answer.changed", "certificate.broken"])
            ledger.refresh()
        yield
        with Ledger.open(url) as ledger:
            assert (
                later(ledger, minutes=2).refresh().errors == {}
            )  # by when a dead sender's claims have run out
            assert [each.pending for each in ledger.webhooks()] == [0]
            history, answers, policies = ledger.answer_history(), ledger.answers(), ledger.gate.policies()

    ids = (headers["webhook-id"] for _, headers, _ in receiver.received)
    messages = [each["data"] for each in dict(zip(ids, told(receiver), strict=True)).values()]
    changes = [each for each in history if each.previous_finding not in (None, each.finding)]
    assert sorted(
        (each["check_key"], each["snapshot"]["number"]) for each in messages if "snapshot" in each
    ) == [(each.check_key, each.number) for each in changes]
    assert {each.check_key: each.finding for each in history} == {
        each.check_key: each.finding for each in answers
    }
    breaks = sorted(query(url, "SELECT policy, certificate FROM ledger_gate_alarms"))
    assert sorted((each["policy"], each["certificate"]) for each in messages if "policy" in each) == breaks
    assert (changes and breaks) or not LONG, "nothing happened, so nothing was tested"
    for watched in (each for policy in policies if policy.name == "drifting" for each in policy.certificates):
        [(wrong,)] = query(
            url,
            "SELECT count(*) FROM ledger_ruling_history WHERE policy = 'drifting' AND outcome = 'act' "
            f"AND certificate = {watched.certificate.version} AND human_judgment = 'reject'",
        )
        pure = watch_certificate([False] * wrong, 0.3)
        assert (watched.watch.wrong, watched.watch.broken) == (wrong, pure.broken)
        assert math.isclose(watched.watch.level, pure.level)


def check_grades(url):
    with Ledger.open(url) as ledger:
        ledger.regrade()
        assert ledger.verify().mismatches == ()
        assert ledger.regrade(all=True).changed == 0, "a head was left looking fresh"
