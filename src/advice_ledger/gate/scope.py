"""What counts as the truth for a policy, and what a certificate was earned on."""

from dataclasses import dataclass
from datetime import datetime, timedelta
from enum import StrEnum
from typing import Literal

from advice_ledger.errors import InvalidValueError
from advice_ledger.gate.certificate import percent
from advice_ledger.gate.evidence import Evidence
from advice_ledger.results import Result
from advice_ledger.text import listed, plural, show
from advice_ledger.values import check_boolean, check_number, check_word, set_fields

_MAX_SETTLE_DAYS = 3650
_NAMES_SHOWN = 8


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
        if label:
            return label == action
        return None if self.settle_days is None else self.no_news_is_good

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
    """A promise that at most `max_risk` of acts are wrong, and what it was earned on. Anything else is held.

    `confidence` is what remains after this `attempt` on the same cases. `threshold` is `None` for the six
    checks. A history from a file names no source, so `sources` may be `None`: it is then the first to ask.
    `actions` is `None` if an earlier release kept no record of them.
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

    def describe(self) -> str:
        rule = "" if self.threshold is None else f" at a confidence of {self.threshold} or more"
        actions = "the policy's actions" if self.actions is None else some_names(self.actions)
        sources = "the first source to ask" if self.sources is None else some_names(self.sources)
        fields = f", with {listed(self.evidence_fields)} in the evidence" if self.evidence_fields else ""
        return (
            f"With {percent(self.confidence)} confidence, at most {percent(self.max_risk)} of acts{rule} are "
            f"wrong. It covers {actions} from {sources}{fields}, and was earned on "
            f"{plural(self.cases, 'labelled case')} at attempt {self.attempt}."
        )


def why_outdated(certificate: Certificate, fingerprint: str, terms: PolicyTerms) -> str | None:
    if fingerprint != certificate.fingerprint:
        return "the policy was edited after its certificate was earned; learn again, or undo the edit"
    if terms != certificate.terms:
        return "what counts as the truth was changed after the certificate was earned; learn again"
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
                "review such cases, and learn again"
            )
    for field in certificate.evidence_fields:
        if getattr(evidence, field) is None:
            return f"the certificate relies on {field}, which this evidence lacks; send it"
    return None


def some_names(names: tuple[str | None, ...], conjunction: str = "and") -> str:
    shown = ["(no source)" if each is None else show(each) for each in names[:_NAMES_SHOWN]]
    rest = len(names) - len(shown)
    return listed([*shown, *([f"{rest:,} more"] if rest else [])] or ["none"], conjunction)
