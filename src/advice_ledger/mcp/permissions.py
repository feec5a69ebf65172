"""What an agent may not say unless it is allowed to review: anything that counts as a verdict on advice."""

from advice_ledger.errors import LedgerError
from advice_ledger.records import Decision, JudgmentPair, Record

WRITES_FLAG = "--allow-writes"
REVIEWS_FLAG = "--allow-reviews"

# The last two take a pair out of the queue as surely as a judgment does, and the gate learns from outcomes.
# Sending a stored pair again with one of these fills it in, so this covers fill-ins too.
_JUDGING_FIELDS = ("human_judgment", "judged_at", "later_outcome", "resolution", "auto_accepted")


def forbidden(what: str, flag: str) -> LedgerError:
    return LedgerError(f"{what} is not allowed: this server was started without {flag}", code="forbidden")


def refuse_judgment(record: Record, place: str) -> None:
    if isinstance(record, Decision):
        raise forbidden(f"{place}: deciding on advice", REVIEWS_FLAG)
    if isinstance(record, JudgmentPair):
        for name in _JUDGING_FIELDS:
            if getattr(record, name):
                raise forbidden(f"{place}: a pair's {name}", REVIEWS_FLAG)
