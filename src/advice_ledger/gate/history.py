"""From a policy's past calls to a certificate: which calls count, and what must be said about the rest."""

import hashlib
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

from advice_ledger import __version__
from advice_ledger.gate.certificate import SIGNIFICANCE, acts_needed, percent, risk_p_value, significance
from advice_ledger.gate.checks import passes_checks
from advice_ledger.gate.evidence import Evidence, PastCase
from advice_ledger.gate.learning import LearnedSettings, Provenance, learn_settings
from advice_ledger.gate.scope import Certificate, PolicyTerms, some_names
from advice_ledger.gate.settings import GateSettings
from advice_ledger.gate.threshold import certify_threshold, could_certify
from advice_ledger.results import Caveat
from advice_ledger.text import plural, show
from advice_ledger.values import canonical_json

# An action or a source with fewer cases would be riding on the others' record.
_ENOUGH_OF_A_KIND = 10
# Each optional field of the evidence, and the bar that reads it.
_OPTIONAL_FIELDS = {"support": "min_support", "score": "alpha"}


class Call(NamedTuple):
    """A past proposal. `key` is the same whenever it is used again, and `correct` is `None` while pending."""

    key: str
    source: str | None
    action: str
    confidence: float | None
    evidence: Evidence | None
    correct: bool | None


@dataclass(frozen=True, kw_only=True, slots=True)
class History:
    """`source` is set if the calls were chosen by it. `sources` is as in a `Certificate`."""

    labelled: Sequence[Call]
    pending: Sequence[Call]
    source: str | None
    sources: tuple[str | None, ...] | None
    warnings: tuple[Caveat, ...]


class Lesson(NamedTuple):
    """A history, and the terms on which to learn from it."""

    history: History
    by_threshold: bool
    max_risk: float
    seed: int
    base: GateSettings

    def digest(self) -> str:
        """Return what is equal for two attempts that must come out the same."""
        how = () if self.by_threshold else (self.seed, self.base.require_calibration)
        calls = [(each.key, each.action, each.confidence, each.correct) for each in self.history.labelled]
        return hashlib.sha256(canonical_json([self.max_risk, how, calls]).encode()).hexdigest()

    def is_an_attempt(self, attempt: int) -> bool:
        """With too few cases to certify even if all were right, trying costs no confidence."""
        calls = self.history.labelled
        if self.by_threshold:
            return could_certify(_confidences(calls), self.max_risk, attempt)
        return len(calls) - len(calls) // 2 >= acts_needed(self.max_risk, level=significance(attempt))

    def learn(self, attempt: int) -> LearnedSettings:
        if self.by_threshold:
            learned = self._certify_threshold(attempt)
        else:
            cases = (
                PastCase(evidence=each.evidence or {}, action=each.action, correct=bool(each.correct))
                for each in self.history.labelled
            )
            learned = learn_settings(cases, self.max_risk, self.seed, base=self.base, attempt=attempt)
        return replace(
            learned,
            provenance=replace(learned.provenance, source=self.history.source),
            pending=len(self.history.pending),
            warnings=(*self.history.warnings, *_doubts(self.history, learned)),
        )

    def _certify_threshold(self, attempt: int) -> LearnedSettings:
        calls, risk, level = self.history.labelled, self.max_risk, significance(attempt)
        found = certify_threshold(_confidences(calls), [bool(each.correct) for each in calls], risk, attempt)
        source = self.history.source
        return LearnedSettings(
            certified=found.certified,
            settings=self.base,
            acts_needed=acts_needed(risk, level=level),
            acts_needed_at_half_risk=acts_needed(risk, error_rate=risk / 2, level=level),
            summary=found.summary if source is None else f"{found.summary} The source is {show(source)}.",
            threshold=found.threshold,
            labels_needed=found.labels_needed,
            provenance=Provenance(
                history_hash=self.digest(),
                seed=self.seed,
                max_risk=risk,
                confidence=found.confidence,
                ordering_cases=0,
                testing_cases=len(calls),
                tested=(),
                act_rate=found.act_rate,
                package_version=__version__,
                attempt=attempt,
                cases_needed=None if found.labels_needed is None else len(calls) + found.labels_needed,
            ),
        )


