import random
import sqlite3
import time
from contextlib import closing

import psycopg

from advice_ledger import Ledger
from tests.faults.harness import FICKLE, check_grades, hearing_events, processes, query, sized, wait_until
from tests.support.builders import a_decision, a_recommendation, an_observation
from tests.support.troubles import certify, disprove

SERIES, READINGS = 100, 2000
STORED = "SELECT (SELECT count(*) FROM ledger_observations), (SELECT count(*) FROM ledger_pairs)"


def write_import(folder):
    """An import of two kinds, so that half of one could be seen."""
    folder.mkdir()
    rows = (
        f"{folder.name}-{n},s{n % SERIES},c,2026-0{n % 3 + 1}-15,{'bad' if n % 7 else 'good'},true\n"
        for n in range(READINGS)
    )
    (folder / "observations.csv").write_text(
        "id,subject_id,check_key,observed_at,state,exposed\n" + "".join(rows)
    )
    (folder / "pairs.csv").write_text(f"id,engine_judgment\n{folder.name},keep\n")
    return folder


def run(url, *job, kill_after=None):
    """Return how many seconds the job took, or `None` if it was killed first."""
    with processes("tests.faults.job", [(url, *job)]) as (process,):
        started = time.monotonic()
        if kill_after is not None:
            time.sleep(kill_after)
            process.kill()
        return time.monotonic() - started if process.stdout.readline() == "done\n" else None


def test_a_killed_import_or_regrade_leaves_nothing_half_done(url, ledger, tmp_path):
    advice = [a_recommendation(id=f"r{n}", subject_id=f"s{n}") for n in range(SERIES)]
    ledger.add(*advice, *(a_decision(id=each.id, recommendation_id=each.id) for each in advice))
    takes = {
        "import": run(url, "import", write_import(tmp_path / "first")),
        "regrade": run(url, "regrade", 1),
    }
    draw, kills, imports, attempt = random.Random(0), 0, 1, 1

    while kills < sized(quick=4, long=100):
        job = ("import", "regrade")[(attempt := attempt + 1) % 2]
        argument = write_import(tmp_path / str(attempt)) if job == "import" else attempt
        finished = run(url, job, argument, kill_after=draw.uniform(0, takes[job]))
        kills += finished is None
        takes[job] = finished or takes[job]
        if job == "import":
            imports += 1
            again = ledger.import_files(argument)
            assert again.added in ((0,) if finished else (0, READINGS + 1))
            assert query(url, STORED) == [(imports * READINGS, imports)]
        else:
            ledger.regrade({"baseline_days": attempt})
            assert {each.grade.thresholds.baseline_days for each in ledger.grades()} == {attempt}

    check_grades(url)


def test_a_sync_killed_at_any_moment_mirrors_one_state_of_its_source(url, ledger, tmp_path):
    query_text = (
        "SELECT id, 's' || (id % 9) AS subject_id, 'c' AS check_key, '2026-01-01' AS observed_at, "
        "'bad' AS state, value FROM readings"
    )
    sync = tmp_path / "plant.toml"
    sync.write_text(
        f'source = "sqlite:///{tmp_path}/plant.db"\n[observations]\nquery = "{query_text}"\nmissing = "retract"\n'
    )
    mirrored = "SELECT count(*), min(value), max(value) FROM ledger_current_observations"
    draw = random.Random(0)
    with closing(sqlite3.connect(tmp_path / "plant.db", isolation_level=None)) as source:
        source.execute(
            "CREATE TABLE readings AS SELECT value AS id, 0 AS value FROM json_each(?)",
            [str(list(range(READINGS)))],
        )
        takes = run(url, "sync", sync)
        for edit in range(1, sized(quick=2, long=30)):
            source.executescript(
                f"UPDATE readings SET value = {edit}; DELETE FROM readings WHERE id = {edit}"
            )
            before, after = ([(READINGS - each, each, each)] for each in (edit - 1, edit))

            finished = run(url, "sync", sync, kill_after=draw.uniform(0, takes))

            assert query(url, mirrored) in ([after] if finished else [before, after])
            takes = finished or takes
            ledger.sync(sync)
            assert query(url, mirrored) == after


def test_a_refresh_killed_at_any_moment_tells_of_each_change_under_one_id(url, ledger):
    draw, takes = random.Random(0), None
    with hearing_events(url):
        certify(ledger)
        disprove(ledger)
        for attempt in range(sized(quick=2, long=30)):
            ledger.settings.set({"follow_up_days": None if attempt % 2 else 3650}, check_key=FICKLE)
            takes = run(url, "refresh", "", kill_after=takes and draw.uniform(0, takes)) or takes

    assert len(ledger.answer_history()) > 1


def test_a_killed_importer_gives_up_its_locks_in_the_middle_of_a_statement(postgres_url, tmp_path):
    waiting = "SELECT 1 FROM pg_stat_activity WHERE datname = current_database() AND wait_event_type = 'Lock'"
    with psycopg.connect(postgres_url) as blocker:
        blocker.execute("LOCK TABLE ledger_pairs IN SHARE MODE")
        with processes("tests.faults.job", [(postgres_url, "import", write_import(tmp_path / "log"))]):
            wait_until(lambda: query(postgres_url, waiting))

        wait_until(lambda: not query(postgres_url, waiting), seconds=10)


def test_an_import_that_is_still_reading_blocks_no_writer(url, ledger, tmp_path):
    rows = (f"{n},s,c,2026-01-01,bad\n" for n in range(100_000))
    (tmp_path / "observations.csv").write_text("id,subject_id,check_key,observed_at,state\n" + "".join(rows))
    impatient = url + ("?timeout=0.1" if url.startswith("sqlite") else "?options=-c%20lock_timeout%3D100")
    added = []

    with Ledger.open(impatient) as other:
        ledger.import_files(
            tmp_path / "observations.csv",
            progress=lambda read: read == 100_000 and added.append(other.add(an_observation()).added),
        )

    assert added == [1]
