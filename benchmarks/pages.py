"""The console's pages on a large ledger against the demo's: python -m benchmarks.pages [DECISIONS]"""

import random
import sys
import tempfile
from contextlib import ExitStack
from datetime import date, timedelta
from functools import partial
from pathlib import Path

import psycopg
from sqlalchemy import create_engine, text

from advice_ledger import Decision, Ledger, Recommendation
from advice_ledger.ledger.demo import fill_demo
from benchmarks.timing import median_seconds
from tests.support import postgres
from tests.support.serving import client_for

TARGET = 2
CHECKS = ("vibration", "temperature", "leak-test")
SOURCES = ("vibration-model", "thermal-rules", "service-agent")

# Each page's address in the demo's ledger, and in the large one if it differs. Both show as many rows.
PAGES = {
    "Decisions": ["/decisions"],
    "A late page": ["/decisions?after=dec-motor-01", "/decisions?after=dec-machine-090000"],
    "By verdict and status": ["/decisions?verdict=not-holding&status=dismissed"],
    "By finding": ["/decisions?finding=inconclusive"],
    "By source": ["/decisions?source=thermal-rules"],
    "By a source that began half-way": ["/decisions?source=thermal-rules", "/decisions?source=new-model"],
    "By a verdict of late decisions": ["/decisions?verdict=not-holding&after=dec-m"],
    "By a rare verdict": ["/decisions?verdict=refused"],
    "By a finding that is common": ["/decisions?finding=inconclusive", "/decisions?finding=improved"],
    "By a rare verdict and a finding": ["/decisions?verdict=refused&finding=improved"],
    "By a verdict that belies a finding": ["/decisions?verdict=not-holding&finding=improved"],
    "By finding and status": [
        "/decisions?finding=inconclusive&status=dismissed",
        "/decisions?finding=improved&status=dismissed",
    ],
    "By a rare source": ["/decisions?source=pilot-model"],
    "By a rare check and a verdict": ["/decisions?check_key=noise&verdict=holding"],
    "Of one subject": ["/decisions?subject_id=pump-7"],
    "Of one subject, by verdict": ["/decisions?subject_id=pump-7&verdict=not-holding"],
    "One decision": ["/decision?id=dec-pump-7"],
    "Review queue": ["/review"],
    "Review queue, advice": ["/review?only=recommendation"],
    "Gate rulings": ["/gate"],
}
SEARCHES = (
    "vibration",
    "42",
    "machine-09",
    "machine-090000",
    "turbine",
    "ki",
    "ölpumpe",
    "090000 seal",
    "seal turbine",
)
_FIELDS = ("h.decision_id", "r.id", "r.subject_id", "r.check_key", "r.source", "r.text")
BARE_LIKE = text(
    "SELECT count(*) FROM ledger_heads h JOIN ledger_recommendations r ON r.id = h.recommendation_id WHERE "
    + " OR ".join(f"lower({field}) LIKE '%turbine%'" for field in _FIELDS)
)
# In a large ledger these show the last count, and the browser then asks for a recount. Both are timed.
WHOLE_LEDGER_PAGES = {"Track records": "/track-records", "Effects": "/effects"}


