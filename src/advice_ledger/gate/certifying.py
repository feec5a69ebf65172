"""Finding the thresholds that keep a model's calls within several limits at once."""

import math
from bisect import bisect_left
from collections import defaultdict
from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from itertools import accumulate
from operator import attrgetter
from typing import NamedTuple

from advice_ledger.gate.certificate import (
    acts_needed,
    confidence_after,
    excess_p_value,
    percent,
    risk_p_value,
    significance,
)
from advice_ledger.gate.limits import (
    UNKNOWN,
    Asked,
    Limit,
    describe_limits,
    risk_limit_for,
    some_names,
    verdict_on,
)
from advice_ledger.gate.sampling import Call
from advice_ledger.gate.threshold import Cut, Walk, describe_acts, describe_cut, to_cuts
from advice_ledger.gate.watch import ALARM_LEVEL, Bets
from advice_ledger.instants import format_instant
from advice_ledger.results import Caveat
from advice_ledger.text import plural, show

# Laxer than a certificate's own test: refusing wrongly costs some labels, and certifying wrongly costs wrong acts.
_CONTRADICTED_AT = 0.10
# Shared by the stretches of newest labels that are tested, each at least twice as long as the last.
_DRIFTED_AT, _SHORTEST_STRETCH = 0.05, 20
_GAPS_SHOWN = 8
_SINCE = "To use newer cases alone, give since."
_WITHOUT_THE_FILE = "Label the held calls, and learn from those."


class Checks(NamedTuple):
    """The labelled audits that may contradict a certificate, oldest first: the policy's `own`, and `others` by policy.

    `broken` has the versions of the policy's certificates that broke while those were made.
    """

    own: Sequence[Call] = ()
    others: Mapping[str, Sequence[Call]] = {}
    broken: Collection[int] = ()


NO_CHECKS = Checks()


@dataclass(slots=True)
class Findings:
    """The limits that were certified, and for each that was not, why. `needed` is in labels of any kind."""

    limits: list[Limit] = field(default_factory=list)
    cuts: dict[Limit, Cut] = field(default_factory=dict)
    gaps: list[Caveat] = field(default_factory=list)
    needed: list[int | None] = field(default_factory=list)

    def lack(self, code: str, message: str, more: float | None) -> None:
        self.gaps.append(Caveat(code=code, message=message))
        self.needed.append(None if more is None else math.ceil(more))


