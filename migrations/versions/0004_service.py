"""Tokens, sign-ins, webhooks and their outbox."""

import sqlalchemy as sa
from alembic import op

from advice_ledger.store.ddl import INSTANT, KEY, create_table, optional, required, stamp

revision = "0004"
down_revision = "0003"


def upgrade() -> None:
    create_table(
        "ledger_tokens",
        required("digest", KEY),
        required("name", KEY),
        required("scope", sa.Text),
        optional("revoked_at", INSTANT),
        *stamp(),
        key=["digest"],
        checks={"scope": "scope IN ('read', 'write')"},
    )
    create_table(
        "ledger_sign_ins",
        required("digest", KEY),
        required("token_digest", KEY),
        required("expires_at", INSTANT),
        key=["digest"],
    )
    create_table(
        "ledger_webhooks",
        required("name", KEY),
        required("url", sa.Text),
        required("secret", sa.Text),
        *stamp(),
        key=["name"],
    )
    create_table(
        "ledger_outbox",
        required("webhook", KEY),
        required("decision_id", KEY),
        required("number", sa.Integer),
        required("attempts", sa.Integer),
        required("due_at", INSTANT),
        optional("last_error", sa.Text),
        key=["webhook", "decision_id", "number"],
    )
    op.create_index("ledger_outbox_due", "ledger_outbox", ["webhook", "due_at", "decision_id", "number"])
