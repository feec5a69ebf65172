"""Narrow tokens, for an engine and for a reviewer."""

from alembic import op

revision = "0019"
down_revision = "0018"


def upgrade() -> None:
    name = op.f("ledger_tokens_scope_check")
    with op.batch_alter_table("ledger_tokens") as tokens:
        tokens.drop_constraint(name, type_="check")
        tokens.create_check_constraint(name, "scope IN ('read', 'write', 'engine', 'review')")