class Certifier:
    """Labelled calls, split into the parts that each earn a threshold."""

    def __init__(self, calls: Sequence[Call], asked: Asked, checks: Checks = NO_CHECKS) -> None:
        self._calls, self._asked, self._checks = calls, asked, checks
        self._segments: Mapping[str | None, Sequence[Call]] = {None: calls}
        if asked.by is not None:
            parts = defaultdict(list)
            for call in calls:
                if call.segment is not None:
                    parts[call.segment].append(call)
            self._segments = {name: parts[name] for name in sorted(parts)}
        self._cuts = {
            (segment, action): _cuts_of(
                its if action is None else [each for each in its if each.action == action]
            )
            for segment, its in self._segments.items()
            for action in asked.risks
        }

    def could_certify(self, attempt: int) -> bool:
        """Whether any part would pass if all of its calls were right. It looks at no label."""
        tested, shared = self._tested(attempt)
        return any(self._could_pass(segment, attempt, shared) for segment in tested)

    def certify(self, attempt: int) -> Findings:
        found, (tested, shared) = Findings(), self._tested(attempt)
        for segment in tested if self._asked.by else (None,):
            self._certify_segment(found, segment, attempt, shared)
        if self._asked.by:
            self._name_the_thin(found, tested, attempt, shared)
        if (rest := len(found.gaps) - _GAPS_SHOWN) > 1:
            found.gaps[_GAPS_SHOWN:] = [
                Caveat(code="limit_not_certified", message=f"{rest:,} more limits were not certified.")
            ]
        return found

    def act_rate(self, found: Findings) -> float:
        if self._asked.is_single and found.limits and all(each.even for each in self._calls):
            return found.cuts[found.limits[0]].acts / len(self._calls)
        even = [each for each in self._calls if each.even] or self._calls
        return sum(would_act(found.limits, even)) / (len(even) or 1)

    def describe(self, found: Findings, attempt: int) -> str:
        if not found.limits:
            return "Not certified: " + " ".join(each.message for each in found.gaps)
        if self._asked.is_single:
            return describe_cut(found.cuts[found.limits[0]], len(self._calls), self._asked.max_risk, attempt)
        cuts = [found.cuts[each] for each in found.limits if each.kind == "risk"]
        return (
            f"Certified, with {percent(confidence_after(attempt))} confidence that these limits hold together. "
            f"{describe_limits(found.limits)} Any other call is held. "
            f"{describe_acts(cuts, len(self._calls), 'would act')}"
        )

    def _tested(self, attempt: int) -> tuple[list[str | None], int]:
        """Return the segments worth testing, and how many limits they make. A thin one takes no share."""
        each = len(self._asked.risks) + len(self._asked.missed)
        tested = [segment for segment in self._segments if self._could_pass(segment, attempt, each)]
        return tested, each * max(1, len(tested))

    def _could_pass(self, segment: str | None, attempt: int, shared: int) -> bool:
        risks = self._asked.risks.items()
        return any(
            Walk(risk, attempt, shared).could_pass(self._cuts[segment, action]) for action, risk in risks
        )

    def _certify_segment(self, found: Findings, segment: str | None, attempt: int, shared: int) -> None:
        place = "" if segment is None else f" in the segment {show(segment)}"
        missed = [
            Limit(kind="missed", share=share, word=word, segment=segment)
            for word, share in self._asked.missed.items()
        ]
        floors = {each: self._floor(found, each, significance(attempt) / shared, place) for each in missed}
        passed = []
        for action, risk in self._asked.risks.items():
            walk, cuts = Walk(risk, attempt, shared), self._cuts[segment, action]
            of = place if action is None else f" of the action {show(action)}{place}"
            floor, binding = max(
                ((floor, each.word) for each, floor in floors.items() if each.word != action),
                default=(-math.inf, None),
            )
            if best := walk.lowest_passing(cuts, above=floor):
                passed.append(
                    Limit(kind="risk", share=risk, word=action, segment=segment, threshold=best.threshold)
                )
                found.cuts[passed[-1]] = best
            elif not walk.lowest_passing(cuts):
                more, why = walk.what_is_missing(cuts, of)
                why += " Such calls are held." * bool(of)
                found.lack(
                    "limit_not_certified",
                    why,
                    more and more * (len(self._calls) / cuts[-1].acts if cuts else 1),
                )
            elif floor < math.inf:
                message = (
                    f"The calls{of} are within their risk only at thresholds that miss too much of {show(binding)}. "
                    "Allow more to be missed, or improve the model."
                )
                found.lack("limit_not_certified", message, None)
        critic = _Critic(self._segments[segment], self._checks)
        for limit in [*passed, *missed]:
            if contradiction := next(filter(None, critic.objections(limit, passed, place, shared)), None):
                found.lack("audits_contradict", contradiction, None)
                passed = [
                    each
                    for each in passed
                    if (each != limit if limit.kind == "risk" else each.word == limit.word)
                ]
        found.limits += passed and [*passed, *missed]

    def _floor(self, found: Findings, limit: Limit, level: float, place: str) -> float:
        """Return the confidence that other actions' thresholds must be above, by an exact binomial bound."""
        calls = [each for each in self._segments[limit.segment] if each.even]
        cases = sum(each.label == limit.word for each in calls)
        suspects = sorted(
            (
                (each.confidence or 0.0, each.label == UNKNOWN)
                for each in calls
                if each.label in (limit.word, UNKNOWN)
                and each.action != limit.word
                and (each.action in self._asked.risks or not self._asked.is_per_action)
            ),
            reverse=True,
        )

        def fails(misses: int) -> bool:
            unlabelled = sum(blank for _, blank in suspects[:misses])
            return risk_p_value(acts=cases + unlabelled, wrong=misses, max_risk=limit.share) > level

        too_many = bisect_left(range(len(suspects) + 1), True, key=fails)
        if too_many:
            return suspects[too_many - 1][0] if too_many <= len(suspects) else -math.inf
        more = acts_needed(limit.share, level=level) - cases
        in_all = more * len(self._calls) / max(cases, 1)
        message = (
            f"{plural(cases, 'labelled case')}{place} whose truth is {show(limit.word)} cannot show that at most "
            f"{percent(limit.share)} are missed, so every other action is held. It takes at least {more:,} more of "
            f"those, and more if some were missed"
        )
        found.lack(
            "too_few_of_a_class",
            message + f": about {in_all:,.0f} more labels, drawn at random." if cases else f"{message}.",
            in_all,
        )
        return math.inf

    def _name_the_thin(
        self, found: Findings, tested: Sequence[str | None], attempt: int, shared: int
    ) -> None:
        sizes = {name: len(its) for name, its in self._segments.items() if name not in tested}
        each = len(self._asked.risks) + len(self._asked.missed)
        fewest = Walk(self._asked.max_risk, attempt, shared + each * bool(tested)).fewest_labels()
        if sizes:
            largest = max(sizes, key=sizes.__getitem__)
            more = max(1, fewest - sizes[largest])
            message = (
                f"There are too few labels in the segment {some_names(tuple(sizes), 'or')}, so its calls are held. "
                f"{show(largest)} has {sizes[largest]:,}, and needs at least {more:,} more."
            )
            found.lack("thin_segment", message, more * len(self._calls) / sizes[largest])
        if (outside := len(self._calls) - sum(map(len, self._segments.values()))) or not self._calls:
            message = f"{plural(outside, 'labelled case')} had no {self._asked.by}, and such calls are held."
            message = message if outside else "No case has a label."
            found.lack("no_segment", f"{message} A segment needs at least {fewest:,} labels.", fewest)


