"""Records, retractions, series, snapshots and heads."""

from typing import Any

import sqlalchemy as sa
from alembic import op

from advice_ledger.store.ddl import (
    INSTANT,
    KEY,
    create_partial_index,
    create_table,
    on_postgresql,
    optional,
    protect_facts,
    required,
    stamp,
)

revision = "0001"
down_revision = None


def upgrade() -> None:
    _create_advice()
    _create_observations()
    _create_pairs()
    _create_logs()
    _create_grades()
    _protect_facts()
    _create_views()


def _create_advice() -> None:
    create_table(
        "ledger_recommendations",
        required("id", KEY),
        required("revision", sa.Integer),
        required("subject_id", KEY),
        optional("check_key", KEY),
        optional("proposed_at", INSTANT),
        optional("source", KEY),
        optional("confidence", sa.Double),
        required("basis", sa.Text),
        optional("text", sa.Text),
        optional("metadata", sa.Text),
        *stamp(),
        key=["id", "revision"],
        checks={
            "basis": "basis IN ('observed', 'model-proposed')",
            "keys": "id <> '' AND subject_id <> '' AND revision >= 1",
            "confidence": "confidence BETWEEN 0 AND 1",
        },
    )
    create_table(
        "ledger_recommendation_heads",
        required("id", KEY),
        required("revision", sa.Integer),
        required("state", sa.Text),
        key=["id"],
        checks={"state": "state IN ('open', 'decided', 'retracted')"},
    )
    create_partial_index(
        "ledger_recommendation_heads_open", "ledger_recommendation_heads", ["id"], where="state = 'open'"
    )
    create_table(
        "ledger_decisions",
        required("id", KEY),
        required("revision", sa.Integer),
        required("recommendation_id", KEY),
        required("recommendation_revision", sa.Integer),
        required("status", sa.Text),
        required("decided_at", INSTANT),
        optional("decided_by", KEY),
        optional("note", sa.Text),
        *stamp(),
        sa.ForeignKeyConstraint(
            ["recommendation_id", "recommendation_revision"],
            ["ledger_recommendations.id", "ledger_recommendations.revision"],
            name="ledger_decisions_recommendation_id_fkey",
        ),
        key=["id", "revision"],
        checks={"status": "status IN ('adopted', 'dismissed')", "keys": "id <> '' AND revision >= 1"},
    )
    op.create_index(
        "ledger_decisions_by_recommendation", "ledger_decisions", ["recommendation_id", "decided_at"]
    )


def _create_observations() -> None:
    key = ["subject_id", "check_key", "id", "revision"]

    def key_and_version() -> list[sa.Column[Any]]:
        names = (required(name, KEY) for name in key[:3])
        return [*names, required("revision", sa.Integer), required("version", sa.BigInteger)]

    create_table(
        "ledger_series",
        required("subject_id", KEY),
        required("check_key", KEY),
        required("version", sa.BigInteger),
        key=key[:2],
        checks={"version": "version >= 0"},
    )
    create_table(
        "ledger_observations",
        *key_and_version(),
        required("observed_at", INSTANT),
        required("state", sa.Text),
        optional("exposed", sa.Boolean),
        optional("value", sa.Double),
        optional("metadata", sa.Text),
        *stamp(),
        key=key,
        checks={
            "state": "state IN ('good', 'bad')",
            "keys": "id <> '' AND subject_id <> '' AND revision >= 1 AND version >= 1",
        },
    )
    op.create_index(
        "ledger_observations_by_instant",
        "ledger_observations",
        ["subject_id", "check_key", "observed_at", "version", "state", "exposed", "value"],
    )
    create_table(
        "ledger_observation_retractions",
        *key_and_version(),
        required("reason", sa.Text),
        *stamp(),
        sa.ForeignKeyConstraint(
            key,
            [f"ledger_observations.{name}" for name in key],
            name="ledger_observation_retractions_subject_id_fkey",
        ),
        key=key,
    )


