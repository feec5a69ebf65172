"""Exporting."""

from advice_ledger.ledger.context import HasContext


class ExportMethods(HasContext):
    """Exporting."""