@dataclass(frozen=True)
class _Critic:
    """What speaks against the limits that one segment's `calls` earned."""

    calls: Sequence[Call]
    checks: Checks

    def objections(
        self, limit: Limit, passed: Sequence[Limit], place: str, shared: int
    ) -> Iterator[str | None]:
        checks = self.checks

        def judged(audits: Sequence[Call]) -> list[tuple[Call, bool]]:
            covered = [
                each for each in audits if each.segment == limit.segment and each.action in self._actions
            ]
            return _audits_of(limit, passed, covered)

        own = judged(checks.own)
        if self._has_logged and (found := _over_the_limit(limit, own, _CONTRADICTED_AT)):
            yield (
                f"The policy's own audits contradict the logged pairs{place}: {found}. "
                "To use its audits alone, give the policy's name as the group."
            )
        yield against_the_past(limit, own, place, shared, broken=checks.broken)
        if not self._has_logged:
            return
        for name, its in checks.others.items():
            audits, rivals = judged(its), len(checks.others) * shared
            if found := _over_the_limit(limit, audits, _CONTRADICTED_AT / rivals) or _drift(
                limit, audits, rivals
            ):
                yield (
                    f"The audits of the policy {show(name)} contradict the logged pairs{place}: {found}. {_SINCE} "
                    "If this policy has another kind of case, name its pairs' group, or label its own held calls."
                )
        if found := _newest_over_the_limit(limit, _audits_of(limit, passed, self._by_age), shared):
            yield (
                f"The newest labels contradict the earlier ones{place}: {found}. {_SINCE}"
                + " A pair with no judged_at dates from its import."
                * any(each.undated for each in self.calls)
            )

    @cached_property
    def _actions(self) -> set[str]:
        return {each.action for each in self.calls}

    @cached_property
    def _has_logged(self) -> bool:
        return not all(each.ruled for each in self.calls)

    @cached_property
    def _by_age(self) -> list[Call]:
        """Calls that are all of one age have no newest."""
        if len(set(map(attrgetter("made_at"), self.calls))) < 2:
            return []
        # Blanks count as wrong elsewhere, but the newest calls are the likeliest to have no label yet.
        return sorted((each for each in self.calls if each.label != UNKNOWN), key=attrgetter("made_at"))


def would_act(limits: Sequence[Limit], calls: Sequence[Call]) -> list[bool]:
    if limits and limits[0].word is None and limits[0].segment is None:
        lowest = limits[0].threshold or 0.0
        return [(each.confidence or 0.0) >= lowest for each in calls]
    thresholds = {}
    for kind in {(each.action, each.segment) for each in calls}:
        limit = risk_limit_for(limits, *kind)
        thresholds[kind] = math.inf if limit is None else limit.threshold or 0.0
    return [(each.confidence or 0.0) >= thresholds[each.action, each.segment] for each in calls]