def _create_pairs() -> None:
    create_table(
        "ledger_pairs",
        required("id", KEY),
        required("revision", sa.Integer),
        optional("engine_judgment", KEY),
        optional("human_judgment", KEY),
        optional("later_outcome", KEY),
        optional("group", KEY),
        optional("confidence", sa.Double),
        optional("source", KEY),
        optional("judged_at", INSTANT),
        required("auto_accepted", sa.Boolean),
        optional("resolution", sa.Text),
        optional("metadata", sa.Text),
        *stamp(),
        key=["id", "revision"],
        checks={
            "resolution": "resolution IN ('could_not_confirm')",
            "keys": "id <> '' AND revision >= 1",
            "confidence": "confidence BETWEEN 0 AND 1",
        },
    )
    create_partial_index(
        "ledger_pairs_divergent", "ledger_pairs", ["group", "id"], where="engine_judgment <> human_judgment"
    )


def _create_logs() -> None:
    create_table(
        "ledger_retractions",
        required("kind", KEY),
        required("id", KEY),
        required("revision", sa.Integer),
        required("reason", sa.Text),
        *stamp(),
        key=["kind", "id", "revision"],
        checks={"kind": "kind IN ('recommendations', 'decisions', 'pairs')"},
    )
    create_table(
        "ledger_erasures",
        required("id", KEY),
        required("reason", sa.Text),
        required("counts", sa.Text),
        *stamp(),
        key=["id"],
    )
    create_table("ledger_erasure_permits", required("id", KEY), key=["id"])
    create_table(
        "ledger_runs",
        required("journal", KEY),
        required("position", sa.BigInteger),
        required("id", KEY),
        required("occurred_at", INSTANT),
        required("outcome", sa.Text),
        optional("steps", sa.Double),
        optional("tags", sa.Text),
        optional("metadata", sa.Text),
        *stamp(),
        key=["journal", "position"],
        checks={"outcome": "outcome IN ('success', 'failure')"},
    )


def _question() -> list[sa.Column[Any]]:
    return [
        required("decision_revision", sa.Integer),
        required("recommendation_id", KEY),
        required("recommendation_revision", sa.Integer),
        required("subject_id", KEY),
        required("check_key", KEY),
        required("status", sa.Text),
        required("basis", sa.Text),
        required("decided_at", INSTANT),
        optional("superseded_at", INSTANT),
    ]


def _create_grades() -> None:
    counts = [
        f"{window}_{count}" for window in ("baseline", "result", "after") for count in ("observations", "bad")
    ]
    counts += ["at_boundary_observations", "outside_window_observations"]
    create_table(
        "ledger_grade_settings",
        required("id", KEY),
        required("rules_version", sa.Integer),
        required("settings", sa.Text),
        key=["id"],
    )
    create_table(
        "ledger_snapshots",
        required("decision_id", KEY),
        required("number", sa.Integer),
        *_question(),
        required("series_version", sa.BigInteger),
        required("settings_id", KEY),
        *(required(name, sa.BigInteger) for name in counts),
        required("verdict", sa.Text),
        required("refusal_codes", sa.Text),
        required("would_be_verdict", sa.Text),
        optional("previous_verdict", sa.Text),
        required("recorded_at", INSTANT),
        sa.ForeignKeyConstraint(
            ["decision_id", "decision_revision"],
            ["ledger_decisions.id", "ledger_decisions.revision"],
            name="ledger_snapshots_decision_id_fkey",
        ),
        key=["decision_id", "number"],
        checks={
            "verdict": "verdict IN ('holding', 'not-holding', 'refused')",
            "number": "number >= 1",
            "refusal": "(verdict = 'refused') = (refusal_codes <> '')",
            "counts": "baseline_bad BETWEEN 0 AND baseline_observations "
            "AND result_bad BETWEEN 0 AND result_observations "
            "AND after_bad BETWEEN result_bad AND after_observations",
        },
    )
    create_partial_index(
        "ledger_snapshots_verdict_changes",
        "ledger_snapshots",
        ["recorded_at"],
        where="verdict <> previous_verdict",
    )
    create_table(
        "ledger_heads",
        required("decision_id", KEY),
        *_question(),
        optional("source", KEY),
        required("retracted", sa.Boolean),
        required("number", sa.Integer),
        optional("verdict", sa.Text),
        optional("series_version", sa.BigInteger),
        optional("settings_id", KEY),
        required("generation", sa.BigInteger),
        key=["decision_id"],
    )
    op.create_index("ledger_heads_by_series", "ledger_heads", ["subject_id", "check_key"])
    if on_postgresql():
        # A regrade can rewrite every head at once. With room in the page, it touches no index.
        op.execute("ALTER TABLE ledger_heads SET (fillfactor = 50)")


