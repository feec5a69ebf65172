"""Ledgers in which something needs a person, under a clock that a test can move."""

import itertools
import json
from dataclasses import replace
from datetime import UTC, datetime, timedelta

from advice_ledger import JudgmentPair, Ledger
from tests.support.cases import an_arm

_cases = itertools.count()
_FEW_BAD, _MANY_BAD = ["....", "x...", "...."], ["xxxx", "xxx.", "xxxx"]


def later(ledger, **span):
    return Ledger(replace(ledger._context, now=lambda: datetime.now(UTC) + timedelta(**span)))


def advice_that(does, subjects=12, **fields):
    """Return records whose answer is `helps` or `harms`. Other `fields` make other subjects."""
    adopted, dismissed = (_FEW_BAD, _MANY_BAD) if does == "helps" else (_MANY_BAD, _FEW_BAD)
    return [
        *an_arm("adopted", adopted * (subjects // 3), **fields),
        *an_arm("dismissed", dismissed * (subjects // 3), **fields),
    ]


def certify(ledger, *, audit_rate=1):
    """Let the source v1 act under the policy judge, at a risk of 30%."""
    labels = {"engine_judgment": "approve", "human_judgment": "approve", "source": "v1", "confidence": 0.9}
    ledger.add(*(JudgmentPair(id=f"pair-{next(_cases)}", **labels) for _ in range(30)))
    ledger.gate.save_threshold("judge")
    ledger.gate.set_settings("judge", {"audit_rate": audit_rate})
    assert ledger.gate.learn("judge", 0.3, source="v1").certified


def propose(ledger, confidence=0.9):
    return ledger.gate.propose("judge", f"case-{next(_cases)}", "approve", confidence=confidence, source="v1")


def disprove(ledger):
    """Import labels that break the certificate, with no ruling after them to notice."""
    for ruling in [propose(ledger) for _ in range(12)]:
        ledger.fill_in(ruling.pair_id, human_judgment="reject")


def told(receiver):
    return [json.loads(body) for _, _, body in receiver.received]
