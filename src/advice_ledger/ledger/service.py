"""Service."""

from advice_ledger.ledger.context import HasContext


class ServiceMethods(HasContext):
    """Service."""
