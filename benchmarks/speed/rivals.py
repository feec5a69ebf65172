"""What a script would do instead. None of these validates, deduplicates or saves a grade."""

import csv

AGGREGATE = """
    SELECT d.id,
        count(*) FILTER (WHERE o.observed_at < d.decided_at),
        count(*) FILTER (WHERE o.observed_at < d.decided_at AND o.state = 'bad'),
        count(*) FILTER (WHERE o.observed_at > d.decided_at AND o.exposed),
        count(*) FILTER (WHERE o.observed_at > d.decided_at AND o.exposed AND o.state = 'bad'),
        count(*) FILTER (WHERE o.observed_at > d.decided_at),
        count(*) FILTER (WHERE o.observed_at > d.decided_at AND o.state = 'bad')
    FROM ledger_decisions d
    JOIN ledger_recommendations r ON r.id = d.recommendation_id
    JOIN ledger_observations o ON o.subject_id = r.subject_id AND o.check_key = r.check_key
    GROUP BY d.id
"""
INSERT = """
    INSERT INTO bare (id, subject_id, check_key, observed_at, state, exposed) VALUES (%s, %s, %s, %s, %s, %s)
"""
# Those of ledger_observations.
INDEXES = (
    "CREATE UNIQUE INDEX bare_key ON bare (subject_id, check_key, id, revision)",
    "CREATE INDEX bare_by_instant ON bare (subject_id, check_key, observed_at, version, state, exposed, value)",
)
READINGS = """
    SELECT observed_at, state, exposed FROM ledger_observations
    WHERE subject_id = %s AND check_key = %s ORDER BY observed_at
"""


def make_bare_table(connection, *, indexed):
    connection.execute("DROP TABLE IF EXISTS bare")
    connection.execute(f"CREATE TABLE bare (LIKE ledger_observations {'INCLUDING INDEXES' * indexed})")
    connection.execute(
        "ALTER TABLE bare ALTER revision SET DEFAULT 1, ALTER version SET DEFAULT 1, "
        "ALTER recorded_at SET DEFAULT now()"
    )


def copy_then_index(connection, path):
    statement = (
        "COPY bare (id, subject_id, check_key, observed_at, state, exposed) FROM STDIN (FORMAT csv, HEADER)"
    )
    with path.open("rb") as stream, connection.cursor().copy(statement) as copy:
        while block := stream.read(1 << 20):
            copy.write(block)
    for index in INDEXES:
        connection.execute(index)


def make_bare_sqlite_table(connection):
    connection.execute("PRAGMA journal_mode = WAL")
    connection.execute("""
        CREATE TABLE bare (
            subject_id TEXT, check_key TEXT, id TEXT, revision INTEGER DEFAULT 1, version INTEGER DEFAULT 1,
            observed_at TEXT, state TEXT, exposed BOOLEAN, value REAL, metadata TEXT,
            recorded_at TEXT DEFAULT '2026-06-01T00:00:00.000000Z', recorded_by TEXT
        )
    """)


def executemany_then_index(connection, path):
    connection.execute("BEGIN")
    with path.open(newline="") as stream:
        rows = csv.reader(stream)
        next(rows)
        connection.executemany(INSERT.replace("%s", "?"), rows)
    for index in INDEXES:
        connection.execute(index)
    connection.execute("COMMIT")


def pandas_to_sql(engine, path):
    import pandas

    with engine.begin() as connection:
        for frame in pandas.read_csv(path, parse_dates=["observed_at"], chunksize=200_000):
            frame.to_sql("bare", connection, if_exists="append", index=False)


def pandas_groupby(engine):
    import pandas

    decisions = pandas.read_sql(
        "SELECT d.id, decided_at, subject_id, check_key "
        "FROM ledger_decisions d JOIN ledger_recommendations r ON r.id = d.recommendation_id",
        engine,
    )
    query = "SELECT subject_id, check_key, observed_at, state, exposed FROM ledger_observations"
    rows = pandas.read_sql(query, engine).merge(decisions, on=["subject_id", "check_key"])
    before, after, bad = (
        rows.observed_at < rows.decided_at,
        rows.observed_at > rows.decided_at,
        rows.state == "bad",
    )
    result = after & rows.exposed.astype(bool)
    columns = [before, before & bad, result, result & bad, after, after & bad]
    return pandas.concat(columns, axis=1).groupby(rows.id).sum()


def count_in_a_loop(decision, recommendation, observations):
    baseline = baseline_bad = result = result_bad = 0
    for each in observations:
        if each.subject_id != recommendation.subject_id or each.check_key != recommendation.check_key:
            continue
        if each.observed_at < decision.decided_at:
            baseline += 1
            baseline_bad += each.state == "bad"
        elif each.observed_at > decision.decided_at and each.exposed:
            result += 1
            result_bad += each.state == "bad"
    return baseline, baseline_bad, result, result_bad