def _protect_facts() -> None:
    if on_postgresql():
        op.execute("""
            CREATE FUNCTION ledger_refuse_change() RETURNS trigger LANGUAGE plpgsql AS $$
            DECLARE
                permitted boolean := false;
            BEGIN
                IF TG_OP = 'DELETE' THEN
                    EXECUTE 'SELECT EXISTS (SELECT FROM ' || quote_ident(TG_TABLE_SCHEMA)
                        || '.ledger_erasure_permits)' INTO permitted;
                END IF;
                IF NOT permitted THEN
                    RAISE restrict_violation
                        USING MESSAGE = TG_TABLE_NAME || ' is append-only: retract or correct the record';
                END IF;
                RETURN NULL;
            END $$
        """)
    for table in (
        *("recommendations", "decisions", "observations", "pairs", "retractions", "observation_retractions"),
        *("erasures", "runs", "grade_settings", "snapshots"),
    ):
        protect_facts(f"ledger_{table}")


def _create_views() -> None:
    standing = {
        "recommendations": "subject_id, check_key, proposed_at, source, confidence, basis, text, metadata",
        "decisions": "recommendation_id, status, decided_at, decided_by, note",
        "pairs": 'engine_judgment, human_judgment, later_outcome, "group", confidence, source, judged_at, '
        "auto_accepted, resolution, metadata",
    }
    for kind, columns in standing.items():
        op.execute(f"""
            CREATE VIEW ledger_current_{kind} AS
            SELECT id, {columns}, revision, recorded_at, recorded_by
            FROM ledger_{kind} AS record
            WHERE NOT EXISTS (
                SELECT 1 FROM ledger_retractions AS retraction
                WHERE retraction.kind = '{kind}' AND retraction.id = record.id
                    AND retraction.revision = record.revision
            )
        """)
    op.execute("""
        CREATE VIEW ledger_current_observations AS
        SELECT id, subject_id, check_key, observed_at, state, exposed, value, metadata,
            revision, recorded_at, recorded_by
        FROM ledger_observations AS record
        WHERE NOT EXISTS (
            SELECT 1 FROM ledger_observation_retractions AS retraction
            WHERE retraction.subject_id = record.subject_id AND retraction.check_key = record.check_key
                AND retraction.id = record.id AND retraction.revision = record.revision
        )
    """)
    op.execute("""
        CREATE VIEW ledger_grade_history AS
        SELECT decision_id, number, recorded_at AS graded_at, recommendation_id, subject_id, check_key, status,
            decided_at, superseded_at, verdict, previous_verdict, refusal_codes, baseline_observations,
            baseline_bad, result_observations, result_bad, after_observations, after_bad, settings, rules_version
        FROM ledger_snapshots AS snapshot
        JOIN ledger_grade_settings AS used ON used.id = snapshot.settings_id
    """)
    op.execute("""
        CREATE VIEW ledger_current_grades AS
        SELECT history.*, head.source,
            coalesce(head.series_version, -1) <> coalesce(series.version, 0) AS stale
        FROM ledger_heads AS head
        JOIN ledger_grade_history AS history
            ON history.decision_id = head.decision_id AND history.number = head.number
        LEFT JOIN ledger_series AS series
            ON series.subject_id = head.subject_id AND series.check_key = head.check_key
        WHERE NOT head.retracted
    """)
