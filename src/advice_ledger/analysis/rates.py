"""Rates as results show them."""


def rounded_rate(count: int, total: int) -> float | None:
    """Return `count` of `total` in thousandths, halves going up, or `None` when there is no total."""
    return (2000 * count + total) // (2 * total) / 1000 if total else None
