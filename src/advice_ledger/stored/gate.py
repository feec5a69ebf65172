"""The gate's rulings and broken certificates, as they were stored."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from datetime import datetime
from typing import Any

from advice_ledger.gate.certificate import percent
from advice_ledger.gate.checks import Check
from advice_ledger.gate.evidence import Evidence
from advice_ledger.gate.ruling import Cause, Outcome
from advice_ledger.instants import format_instant
from advice_ledger.results import Result
from advice_ledger.text import show


@dataclass(frozen=True, kw_only=True, slots=True)
class StoredRuling(Result):
    """A ruling as it was made. `step` counts the entity's rulings under the policy, from 1.

    `settings` are those that applied, without their calibration scores. `pair_id` is set while the ruling
    has a judgment pair, which is where `human_judgment` and `later_outcome` come from. `metadata` is the case.
    Under a threshold policy each ruling is a first step, with no `evidence`, event or states. In a list, the
    evidence has no `calibration_scores`. `segment` is set under a certificate that has segments.
    """

    id: str
    policy: str
    entity_id: str
    step: int
    event: str
    outcome: Outcome
    cause: Cause
    proposed_action: str | None
    state_before: str
    state_after: str
    failed: tuple[str, ...]
    checks: tuple[Check, ...]
    reason: str
    explanation: str
    evidence: Evidence | None
    settings: Mapping[str, Any]
    fingerprint: str
    policy_version: int
    settings_version: int
    certificate: int | None
    audited: bool
    review_chance: float
    source: str | None
    confidence: float | None
    idempotency_key: str | None
    recorded_at: datetime
    recorded_by: str | None
    pair_id: str | None = None
    human_judgment: str | None = None
    later_outcome: str | None = None
    metadata: Mapping[str, Any] = field(default_factory=dict)
    segment: str | None = None

    def describe(self) -> str:
        return self.explanation


@dataclass(frozen=True, kw_only=True, slots=True)
class BrokenCertificate(Result):
    """A certificate that audits disproved. `source` is set for a threshold, which is one source's."""

    version: int
    max_risk: float
    source: str | None
    broken_at: datetime

    def describe(self) -> str:
        of = "" if self.source is None else f" of {show(self.source)}"
        return f"A certificate{of} for {percent(self.max_risk)} broke at {format_instant(self.broken_at)}."
