"""`answers` on a log of events in PostgreSQL, against bare SQL for the same follow-up counts, and its memory.

    python -m benchmarks.answers_speed [--decisions N] [--subjects N] [--rounds N]

There are ten events for each decision, spread evenly over a year. The advice does nothing.
"""

import argparse
import tempfile
from pathlib import Path

import numpy
import psycopg

from advice_ledger import Ledger
from benchmarks.speed import report
from benchmarks.timing import in_a_new_process, median_seconds
from tests.support import postgres

DAYS = 28
START, DAY = numpy.datetime64("2025-01-01T00:00:00"), 86_400
WITHIN = f"""o.subject_id = d.subject_id AND o.check_key = d.check_key
    AND o.observed_at > d.decided_at AND o.observed_at <= d.decided_at + interval '{24 * DAYS} hours'"""
# They return only each arm's mean, so they spend nothing on sending rows. The quicker one is the rival.
BARE = {
    "lookups": f"""SELECT status, avg((SELECT count(*) FROM ledger_observations o WHERE {WITHIN}))::float
        FROM ledger_heads d GROUP BY status""",
    "a join": f"""SELECT status, avg(events)::float FROM (
        SELECT status, count(o.observed_at) AS events
        FROM ledger_heads d LEFT JOIN ledger_observations o ON {WITHIN} GROUP BY decision_id, status
        ) counted GROUP BY status""",
}


def fill(url, decisions, subjects):
    random = numpy.random.default_rng(0)

    def instants(count, days):
        return numpy.datetime_as_string(
            START + random.integers(0, days * DAY, count), timezone="UTC"
        ).tolist()

    with tempfile.TemporaryDirectory() as folder, Ledger.open(url) as ledger:
        with Path(folder, "recommendations.csv").open("w") as file:
            file.write("id,subject_id,check_key\n")
            file.writelines(f"r{each},m{each % subjects},failure\n" for each in range(decisions))
        with Path(folder, "decisions.csv").open("w") as file:
            file.write("id,recommendation_id,status,decided_at\n")
            rows = enumerate(
                zip(random.choice(["adopted", "dismissed"], decisions), instants(decisions, 330), strict=True)
            )
            file.writelines(f"d{each},r{each},{status},{at}\n" for each, (status, at) in rows)
        with Path(folder, "observations.csv").open("w") as file:
            file.write("id,subject_id,check_key,observed_at,state\n")
            for part in range(10):
                rows = enumerate(
                    zip(random.integers(0, subjects, decisions), instants(decisions, 365), strict=True)
                )
                file.writelines(
                    f"e{part}-{each},m{subject},failure,{at},bad\n" for each, (subject, at) in rows
                )
        ledger.import_files(folder)
        meaning = {
            "measure": "events",
            "follow_up_days": DAYS,
            "cost_per_unit": 5000,
            "cost_per_adoption": 400,
        }
        ledger.settings.set(meaning, check_key="failure")


def arm_means(url):
    with Ledger.open(url) as ledger:
        [answer] = ledger.answers()
    return {"adopted": answer.result.adopted.after, "dismissed": answer.result.dismissed.after}


def measure(url, rounds):
    with psycopg.connect(url, autocommit=True) as bare:
        bare.execute("VACUUM ANALYZE")
        ours, megabytes = in_a_new_process(arm_means, url)

        def count(query):
            theirs = dict(bare.execute(query).fetchall())
            assert all(abs(ours[arm] - theirs[arm]) < 1e-9 for arm in ours), (ours, theirs)

        sides = {name: lambda query=query: count(query) for name, query in BARE.items()}
        times = median_seconds({"answers": lambda: arm_means(url), **sides}, rounds=rounds)
    rival = min(BARE, key=times.get)
    report.ratio(f"answers / bare SQL, by {rival}", times["answers"], times[rival], at_most=3)
    print(f"answers took {megabytes:,.0f} MB at its peak (the target is under 500)")


def main():
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("--decisions", type=int, default=1_000_000)
    parser.add_argument("--subjects", type=int, default=100_000)
    parser.add_argument("--rounds", type=int, default=3)
    options = parser.parse_args()
    with postgres.find_server() as server:
        if server is None:
            parser.exit(1, "No PostgreSQL was found: set ADVICE_LEDGER_TEST_URL or install it.\n")
        with postgres.scratch_database(server) as url:
            fill(url, options.decisions, options.subjects)
            measure(url, options.rounds)


if __name__ == "__main__":
    main()
