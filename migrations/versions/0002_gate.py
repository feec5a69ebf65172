"""The gate's policies, settings, alarms, entity states and rulings."""

import sqlalchemy as sa
from alembic import op

from advice_ledger.store.ddl import (
    KEY,
    create_partial_index,
    create_table,
    optional,
    protect_facts,
    required,
    stamp,
)

revision = "0002"
down_revision = "0001"


def upgrade() -> None:
    _create_policies()
    _create_entities()
    _create_rulings()
    for table in ("policies", "settings", "alarms", "rulings"):
        protect_facts(f"ledger_gate_{table}")


def _create_policies() -> None:
    create_table(
        "ledger_gate_policies",
        required("policy", KEY),
        required("version", sa.Integer),
        optional("text", sa.Text),
        optional("chart", sa.Text),
        required("fingerprint", sa.Text),
        *stamp(),
        key=["policy", "version"],
        checks={"form": "(text IS NULL) <> (chart IS NULL)"},
    )
    create_table(
        "ledger_gate_settings",
        required("policy", KEY),
        required("version", sa.Integer),
        required("digest", sa.Text),
        optional("certificate", sa.Integer),
        optional("max_risk", sa.Double),
        required("ever_certified", sa.Boolean),
        *stamp(),
        optional("provenance", sa.Text),
        required("settings", sa.Text),
        key=["policy", "version"],
        checks={"certificate": "(certificate IS NULL) = (max_risk IS NULL)"},
    )
    create_table(
        "ledger_gate_alarms",
        required("policy", KEY),
        required("certificate", sa.Integer),
        *stamp(),
        sa.ForeignKeyConstraint(
            ["policy", "certificate"],
            ["ledger_gate_settings.policy", "ledger_gate_settings.version"],
            name="ledger_gate_alarms_policy_fkey",
        ),
        key=["policy", "certificate"],
    )


def _create_entities() -> None:
    create_table(
        "ledger_gate_entities",
        required("entity_id", KEY),
        required("policy", KEY),
        optional("state", sa.Text),
        optional("fingerprint", sa.Text),
        required("steps", sa.BigInteger),
        key=["entity_id", "policy"],
        checks={"state": "(state IS NULL) = (fingerprint IS NULL)"},
    )


def _create_rulings() -> None:
    table = "ledger_gate_rulings"
    create_table(
        table,
        required("id", KEY),
        optional("idempotency_key", KEY),
        required("request_digest", sa.Text),
        required("policy", KEY),
        required("policy_version", sa.Integer),
        required("settings_version", sa.Integer),
        optional("certificate", sa.Integer),
        required("entity_id", KEY),
        required("step", sa.BigInteger),
        required("event", sa.Text),
        required("outcome", KEY),
        required("cause", sa.Text),
        optional("proposed_action", KEY),
        required("state_before", sa.Text),
        required("state_after", sa.Text),
        required("audited", sa.Boolean),
        optional("source", KEY),
        optional("confidence", sa.Double),
        *stamp(),
        required("evidence", sa.Text),
        required("details", sa.Text),
        key=["id"],
        checks={
            "outcome": "outcome IN ('act', 'hold')",
            "action": "proposed_action IS NOT NULL OR (outcome = 'hold' AND NOT audited)",
        },
    )
    op.create_index(f"{table}_by_key", table, ["idempotency_key"], unique=True)
    op.create_index(f"{table}_by_policy", table, ["policy", "id"])
    op.create_index(f"{table}_by_entity", table, ["entity_id", "id"])
    op.create_index(f"{table}_by_outcome", table, ["outcome", "id"])
    create_partial_index(f"{table}_audited", table, ["id"], where="audited")
    create_partial_index(
        f"{table}_watched", table, ["policy", "certificate", "id"], where="audited AND outcome = 'act'"
    )