def to_history(calls: Sequence[Call], source: str | None, warnings: Iterable[Caveat] = ()) -> History:
    """Set aside the pending calls, and those of a kind too rare to have earned anything."""
    labelled, notes = [each for each in calls if each.correct is not None], list(warnings)
    kinds: dict[str, Callable[[Call], str | None]] = {
        "of the action": lambda call: call.action,
        "from the source": lambda call: call.source,
        "with no": lambda call: " or ".join(_lacking(call)),
    }
    for phrase, kind_of in kinds.items():
        counts = Counter(map(kind_of, labelled))
        # Relative too, so that a short history, or one of a thousand classes, is not emptied.
        bar = min(_ENOUGH_OF_A_KIND, len(labelled) / (2 * len(counts) or 1))
        if rare := {kind: count for kind, count in counts.items() if count < bar and kind != ""}:
            labelled = [each for each in labelled if kind_of(each) not in rare]
            message = (
                f"{plural(sum(rare.values()), 'labelled case')} {phrase} {some_names(tuple(rare), 'or')} "
                f"cannot earn a certificate, so such proposals stay held. Each kind needs {_ENOUGH_OF_A_KIND}."
            )
            notes.append(Caveat(code="too_few_of_a_kind", message=message))
    return History(
        labelled=labelled,
        pending=[each for each in calls if each.correct is None],
        source=source,
        sources=tuple(sorted({each.source for each in labelled}, key=lambda name: name or "")),
        warnings=tuple(notes),
    )


def issue(
    history: History,
    settings: GateSettings,
    provenance: Provenance,
    *,
    version: int,
    threshold: float | None,
    fingerprint: str,
    terms: PolicyTerms,
) -> Certificate:
    """Return the certificate that certified settings earn."""
    calls = history.labelled
    lacking = {field for each in calls for field in _lacking(each)}
    relied_on = (
        field for field, bar in _OPTIONAL_FIELDS.items() if field not in lacking and getattr(settings, bar)
    )
    return Certificate(
        version=version,
        max_risk=provenance.max_risk,
        confidence=provenance.confidence,
        attempt=provenance.attempt,
        threshold=threshold,
        fingerprint=fingerprint,
        terms=terms,
        actions=tuple(sorted({each.action for each in calls})) or None,
        sources=history.sources or None,
        evidence_fields=tuple(relied_on) if calls and threshold is None else (),
        cases=provenance.ordering_cases + provenance.testing_cases,
        act_rate=provenance.act_rate,
    )


def _confidences(calls: Iterable[Call]) -> list[float]:
    return [each.confidence or 0.0 for each in calls]


def _lacking(call: Call) -> list[str]:
    return [field for field in _OPTIONAL_FIELDS if call.evidence and getattr(call.evidence, field) is None]


def _doubts(history: History, learned: LearnedSettings) -> Iterator[Caveat]:
    pending, risk = plural(len(history.pending), "audit"), learned.provenance.max_risk
    if not learned.certified:
        if history.pending:
            message = f"{pending} had no label yet. Labelling those may change the result."
            yield Caveat(code="depends_on_pending", message=message)
        return

    def would_act(call: Call) -> bool:
        if call.evidence is not None:
            return passes_checks(call.evidence, learned.settings, call.action)
        return (call.confidence or 0.0) >= (learned.threshold or 0.0)

    acts = Counter(each.action for each in history.labelled if would_act(each))
    wrong = Counter(each.action for each in history.labelled if not each.correct and would_act(each))
    unknown = sum(map(would_act, history.pending))
    at_worst = risk_p_value(acts=acts.total() + unknown, wrong=wrong.total() + unknown, max_risk=risk)
    if unknown and at_worst > significance(learned.provenance.attempt):
        yield Caveat(
            code="depends_on_pending",
            message=f"{pending} had no label yet, and the certificate depends on them: it would fail if they "
            "proved wrong. It holds only if labels come in whether or not a call was right. If outcomes take "
            "time, give the policy settle_days.",
        )
    for action, errors in sorted(wrong.items()):
        if 1 - risk_p_value(acts=acts[action], wrong=errors - 1, max_risk=risk) < SIGNIFICANCE / len(acts):
            yield Caveat(
                code="action_over_risk",
                message=f"The {percent(risk)} is over all acts together. {show(action)} alone was wrong in "
                f"{errors:,} of {plural(acts[action], 'act')}; give it a policy of its own to bound it.",
            )
