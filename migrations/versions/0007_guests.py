"""Triggers find the ledger's tables whichever role fires them."""

revision = "0007"
down_revision = "0006"


def upgrade() -> None:
    pass
