"""The limits that a certificate can set: on wrong acts, for each action, on what is missed, and by segment."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, Literal, NamedTuple

from advice_ledger.analysis.breakdown import METADATA, as_name, metadata_key
from advice_ledger.errors import InvalidValueError
from advice_ledger.gate.certificate import check_max_risk, percent, show_threshold
from advice_ledger.results import Result
from advice_ledger.text import listed, show, suggest
from advice_ledger.values import check_id, set_fields

# The label of a call that counts as wrong for want of one. No word can hold this character.
UNKNOWN = "\0"
GROUP = "group"
_NAMES_SHOWN, _LIMITS_SHOWN = 8, 24

RiskLike = float | Mapping[str, float]


@dataclass(frozen=True, kw_only=True, slots=True)
class Limit(Result):
    """One promise, within a `segment` or over all calls.

    For the kind `risk`, at most this `share` of acts with the action `word` (or with any) are wrong, and a call
    acts from `threshold` up. For `missed`, the gate acts with another word on at most this `share` of the cases
    whose truth is `word`.
    """

    kind: Literal["risk", "missed"]
    share: float
    word: str | None = None
    segment: str | None = None
    threshold: float | None = None
    summary: str = field(init=False)

    def __post_init__(self) -> None:
        if self.kind == "missed":
            promise = (
                f"of the cases whose truth is {show(self.word)}, the gate acts with another word on at most "
                f"{percent(self.share)}"
            )
        else:
            acts = "acts" if self.word is None else f"{show(self.word)} acts"
            rule = (
                ""
                if self.threshold is None
                else f"at a confidence of {show_threshold(self.threshold)} or more, "
            )
            promise = f"{rule}at most {percent(self.share)} of {acts} are wrong"
        text = promise if self.segment is None else f"in the segment {show(self.segment)}, {promise}"
        set_fields(self, summary=f"{text[0].upper()}{text[1:]}.")

    def describe(self) -> str:
        return self.summary


def verdict_on(limit: Limit, action: str, truth: str, *, acted: bool) -> bool | None:
    """Return whether a call of the limit's segment was within it, or `None` if the limit is not about that call."""
    if limit.kind == "risk":
        return truth == action if acted and limit.word in (None, action) else None
    missed = acted and action != limit.word
    return not missed if truth == limit.word or (missed and truth == UNKNOWN) else None


def risk_limit_for(limits: Sequence[Limit], action: str, segment: str | None) -> Limit | None:
    found = (each for each in limits if each.segment == segment and each.word in (None, action))
    return next((each for each in found if each.kind == "risk"), None)


def describe_limits(limits: Sequence[Limit]) -> str:
    rest = len(limits) - _LIMITS_SHOWN
    return " ".join(each.summary for each in limits[:_LIMITS_SHOWN]) + f" And {rest:,} more." * (rest > 0)


class Asked(NamedTuple):
    """The limits that someone wants certified. A risk under `None` is for all actions together."""

    risks: Mapping[str | None, float]
    missed: Mapping[str, float]
    by: str | None

    @property
    def max_risk(self) -> float:
        return max(self.risks.values())

    @property
    def is_per_action(self) -> bool:
        return None not in self.risks

    @property
    def is_single(self) -> bool:
        return not (self.is_per_action or self.missed or self.by)

    def as_options(self) -> dict[str, Any]:
        """Return the arguments that ask for these limits, apart from a single `max_risk`."""
        given = {
            "max_risk": self.is_per_action and dict(self.risks),
            "max_missed": dict(self.missed),
            "by": self.by,
        }
        return {name: value for name, value in given.items() if value}

    def check_words(self, actions: Collection[str], labels: Collection[str]) -> None:
        """Refuse a limit on a word that no call has, which could never be met or broken."""
        for option, noun, named, known in (
            ("max_risk", "action", self.risks, {*actions}),
            ("max_missed", "word", self.missed, {*actions, *labels}),
        ):
            for word in named:
                if word is not None and known and word not in known:
                    raise InvalidValueError(
                        f"{option} names {show(word)}, but no call has that {noun}; the known {noun}s are "
                        f"{some_names(tuple(sorted(known)))}{suggest(word, known)}",
                        field=option,
                        code="unknown_word",
                    )


def check_limits(
    max_risk: RiskLike, max_missed: Mapping[str, float] | None = None, by: str | None = None
) -> Asked:
    risks: dict[str | None, float] = {}
    risks |= (
        _by_word(max_risk, "max_risk").items()
        if isinstance(max_risk, Mapping)
        else [(None, check_max_risk(max_risk))]
    )
    if not risks:
        raise InvalidValueError("max_risk must name at least one action, or be a share", field="max_risk")
    if by is not None and check_id(by, "by") != GROUP and not (by.startswith(METADATA) and by != METADATA):
        raise InvalidValueError(
            f"by must be 'group' or a key of the metadata, such as 'metadata.segment', not {show(by)}",
            field="by",
        )
    return Asked(risks, {} if max_missed is None else _by_word(max_missed, "max_missed"), by)


def _by_word(given: object, option: str) -> dict[str, float]:
    if not isinstance(given, Mapping):
        raise InvalidValueError(
            f"{option} must give a share for each word, such as {{'block': 0.2}}, not {show(given)}",
            field=option,
        )
    shares = {
        check_id(word, option): check_max_risk(share, f"{option}[{show(word)}]")
        for word, share in given.items()
    }
    return dict(sorted(shares.items()))


def segment_of(by: str | None, metadata: Mapping[str, Any], group: str | None) -> str | None:
    """A ruling's pair has the policy's name as its `group`, so a proposal gives any other in its metadata."""
    value = None if by is None else metadata.get(metadata_key(by))
    if value is None or value == "":
        return group if by == GROUP else None
    return as_name(value)


def some_names(
    names: tuple[str | None, ...], conjunction: str = "and", *, unnamed: str = "(no source)"
) -> str:
    shown = [unnamed if each is None else show(each) for each in names]
    return listed(shown or ["none"], conjunction, most=_NAMES_SHOWN)
