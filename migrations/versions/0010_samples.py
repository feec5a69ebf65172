"""Random samples of pairs for review."""

revision = "0010"
down_revision = "0009"


def upgrade() -> None:
    pass
