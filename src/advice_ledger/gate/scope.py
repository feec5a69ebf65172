"""What counts as the truth for a policy, and what a certificate was earned on."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from datetime import datetime, timedelta
from enum import StrEnum
from typing import Literal

from advice_ledger.errors import InvalidValueError
from advice_ledger.gate.certificate import percent, show_threshold
from advice_ledger.gate.evidence import Evidence
from advice_ledger.gate.limits import UNKNOWN, Limit, describe_limits, some_names
from advice_ledger.results import Result
from advice_ledger.text import listed, plural
from advice_ledger.values import check_boolean, check_number, check_word, set_fields

THRESHOLD = "threshold"  # a threshold policy's text and fingerprint
_MAX_SETTLE_DAYS = 3650


class Truth(StrEnum):
    """What an action must equal to be right: the reviewer's call, or the later outcome."""

    HUMAN = "human"
    OUTCOME = "outcome"


TruthLike = Truth | Literal["human", "outcome"]


@dataclass(frozen=True, kw_only=True, slots=True)
class PolicyTerms(Result):
    """With `settle_days`, a ruling counts only once it is that old.

    If its label has not come by then it counts as wrong, or as right if `no_news_is_good`.
    """

    truth: Truth = Truth.OUTCOME
    settle_days: float | None = None
    no_news_is_good: bool = False

    def __post_init__(self) -> None:
        days = 0 if self.settle_days is None else self.settle_days
        set_fields(
            self,
            truth=check_word(self.truth, "truth", Truth),
            settle_days=check_number(days, "settle_days", minimum=0, maximum=_MAX_SETTLE_DAYS) or None,
            no_news_is_good=check_boolean(self.no_news_is_good, "no_news_is_good"),
        )
        if self.no_news_is_good and self.settle_days is None:
            raise InvalidValueError(
                "no_news_is_good needs settle_days: how long to wait for bad news", field="settle_days"
            )

    def settled_by(self, now: datetime) -> datetime | None:
        """Return the time of the newest ruling that counts, or `None` if all do."""
        return None if self.settle_days is None else now - timedelta(days=self.settle_days)

    def verdict(self, action: str, label: str | None) -> bool | None:
        """Return whether a settled ruling was right, or `None` while that is pending."""
        truth = self.truth_of(action, label)
        return None if truth is None else truth == action

    def truth_of(self, action: str, label: str | None) -> str | None:
        """Return the label that a settled ruling counts as having, or `None` while that is pending."""
        if label or self.settle_days is None:
            return label or None
        return action if self.no_news_is_good else UNKNOWN

    def describe(self) -> str:
        label = "a reviewer's call" if self.truth is Truth.HUMAN else "the later outcome"
        if self.settle_days is None:
            return f"An action is right if it equals {label}."
        return (
            f"An action is right if it equals {label}. A ruling counts after {self.settle_days:g} "
            f"{'day' if self.settle_days == 1 else 'days'}, "
            f"and as {'right' if self.no_news_is_good else 'wrong'} if it has none by then."
        )


@dataclass(frozen=True, kw_only=True, slots=True)
class Certificate(Result):
    """A promise that its `limits` hold together, and what it was earned on. Anything else is held.

    `max_risk` bounds all acts together. `confidence` is what remains after this `attempt` on the same cases.
    `threshold` is `None` for the six checks, and where each limit has its own. A history from a file names no
    source, so `sources` may be `None`: it is then the first to ask. `actions` is `None` if an earlier release kept
    no record of them. `groups` are those of the logged pairs that it used. `unbounded` says what it leaves open.
    """

    version: int
    max_risk: float
    confidence: float
    attempt: int
    threshold: float | None
    fingerprint: str
    terms: PolicyTerms
    actions: tuple[str, ...] | None
    sources: tuple[str | None, ...] | None
    evidence_fields: tuple[str, ...]
    cases: int
    act_rate: float
    limits: tuple[Limit, ...] = ()
    by: str | None = None
    groups: tuple[str | None, ...] = ()
    earned_at: datetime | None = field(default=None, compare=False)
    unbounded: tuple[str, ...] = field(init=False)

    def __post_init__(self) -> None:
        if not self.limits:
            set_fields(self, limits=(Limit(kind="risk", share=self.max_risk, threshold=self.threshold),))
        set_fields(self, unbounded=tuple(_unbounded(self)))

    def describe(self) -> str:
        if self.limits[1:] or self.by or self.limits[0].word:
            promise = f"these limits hold together. {describe_limits(self.limits)}"
        else:
            rule = (
                ""
                if self.threshold is None
                else f" at a confidence of {show_threshold(self.threshold)} or more"
            )
            promise = f"at most {percent(self.max_risk)} of acts{rule} are wrong."
        return f"With {percent(self.confidence)} confidence, {promise} {describe_scope(self)}"


def describe_scope(certificate: Certificate) -> str:
    actions = "the policy's actions" if certificate.actions is None else some_names(certificate.actions)
    sources = "the first source to ask" if certificate.sources is None else some_names(certificate.sources)
    fields = (
        f", with {listed(certificate.evidence_fields)} in the evidence" if certificate.evidence_fields else ""
    )
    covers = (
        f"It covers {actions} from {sources}{fields}, and was earned on "
        f"{plural(certificate.cases, 'labelled case')} at attempt {certificate.attempt}."
    )
    return " ".join([covers, *certificate.unbounded])


def source_of(certificate: Certificate) -> str | None:
    """Return the one source that a threshold is for. The six checks' certificate is the whole policy's."""
    return certificate.sources[0] if certificate.fingerprint == THRESHOLD and certificate.sources else None


def earn_again(certificate: Certificate) -> str:
    """Name the command that its owner uses."""
    return "certify again" if certificate.fingerprint == THRESHOLD else "learn again"


def words_of(certificate: Certificate) -> list[str]:
    missed = [each.word for each in certificate.limits if each.kind == "missed" and each.word]
    return [*(certificate.actions or ()), *missed]


def _unbounded(certificate: Certificate) -> Iterator[str]:
    if certificate.limits[0].word is None and len(certificate.actions or ()) != 1:
        yield "It does not bound the errors of any one action."
    bounded = tuple(sorted({each.word or "" for each in certificate.limits if each.kind == "missed"}))
    others = f" other than {some_names(bounded)}" if bounded else ""
    yield f"It does not bound how much of a true class{others} is missed."
    if certificate.by is None:
        yield "It does not bound the errors within any one group or segment."


def why_outdated(certificate: Certificate, fingerprint: str, terms: PolicyTerms) -> str | None:
    if fingerprint != certificate.fingerprint:
        return f"the policy was edited after its certificate was earned; {earn_again(certificate)}, or undo the edit"
    if terms != certificate.terms:
        return f"what counts as the truth was changed after the certificate was earned; {earn_again(certificate)}"
    return None


def why_uncovered(
    certificate: Certificate, action: str, source: str | None, evidence: Evidence | None
) -> str | None:
    """Return why a proposal is not of the kind that the certificate was earned on, if it is not."""
    for noun, given, known in (
        ("action", action, certificate.actions),
        ("source", source, certificate.sources),
    ):
        if known is not None and given not in known:
            return (
                f"the certificate covers the {noun} {some_names(known, 'or')}, not {some_names((given,))}; "
                f"review such cases, and {earn_again(certificate)}"
            )
    for name in certificate.evidence_fields:
        if getattr(evidence, name) is None:
            return f"the certificate relies on {name}, which this evidence lacks; send it"
    return None
