"""The targets, on PostgreSQL."""

import shutil
from datetime import timedelta

import psycopg

from advice_ledger import Ledger, Observation
from benchmarks.speed import imports, jobs, report, rivals
from benchmarks.speed.data import READINGS_PER_DECISION, START, series_key
from benchmarks.timing import in_a_new_process, median_seconds


def measure(url, folder, decisions, *, with_pandas):
    with Ledger.open(url) as ledger, psycopg.connect(url, autocommit=True) as bare:
        ledger.import_files(folder / "recommendations.csv", folder / "decisions.csv")
        _import(url, bare, folder, with_pandas)
        bare.execute("VACUUM ANALYZE")
        bare.execute("CHECKPOINT")
        _regrade(url, ledger, bare, decisions, with_pandas)
        took, megabytes = in_a_new_process(jobs.export, url, folder / "export")
        report.plain("export", took)
        report.memory("memory of export", megabytes)
        shutil.rmtree(folder / "export")
        _sizes(bare, decisions)


def _import(url, bare, folder, with_pandas):
    path = folder / "observations.csv"
    if with_pandas:
        rivals.make_bare_table(bare, indexed=True)
        by_pandas, _ = in_a_new_process(jobs.pandas_to_sql, url, path)
    ours = imports.on_postgresql(url, folder)
    if with_pandas:
        report.speed_up("import / pandas.to_sql", ours, by_pandas, at_least=2)


def _regrade(url, ledger, bare, decisions, with_pandas):
    report.memory("memory of regrade", in_a_new_process(jobs.regrade, url)[1])
    sides = {"bare": lambda: bare.execute(rivals.AGGREGATE).fetchall(), "ours": ledger.regrade}
    times = median_seconds(sides, rounds=7, before_each=lambda side: side == "ours" and _forget_grades(bare))
    report.ratio("first regrade / bare aggregate", times["ours"], times["bare"], at_most=2)
    if with_pandas:
        by_pandas, _ = in_a_new_process(jobs.pandas_groupby, url)
        report.speed_up("first regrade / pandas read_sql and groupby", times["ours"], by_pandas, at_least=5)
    bare.execute("VACUUM ANALYZE ledger_heads, ledger_snapshots")
    few = median_seconds(
        {"few": ledger.regrade}, rounds=9, before_each=lambda _: touch_a_thousandth(ledger, decisions)
    )
    report.ratio("regrade after 0.1 % of series change / first", few["few"], times["ours"], at_most=0.05)


def touch_a_thousandth(ledger, decisions):
    keys = (series_key(number) for number in range(0, decisions, 1000))
    late = {"observed_at": START + timedelta(days=150), "state": "bad", "exposed": True}
    ledger.add(
        *(Observation(subject_id=subject_id, check_key=check_key, **late) for subject_id, check_key in keys)
    )


def _forget_grades(bare):
    with bare.transaction():
        bare.execute("SET LOCAL session_replication_role = replica")
        bare.execute("TRUNCATE ledger_snapshots CASCADE")
        bare.execute(
            "UPDATE ledger_heads SET number = 0, verdict = NULL, series_version = NULL, settings_id = NULL"
        )
    bare.execute("VACUUM FULL ANALYZE ledger_heads")


def _sizes(bare, decisions):
    for table, rows in (("observations", decisions * READINGS_PER_DECISION), ("snapshots", decisions)):
        (size,) = bare.execute("SELECT pg_total_relation_size(%s)", [f"ledger_{table}"]).fetchone()
        print(f"  bytes for each row of {table}, with indexes: {size / rows:.0f}")