def _cuts_of(calls: Sequence[Call]) -> list[Cut]:
    wrong = [each.confidence or 0.0 for each in calls if each.label != each.action]
    return to_cuts([each.confidence or 0.0 for each in calls], wrong)


def _audits_of(limit: Limit, passed: Sequence[Limit], own: Sequence[Call]) -> list[tuple[Call, bool]]:
    """Return the calls that a limit is about, oldest first, each with whether it would have been within it."""
    verdicts = (
        (call, verdict_on(limit, call.action, call.label or UNKNOWN, acted=acted))
        for call, acted in zip(own, would_act(passed, own), strict=True)
        if call.even or limit.kind == "risk"
    )
    return [(call, correct) for call, correct in verdicts if correct is not None]


def _over_the_limit(limit: Limit, audits: Sequence[tuple[Call, bool]], level: float) -> str | None:
    wrong, cases = sum(not correct for _, correct in audits), len(audits)
    if wrong <= cases * limit.share or excess_p_value(acts=cases, wrong=wrong, max_risk=limit.share) > level:
        return None
    return f"{wrong:,} of its {_against(limit, wrong, cases)}"


def _newest_over_the_limit(limit: Limit, calls: Sequence[tuple[Call, bool]], shared: int) -> str | None:
    """A stretch takes all the calls of one instant or none, since a file's rows are in no known order."""
    chances: dict[int, float] = {}
    shortest = _SHORTEST_STRETCH
    while shortest < len(calls):
        start = bisect_left(calls, calls[-shortest][0].made_at, key=lambda each: each[0].made_at)
        cases, wrong = len(calls) - start, sum(not correct for _, correct in calls[start:])
        # Groups are often imported one by one. A new group that does worse is warned of, and is no drift.
        if not {call.group for call, _ in calls[start:]}.isdisjoint(call.group for call, _ in calls[:start]):
            chances[cases] = excess_p_value(acts=cases, wrong=wrong, max_risk=limit.share)
        shortest = 2 * cases
    if not chances or min(chances.values()) > _DRIFTED_AT / len(chances) / shared:
        return None
    return _describe_last(limit, calls, min(chances, key=chances.__getitem__))


def against_the_past(
    limit: Limit,
    audits: Sequence[tuple[Call, bool]],
    place: str = "",
    shared: int = 1,
    *,
    broken: Collection[int] = (),
    of_a_file: bool = False,
) -> str | None:
    """A new certificate gets a new watch. Without this, learning every night would hide a drift for months."""
    past, step = ("the history", _WITHOUT_THE_FILE) if of_a_file else ("the earlier ones", _SINCE)
    found = _drift(limit, audits, shared, broken)
    return found and f"The policy's recent audits contradict {past}{place}: {found}. {step}"


def _drift(
    limit: Limit, audits: Sequence[tuple[Call, bool]], shared: int, broken: Collection[int] = ()
) -> str | None:
    last = max((call.under or 0 for call, _ in audits), default=0)
    bets = young = Bets()  # a young watch is quicker, so the last certificate's is replayed too
    for call, correct in audits:
        bets = bets.after(limit.share, correct=correct)
        if young.audits or call.under == last:
            young = young.after(limit.share, correct=correct)
    # A watch breaks just over its level, so one audit more or less would undo that. Doubt must end too.
    if max(bets.level, young.level) < ALARM_LEVEL * shared and not (last in broken and bets.in_doubt):
        return None
    stretches = enumerate(accumulate(int(not correct) for _, correct in reversed(audits)), start=1)
    cases, _ = max(stretches, key=lambda each: (each[1] - each[0] * limit.share) / math.sqrt(each[0]))
    return _describe_last(limit, audits, cases)


def _describe_last(limit: Limit, calls: Sequence[tuple[Call, bool]], cases: int) -> str:
    wrong, began = sum(not correct for _, correct in calls[-cases:]), calls[-cases][0].made_at
    return f"{wrong:,} of the last {_against(limit, wrong, cases)}. That began at {format_instant(began)}"


def _against(limit: Limit, wrong: int, cases: int) -> str:
    what = f"{show(limit.word)} " if limit.word else ""
    found = "cases would be missed" if limit.kind == "missed" else "acts would be wrong"
    return f"{cases:,} {what}{found} ({percent(wrong / cases)}), against a limit of {percent(limit.share)}"