def write_log(folder, decisions):
    """Write two deliveries, with ten readings to a decision in all. A twentieth more advice stays open."""
    draw, start = random.Random(0), date(2026, 1, 1)
    first, second = folder / "first", folder / "second"
    first.mkdir()
    second.mkdir()
    with (first / "recommendations.csv").open("w") as stream:
        stream.write("id,subject_id,check_key,source,text\n")
        for number in range(decisions + decisions // 20):
            source = draw.choice(SOURCES if number < decisions // 2 else (*SOURCES, "new-model"))
            stream.write(
                f"rec-{number:06},machine-{number:06},{CHECKS[number % 3]},{source},Replace the seal of unit {number}\n"
            )
    with (first / "decisions.csv").open("w") as stream:
        stream.write("id,recommendation_id,status,decided_at\n")
        for number in range(decisions):
            status = draw.choice(("adopted", "dismissed"))
            stream.write(f"dec-machine-{number:06},rec-{number:06},{status},2026-01-04T12:00:00Z\n")
    for delivery, days in ((first, range(8)), (second, range(8, 10))):
        with (delivery / "observations.csv").open("w") as stream:
            stream.write("id,subject_id,check_key,observed_at,state,exposed\n")
            for day in days:
                when, bad_rate = start + timedelta(days=day), 1 if day == 0 else 0.5 if day < 4 else 0.2
                for number in range(decisions):
                    mended = day > 3 and number < decisions * 0.7  # so only late decisions fail to hold
                    state = "bad" if draw.random() < bad_rate and not mended else "good"
                    stream.write(
                        f"o{day},machine-{number:06},{CHECKS[number % 3]},{when},{state},{day > 3}\n"
                    )
    return first, second


def fill(url, decisions):
    with Ledger.open(url) as ledger, tempfile.TemporaryDirectory() as folder:
        fill_demo(ledger)
        ledger.add(
            Recommendation(id="rec-pilot", subject_id="mill-1", check_key="noise", source="pilot-model"),
            Decision(
                id="dec-pilot", recommendation_id="rec-pilot", status="adopted", decided_at="2026-01-04"
            ),
        )
        ledger.regrade()
        for delivery in write_log(Path(folder), decisions) if decisions else ():
            ledger.import_files(delivery)
            ledger.regrade()
    if not url.startswith("sqlite"):
        with psycopg.connect(url, autocommit=True) as connection:
            connection.execute("VACUUM ANALYZE")  # as autovacuum soon would


def fetch(client, address):
    return client.get(address).raise_for_status().text


def compare(name, clients, addresses, *, rounds, before_each=None, target=TARGET):
    sides = {
        side: partial(fetch, clients[side], addresses[index]) for side, index in (("demo", 0), ("large", -1))
    }
    rows = {side: page().count("/decision?id=") for side, page in sides.items()}
    if name in PAGES and rows["demo"] != rows["large"]:
        sys.exit(f"{name}: the pages link to different numbers of decisions, {rows}")
    print_row(name, *median_seconds(sides, rounds=rounds, before_each=before_each).values(), target)


def print_row(name, theirs, ours, target=TARGET):
    verdict = "  over the target" if target and ours > target * theirs else ""
    print(f"{name:<34}{1000 * theirs:>9.1f}{1000 * ours:>10.1f}{ours / theirs:>8.2f}{verdict}", flush=True)


def measure(demo_url, large_url):
    with ExitStack() as stack:
        urls = {"demo": demo_url, "large": large_url}
        ledgers = {side: stack.enter_context(Ledger.open(url)) for side, url in urls.items()}
        clients = {side: stack.enter_context(client_for(ledger)) for side, ledger in ledgers.items()}

        def change(side):
            ledgers[side].add(Recommendation(id=f"rec-new-{random.getrandbits(64)}", subject_id="new"))

        print(f"{'Page':<34}{'Demo ms':>9}{'Large ms':>10}{'Ratio':>8}")
        for name, addresses in PAGES.items():
            compare(name, clients, addresses, rounds=21)
        for name, address in WHOLE_LEDGER_PAGES.items():
            compare(name, clients, [address], rounds=21, before_each=change)
            recount = [f"{address}?recount=yes"]
            compare(f"{name}, the recount", clients, recount, rounds=3, before_each=change, target=None)


def measure_search(url):
    engine = create_engine(url.replace("postgresql:", "postgresql+psycopg:"))
    print(f"{'Search':<34}{'LIKE ms':>9}{'Ours ms':>10}{'Ratio':>8}")
    with Ledger.open(url) as ledger, engine.connect() as bare:
        for words in SEARCHES:
            sides = {
                "bare": partial(bare.scalar, BARE_LIKE),
                "ours": partial(ledger.grades, search=words, limit=26),
            }
            print_row(words, *median_seconds(sides, rounds=7).values())
    engine.dispose()


def run(database, demo_url, large_url, decisions):
    print(f"{database}: the demo, and the same plus {decisions:,} decisions and {10 * decisions:,} readings")
    fill(demo_url, 0)
    fill(large_url, decisions)
    measure(demo_url, large_url)
    measure_search(large_url)


def main(decisions=100_000):
    with postgres.find_server() as server:
        if server is None:
            sys.exit("This needs PostgreSQL: set ADVICE_LEDGER_TEST_URL, start Docker or install it.")
        with postgres.scratch_database(server) as demo_url, postgres.scratch_database(server) as large_url:
            run("PostgreSQL", demo_url, large_url, decisions)
    with tempfile.TemporaryDirectory() as folder:
        run("SQLite", f"sqlite:///{folder}/demo.db", f"sqlite:///{folder}/large.db", decisions)


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
