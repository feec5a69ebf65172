"""Watching a stored certificate, and stopping the gate when it breaks."""

import random
from collections.abc import Hashable
from dataclasses import replace
from typing import TYPE_CHECKING

from advice_ledger.gate.certificate import Watch, watch_certificate
from advice_ledger.store.gate import audits, policies
from advice_ledger.store.gate.policies import PolicyHead
from advice_ledger.store.tables.base import Stamp

if TYPE_CHECKING:
    from sqlalchemy import Connection

BROKEN = "audits found more wrong acts than the certificate allows, so the settings must be learned again"

# By policy, the outcomes under which this process last found its certificate whole.
_found_whole: dict[str, Hashable] = {}

# Not the shared generator, which an application may seed, and forked workers would then all repeat.
chance = random.SystemRandom().random


def read_watch(connection: "Connection", head: PolicyHead) -> Watch | None:
    if head.certificate is None:
        return None
    outcomes = audits.load_outcomes(connection, head.name, head.certificate.version)
    watch = watch_certificate(outcomes, head.certificate.max_risk)
    return replace(watch, broken=watch.broken or head.alarmed)


def check_certificate(connection: "Connection", head: PolicyHead, stamp: Stamp) -> bool:
    """Return whether the certificate is broken, and put that on record the first time.

    Outcomes reach pairs by many doors, so every ruling asks. They are read again only after a change.
    """
    if head.alarmed or head.certificate is None:
        return head.alarmed
    # An erasure or a rollback can bring an old mark back, so none is trusted beyond the minute.
    minute = stamp.recorded_at.replace(second=0, microsecond=0)
    mark = head.certificate, minute, audits.load_change_mark(connection, head.name, head.certificate.version)
    if _found_whole.get(head.name) == mark:
        return False
    watch = read_watch(connection, head)
    if watch is None or not watch.broken:
        _found_whole[head.name] = mark
        return False
    policies.raise_alarm(connection, head.name, head.certificate, stamp)
    return True
