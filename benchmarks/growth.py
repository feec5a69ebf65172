"""Ten times the job may cost at most 12 times as much: python -m benchmarks.growth [SHAPE...]

A shape fills a ledger at a scale of 1 or 10, and returns the work to time on it.
"""

import json
import sys
import tempfile
from contextlib import ExitStack
from dataclasses import replace
from datetime import UTC, datetime, timedelta
from functools import partial
from pathlib import Path
from uuid import uuid4

from advice_ledger import Decision, JudgmentPair, Ledger, Observation, Recommendation
from benchmarks import gate_propose
from benchmarks.timing import median_seconds
from tests.support import postgres
from tests.support.serving import client_for

TARGET = 12
START = datetime(2026, 1, 1, tzinfo=UTC)


def readings(numbers, subject_id="pump"):
    return [
        Observation(
            subject_id=subject_id,
            check_key="vibration",
            observed_at=START + timedelta(minutes=number),
            state="good" if number % 7 else "bad",
            exposed=True,
        )
        for number in numbers
    ]


def decided(number, minutes, subject_id="pump", source=None):
    status = "adopted" if number % 2 else "dismissed"
    return (
        Recommendation(id=f"r{number}", subject_id=subject_id, check_key="vibration", source=source),
        Decision(
            id=f"d{number}",
            recommendation_id=f"r{number}",
            status=status,
            decided_at=START + timedelta(minutes=minutes),
        ),
    )


def snapshots(ledger, scale, get):
    """One decision, regraded after every 10 readings: 200 snapshots, then 2,000."""
    ledger.add(*decided(0, 5))
    for batch in range(200 * scale):
        ledger.add(*readings(range(10 * batch, 10 * batch + 10)))
        ledger.grade("d0")
    return {
        "history": partial(ledger.history, "d0"),
        "verify": ledger.verify,
        "its page": partial(get, "/decision?id=d0"),
        "its route": partial(get, "/api/v1/history/d0"),
    }


def one_series(ledger, scale, get):
    """50 decisions on one series of 20,000 readings, then 500 on 200,000."""
    for batch in range(scale):
        ledger.add(*readings(range(20_000 * batch, 20_000 * batch + 20_000)))
    ledger.add(*(record for number in range(50 * scale) for record in decided(number, 400 * number)))

    def regrade():
        ledger.add(*readings([1]))
        ledger.regrade()

    return {
        "regrade after one reading": regrade,
        "verify": ledger.verify,
        "effect": ledger.effect,
        "track_record": ledger.track_record,
    }


def checks(ledger, scale, get):
    """40 checks and as many sources, with 10 decisions each, then 400."""
    for number in range(400 * scale):
        own = {"subject_id": f"pump-{number}", "check_key": f"check-{number // 10}"}
        advice, decision = decided(number, 10, source=f"source-{number % (40 * scale)}")
        ledger.add(replace(advice, **own), decision, *(replace(each, **own) for each in readings(range(20))))
    ledger.regrade()
    return {
        "answers": ledger.answers,
        "effect": ledger.effect,
        "track_record": ledger.track_record,
        "rank": ledger.rank,
        "report": partial(in_a_folder, lambda folder: ledger.report(folder / "report.html")),
        **recounts(ledger, get, "/", "/effects", "/track-records"),
    }


def trial(ledger, scale, get):
    """A trial of 200 subjects, then 2,000."""
    ledger.trials.start("t", check_key="vibration", withhold=0.5, follow_up_days=1)
    for number in range(200 * scale):
        ledger.trials.assign("t", f"pump-{number}", at=START + timedelta(minutes=10))
        ledger.add(*readings(range(number % 7, 20), f"pump-{number}"))
    return {"its result": partial(ledger.trials.result, "t"), **recounts(ledger, get, "/")}


def groups(ledger, scale, get):
    """50 groups of 40 pairs, each from a source of its own, then 500."""
    ledger.add(*(pair(n, group=f"group-{n // 40}", source=f"model-{n // 40}") for n in range(2000 * scale)))
    return pair_work(ledger, get)


def words(ledger, scale, get):
    """2,000 pairs with 100 different judgments, then 20,000 with 1,000."""
    for batch in range(scale):
        numbers = range(2000 * batch, 2000 * batch + 2000)
        said = ((n, f"word-{n // 20}", f"word-{n // 20 + n % 3}") for n in numbers)
        ledger.add(*(pair(n, engine_judgment=call, human_judgment=label) for n, call, label in said))
    ledger.add(pair(-1, human_judgment=None))
    return pair_work(ledger, get)


