"""From a policy's past calls to a certificate: which calls count, and what must be said about the rest."""

import hashlib
from array import array
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from datetime import datetime
from functools import cached_property
from itertools import compress
from operator import attrgetter
from typing import Any

from advice_ledger import __version__
from advice_ledger.gate.certificate import (
    SIGNIFICANCE,
    acts_needed,
    confidence_after,
    excess_p_value,
    percent,
    risk_p_value,
    significance,
)
from advice_ledger.gate.certifying import NO_CHECKS, Certifier, Checks, against_the_past, would_act
from advice_ledger.gate.checks import passes_checks
from advice_ledger.gate.evidence import PastCase
from advice_ledger.gate.learning import LearnedSettings, Provenance, learn_settings, refuse_settings
from advice_ledger.gate.limits import UNKNOWN, Asked, Limit, some_names
from advice_ledger.gate.sampling import Call
from advice_ledger.gate.scope import THRESHOLD, Certificate, PolicyTerms
from advice_ledger.gate.settings import GateSettings
from advice_ledger.results import Caveat
from advice_ledger.text import plural, show
from advice_ledger.values import canonical_json

# An action or a source with fewer cases would be riding on the others' record.
_ENOUGH_OF_A_KIND = 10
_WORST_SHOWN = 3
# Each optional field of the evidence, and the bar that reads it.
_OPTIONAL_FIELDS = {"support": "min_support", "score": "alpha"}


@dataclass(frozen=True, kw_only=True, slots=True)
class History:
    """`source` is set if the calls were chosen by it. `sources` is as in a `Certificate`.

    `checks` may speak against them. A file's cases have no dates, so they also come with the hashes of the
    histories whose certificates were `disproved`.
    """

    labelled: Sequence[Call]
    pending: Sequence[Call]
    source: str | None
    sources: tuple[str | None, ...] | None
    warnings: tuple[Caveat, ...]
    unsettled: int = 0
    checks: Checks = NO_CHECKS
    of_a_file: bool = False
    disproved: frozenset[str] = frozenset()


@dataclass(frozen=True)
class Lesson:
    """A history, and the terms on which to learn from it. `options` go into the provenance."""

    history: History
    by_threshold: bool
    asked: Asked
    seed: int
    base: GateSettings
    options: Mapping[str, Any]

    @cached_property
    def keys(self) -> list[str]:
        return [each.id for each in self.history.labelled]

    @cached_property
    def digest(self) -> str:
        """What is equal for two attempts that must come out the same."""
        calls = self.history.labelled
        how = () if self.by_threshold else (self.seed, self.base.require_calibration)
        found = hashlib.sha256(canonical_json([self.asked.max_risk, self.asked.as_options(), how]).encode())
        found.update(array("d", [each.confidence or 0.0 for each in calls]))
        columns = [self.keys, [each.action for each in calls], [each.label or "" for each in calls]]
        if not self.asked.is_single:
            columns.append([f"{each.even:d}{each.segment}" for each in calls])
        for column in columns:
            found.update("\0".join(column).encode())
        return found.hexdigest()

    def earlier_digest(self) -> str | None:
        """Return what earlier releases called this attempt, if they could make it."""
        if not (self.by_threshold and self.asked.is_single):
            return None
        calls = [
            (each.id, each.action, each.confidence, each.label == each.action)
            for each in self.history.labelled
        ]
        return hashlib.sha256(canonical_json([self.asked.max_risk, (), calls]).encode()).hexdigest()

    def is_an_attempt(self, attempt: int) -> bool:
        """With too few cases to certify even if all were right, trying costs no confidence."""
        if self.by_threshold:
            return self._certifier.could_certify(attempt)
        cases = len(self.history.labelled)
        return cases - cases // 2 >= acts_needed(self.asked.max_risk, level=significance(attempt))

    def learn(self, attempt: int) -> LearnedSettings:
        if self.by_threshold:
            learned = self._certify_thresholds(attempt)
        else:
            cases = (
                PastCase(evidence=each.evidence or {}, action=each.action, correct=each.label == each.action)
                for each in self.history.labelled
            )
            learned = learn_settings(cases, self.asked.max_risk, self.seed, base=self.base, attempt=attempt)
            if learned.certified and (why := self._contradiction(learned)):
                afresh = 2 * learned.acts_needed - 1 if self.history.of_a_file else None
                learned = refuse_settings(learned, self.base, why, afresh)
        return replace(
            learned,
            provenance=replace(learned.provenance, source=self.history.source, options=self.options),
            pending=len(self.history.pending),
            warnings=(*self.history.warnings, *learned.warnings, *_doubts(self, learned)),
        )

    def _contradiction(self, learned: LearnedSettings) -> str | None:
        history = self.history
        if learned.provenance.history_hash in history.disproved:
            return (
                "Audits broke the certificate that this history earned. Label the held calls and learn from "
                "those, or give a history of cases since the break."
            )
        own = [each for each in history.checks.own if each.source in (history.sources or ())]
        actions = {each.action for each in history.labelled}
        acts = [each for each in _passing(own, learned.settings) if each.action in actions]
        return against_the_past(
            Limit(kind="risk", share=self.asked.max_risk),
            [(each, each.label == each.action) for each in acts],
            broken=history.checks.broken,
            of_a_file=history.of_a_file,
        )

    @cached_property
    def _certifier(self) -> Certifier:
        return Certifier(self.history.labelled, self.asked, self.history.checks)

    def _certify_thresholds(self, attempt: int) -> LearnedSettings:
        cases, risk, level = len(self.history.labelled), self.asked.max_risk, significance(attempt)
        found = self._certifier.certify(attempt)
        counts = [each for each in found.needed if each is not None]
        # Segments and actions pass one by one, but every floor must be found first.
        needed = 0 if found.limits else (max if self.asked.missed else min)(counts, default=None)
        one_for_all = found.limits and not (self.asked.is_per_action or self.asked.by)
        return LearnedSettings(
            certified=bool(found.limits),
            settings=self.base,
            acts_needed=acts_needed(risk, level=level),
            acts_needed_at_half_risk=acts_needed(risk, error_rate=risk / 2, level=level),
            summary=self._certifier.describe(found, attempt) + _describe_origin(self.history),
            threshold=found.limits[0].threshold if one_for_all else None,
            limits=tuple(found.limits),
            labels_needed=needed,
            warnings=tuple(found.gaps) if found.limits else (),
            provenance=Provenance(
                history_hash=self.digest,
                seed=self.seed,
                max_risk=risk,
                confidence=confidence_after(attempt),
                ordering_cases=0,
                testing_cases=cases,
                tested=(),
                act_rate=self._certifier.act_rate(found),
                package_version=__version__,
                attempt=attempt,
                cases_needed=None if needed is None else cases + needed,
            ),
        )


