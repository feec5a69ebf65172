"""Review events."""

from sqlalchemy import Connection


def erase_orphaned_reviews(connection: Connection) -> dict[str, int]:
    """Delete the events of items that an erasure has just removed, under its permit."""
    return {}