def labels(ledger, scale, get):
    """Two sources' labelled calls on 1,000 cases, then on 10,000, and as many calls with no label."""
    numbers = range(2000 * scale)
    ledger.add(*(pair(n, source=f"model-{n % 2}", metadata={"case": n // 2}) for n in numbers))
    ledger.add(*(pair(n, id=f"open-{n}", human_judgment=None, source="model-2") for n in numbers))
    return {
        "certify": partial(ledger.gate.certify, "p", 0.3, source="model-0"),
        "compare": partial(ledger.compare, "model-0", "model-1", on="metadata.case"),
        "sample": partial(ledger.reviews.sample, 10, source="model-2"),
        "agreement": ledger.reviews.agreement,
        **pair_work(ledger, get),
    }


def audits(ledger, scale, get):
    """200 audited acts of one policy, then 2,000."""
    gate_propose.certify(ledger)
    gate_propose.audit(ledger.gate, 200 * scale)
    return {
        "the policy": partial(ledger.gate.policy, "p"),
        "accuracy": ledger.accuracy,
        "verify": ledger.verify,
        **{path: partial(get, path) for path in ("/gate", "/reviews", "/review")},
    }


def width(ledger, scale, get):
    """500 pairs with 5 KB of metadata each, then with 50 KB."""
    notes = {f"note-{number}": "worn seal " * 10 for number in range(42 * scale)}
    pairs = [pair(n, metadata=notes, **({} if n % 2 else {"human_judgment": None})) for n in range(500)]
    ledger.add(*pairs)

    def import_again(folder):
        (folder / "pairs.jsonl").write_text("".join(json.dumps(each.to_dict()) + "\n" for each in pairs))
        ledger.import_files(folder, update=True)

    return {
        "import --update": partial(in_a_folder, import_again),
        "export": partial(in_a_folder, lambda folder: ledger.export(folder / "export")),
        **pair_work(ledger, get),
    }


def pair(number, **changes):
    fields = {
        "id": f"pair-{number}",
        "engine_judgment": "yes",
        "human_judgment": "yes" if number % 7 else "no",
        "confidence": 0.5 + number * 37 % 4999 / 10_000,
        "source": "model",
        "judged_at": START + timedelta(minutes=number),
    }
    return JudgmentPair(**fields | changes)


def pair_work(ledger, get):
    return {
        "divergence": ledger.divergence,
        "calibration": ledger.calibration,
        "accuracy": ledger.accuracy,
        **recounts(ledger, get, "/divergence", "/calibration", "/accuracy"),
        "/review": partial(get, "/review"),
    }


def recounts(ledger, get, *paths):
    def recount(path):
        ledger.add(Recommendation(id=str(uuid4()), subject_id="new"))  # or the last count would do
        get(f"{path}?recount=yes")

    return {path: partial(recount, path) for path in paths}


def in_a_folder(work):
    with tempfile.TemporaryDirectory() as folder:
        work(Path(folder))


SHAPES = {
    shape.__name__: shape
    for shape in (snapshots, one_series, checks, trial, groups, words, labels, audits, width)
}


def measure(database, shape, urls):
    with ExitStack() as stack:
        work = []
        for scale, url in zip((1, 10), urls, strict=True):
            ledger = stack.enter_context(Ledger.open(url))
            ledger.upgrade()
            client = stack.enter_context(client_for(ledger))
            work.append(shape(ledger, scale, lambda path, client=client: client.get(path).raise_for_status()))
        for name in work[0]:
            small, large = median_seconds(dict(enumerate(each[name] for each in work)), rounds=5).values()
            verdict = "  over the target" if large > TARGET * small else ""
            print(
                f"{database:<12}{name:<32}{small:>8.3f} s{large:>8.3f} s{large / small:>7.1f}{verdict}",
                flush=True,
            )


def main(names):
    with postgres.find_server() as server:
        for shape in (SHAPES[name] for name in names or SHAPES):
            print(shape.__doc__)
            with postgres.scratch_database(server) as small, postgres.scratch_database(server) as large:
                measure("PostgreSQL", shape, (small, large))
            with tempfile.TemporaryDirectory() as folder:
                measure("SQLite", shape, [f"sqlite:///{folder}/{name}.db" for name in ("small", "large")])


if __name__ == "__main__":
    main(sys.argv[1:])