def to_history(
    calls: Sequence[Call], source: str | None, warnings: Iterable[Caveat] = (), *, per_action: bool = False
) -> History:
    """Set aside the pending calls, and those of a kind too rare to have earned anything."""
    labelled, notes = [each for each in calls if each.label], list(warnings)
    pending = [each for each in calls if not each.label] if len(labelled) < len(calls) else []
    kinds: dict[str, Callable[[Call], str | None]] = {}
    if not per_action:
        kinds["of the action"] = attrgetter("action")
    if source is None:
        kinds["from the source"] = attrgetter("source")
    if calls and calls[0].evidence:
        kinds["with no"] = lambda call: " or ".join(_lacking(call))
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
    sources = _in_order({each.source for each in labelled} if source is None else {source})
    return History(labelled=labelled, pending=pending, source=source, sources=sources, warnings=tuple(notes))


def issue(
    history: History,
    settings: GateSettings,
    provenance: Provenance,
    *,
    version: int,
    fingerprint: str,
    terms: PolicyTerms,
    earned_at: datetime,
    threshold: float | None = None,
    limits: tuple[Limit, ...] = (),
) -> Certificate:
    """Return the certificate that certified settings, or certified limits, earn."""
    calls, by_threshold = history.labelled, fingerprint == THRESHOLD
    lacking = (
        set(_OPTIONAL_FIELDS)
        if by_threshold or not calls
        else {field for each in calls for field in _lacking(each)}
    )
    named = {each.word for each in limits if each.kind == "risk" and each.word}
    return Certificate(
        version=version,
        max_risk=max((each.share for each in limits if each.kind == "risk"), default=provenance.max_risk),
        confidence=provenance.confidence,
        attempt=provenance.attempt,
        threshold=threshold,
        fingerprint=fingerprint,
        terms=terms,
        actions=tuple(sorted(named or {each.action for each in calls})) or None,
        sources=history.sources or None,
        evidence_fields=tuple(
            field
            for field, bar in _OPTIONAL_FIELDS.items()
            if field not in lacking and getattr(settings, bar)
        ),
        cases=provenance.ordering_cases + provenance.testing_cases,
        act_rate=provenance.act_rate,
        limits=limits,
        by=provenance.options.get("by"),
        groups=_in_order({each.group for each in calls if not each.ruled}) if by_threshold else (),
        earned_at=earned_at,
    )


