"""Watching a stored certificate, and stopping the gate when it breaks."""

import random
from dataclasses import replace
from typing import TYPE_CHECKING

from advice_ledger.gate.certificate import Watch, watch_certificate
from advice_ledger.store.gate import audits, policies
from advice_ledger.store.gate.policies import PolicyHead
from advice_ledger.store.tables.base import Stamp

if TYPE_CHECKING:
    from sqlalchemy import Connection

BROKEN = "audits found more wrong acts than the certificate allows, so the settings must be learned again"

# Outcomes reach pairs by many doors, so the watch reads them all afresh. Once they are many, only some
# rulings pay for that; at the default audit rate it is still about one reading for each new outcome.
_ALWAYS_READ_UP_TO = 1000
_SHARE_READ_BEYOND = 0.05

# Not the shared generator, which an application may seed, and forked workers would then all repeat.
chance = random.SystemRandom().random


def read_watch(connection: "Connection", head: PolicyHead) -> Watch | None:
    if head.certificate is None:
        return None
    outcomes = audits.load_outcomes(connection, head.name, head.certificate.version)
    watch = watch_certificate(outcomes, head.certificate.max_risk)
    return replace(watch, broken=watch.broken or head.alarmed)


def check_certificate(connection: "Connection", head: PolicyHead, stamp: Stamp) -> bool:
    """Return whether the certificate is broken, and put that on record the first time."""
    if head.alarmed or head.certificate is None:
        return head.alarmed
    watch = read_watch(connection, head)
    if watch is None or not watch.broken:
        return False
    policies.raise_alarm(connection, head.name, head.certificate, stamp)
    return True


def must_stop(connection: "Connection", head: PolicyHead, stamp: Stamp) -> bool:
    """Like `check_certificate`, at a cost that every ruling can bear."""
    if head.alarmed or head.certificate is None:
        return head.alarmed
    many = audits.has_more_acts_than(connection, head.name, head.certificate.version, _ALWAYS_READ_UP_TO)
    return (not many or chance() < _SHARE_READ_BEYOND) and check_certificate(connection, head, stamp)