def _passing(calls: Sequence[Call], settings: GateSettings) -> list[Call]:
    return [each for each in calls if each.evidence and passes_checks(each.evidence, settings, each.action)]


def _in_order(names: Iterable[str | None]) -> tuple[str | None, ...]:
    return tuple(sorted(names, key=lambda name: name or ""))


def _lacking(call: Call) -> list[str]:
    return [field for field in _OPTIONAL_FIELDS if call.evidence and getattr(call.evidence, field) is None]


def _describe_origin(history: History) -> str:
    if history.source is None:
        return ""
    logged = [each.group for each in history.labelled if not each.ruled]
    own, groups = len(history.labelled) - len(logged), _in_order(set(logged))
    whose = (
        "with no group"
        if groups == (None,)
        else (f"of the {'groups' if groups[1:] else 'group'} {some_names(groups, unnamed='(none)')}")
    )
    used = [f"{own:,} of the policy's audits"] * bool(own) + [
        f"{plural(len(logged), 'logged pair')} {whose}"
    ] * bool(logged)
    return f" The source is {show(history.source)}." + f" It used {' and '.join(used)}." * bool(used)


def _doubts(lesson: Lesson, learned: LearnedSettings) -> Iterator[Caveat]:
    history, asked = lesson.history, lesson.asked
    pending, risk = plural(len(history.pending), "audit"), learned.provenance.max_risk
    if not learned.certified:
        if history.pending:
            message = f"{pending} had no label yet. Labelling those may change the result."
            yield Caveat(code="depends_on_pending", message=message)
        return

    def acting(calls: Sequence[Call]) -> list[Call]:
        if lesson.by_threshold:
            return list(compress(calls, would_act(learned.limits, calls)))
        return _passing(calls, learned.settings)

    acts, unknown = acting(history.labelled), len(acting(history.pending))
    wrong = [each for each in acts if each.label != each.action]
    at_worst = risk_p_value(acts=len(acts) + unknown, wrong=len(wrong) + unknown, max_risk=risk)
    # A few pending calls can sink a narrower limit that the risk over all acts would shrug off.
    if unknown and (at_worst > significance(learned.provenance.attempt) or not asked.is_single):
        verb = "would" if asked.is_single else "could"
        yield Caveat(
            code="depends_on_pending",
            message=f"{pending} had no label yet, and the certificate depends on them: it {verb} fail if they "
            "proved wrong. It holds only if labels come in whether or not a call was right. If outcomes take "
            "time, give the policy settle_days.",
        )
    if lesson.by_threshold:
        yield from _mostly_missed(history.labelled, wrong, asked)
    if lesson.by_threshold and asked.by is None:
        mend = "to bound each group, certify by 'group'"
        yield from _over_the_risk("group", acts, wrong, risk, "The group {} alone", mend)
    if not asked.is_per_action:
        mend = "give each action its own max_risk" if lesson.by_threshold else "give it a policy of its own"
        yield from _over_the_risk("action", acts, wrong, risk, "{} alone", f"{mend} to bound it")


def _over_the_risk(
    field: str, acts: Sequence[Call], wrong: Sequence[Call], risk: float, subject: str, mend: str
) -> Iterator[Caveat]:
    made, errors = Counter(map(attrgetter(field), acts)), Counter(map(attrgetter(field), wrong))
    chances = {
        name: excess_p_value(acts=made[name], wrong=count, max_risk=risk) for name, count in errors.items()
    }
    for name in sorted(chances, key=chances.__getitem__)[:_WORST_SHOWN]:
        if chances[name] < SIGNIFICANCE / len(made):
            yield Caveat(
                code=f"{field}_over_risk",
                message=f"The {percent(risk)} is over all acts together. {subject.format(show(name or '(none)'))} was "
                f"wrong in {errors[name]:,} of {plural(made[name], 'act')}; {mend}.",
            )


def _mostly_missed(calls: Sequence[Call], wrong: Sequence[Call], asked: Asked) -> Iterator[Caveat]:
    cases = Counter([each.label for each in calls if each.even])
    missed = Counter(each.label for each in wrong if each.even and each.label not in (UNKNOWN, *asked.missed))
    most = [
        word
        for word, count in missed.most_common()
        if cases[word] >= _ENOUGH_OF_A_KIND and 2 * count > cases[word]
    ]
    if most:
        word = most[0]
        others = f" The same goes for {some_names(tuple(most[1:]))}." if most[1:] else ""
        yield Caveat(
            code="class_mostly_missed",
            message=f"Of the {cases[word]:,} cases whose truth is {show(word)}, the gate would act with another word "
            f"on {missed[word]:,} ({percent(missed[word] / cases[word])}).{others} "
            "To bound that, give max_missed.",
        )
