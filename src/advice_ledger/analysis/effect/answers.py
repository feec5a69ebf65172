"""One answer for each kind of advice, from the best evidence that there is for it, and what to do about it."""

from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from enum import StrEnum
from typing import Any

from advice_ledger.analysis.effect import prose
from advice_ledger.analysis.effect.comparison import UNDER_TRIAL, GroupEffect
from advice_ledger.analysis.effect.conclusion import Conclusion, KnownFrom, is_counted, with_doubts_of
from advice_ledger.analysis.effect.plain import EffectFinding
from advice_ledger.analysis.effect.settings import grave_among
from advice_ledger.analysis.effect.trials import TrialResult
from advice_ledger.analysis.groups import noun_of
from advice_ledger.results import Caveat, Result
from advice_ledger.text import listed, plural, show


class AnswerAction(StrEnum):
    STOP = "stop"
    KEEP = "keep"
    FIND_OUT = "find_out"


@dataclass(frozen=True, kw_only=True, slots=True)
class Answer(Result):
    """Whether the advice on one check worked, and so which `action` to take and `why`.

    The texts are for people, and `result` has their figures. `notes` has the text of the `warnings`, and what
    the other evidence says. Asked `by` something, it has an answer for each of its `groups`.
    """

    check_key: str | None
    finding: EffectFinding
    known_from: KnownFrom
    how_much: str | None
    how_we_know: str
    worth: str | None
    what_next: str | None
    notes: tuple[str, ...]
    result: TrialResult | GroupEffect
    title: str | None = None
    action: AnswerAction = AnswerAction.FIND_OUT
    why: str = ""
    net: float | None = None
    net_interval: tuple[float, float] | None = None
    currency: str | None = None
    warnings: tuple[Caveat, ...] = ()
    stopped: bool = False
    other_trials: tuple[TrialResult, ...] = ()
    by: str | None = None
    group: str | None = None
    groups: "tuple[Answer, ...]" = ()
    groups_differ: bool | None = None
    difference: str | None = None

    def describe(self) -> str:
        """Say what to do and why, how we know, and what it was worth."""
        said = self.how_much, self.how_we_know, self.worth, self.what_next, self.difference
        return prose.paragraph(say_action(self), *said, *self.notes)


def say_action(answer: Answer) -> str:
    if answer.title in (None, answer.check_key):
        return f"{prose.ACTIONS[answer.action]}. {answer.why}"
    about = " about" * (answer.action is AnswerAction.FIND_OUT)
    return f'{prose.ACTIONS[answer.action]}{about} "{answer.title}". {answer.why}'


def say_doubts(group: GroupEffect | TrialResult, whole: Conclusion) -> str:
    """Say why a group has no estimate, or what to beware of in it alone."""
    if group.refusal_codes:
        return group._say_next() or ""
    return prose.paragraph(*(each.message for each in group.warnings if each not in whole.warnings))


_DECIDED = (EffectFinding.HARMS, EffectFinding.HELPS, EffectFinding.RAISES, EffectFinding.LOWERS)
_FIRST = (*_DECIDED, EffectFinding.INCONCLUSIVE, EffectFinding.REFUSED)


def give_answer(
    check_key: str | None,
    title: str | None,
    comparison: GroupEffect | None,
    trials: Sequence[TrialResult],
    *,
    by: str | None = None,
    groups: Sequence[GroupEffect] = (),
) -> Answer:
    """Go by the most precise trial with an estimate, however weak: a comparison can be wrong at any size."""
    results: list[TrialResult | GroupEffect] = [*sorted(trials, key=trial_rank), *filter(None, [comparison])]
    best = min(results, key=lambda each: (list(KnownFrom).index(each._known_from()), _is_spent(each)))
    parts: Sequence[TrialResult | GroupEffect] = groups
    others = [each for each in results if each is not best]
    doubts = list(_disagreements(best, others))
    if isinstance(best, TrialResult):
        parts, best = best.groups, replace(best, groups=())
        if by and groups and not parts:
            message = f"The trial's assignments have no {show(noun_of(by))}, so it has no answer for each."
            doubts.append(Caveat(code="groups_not_known", message=message))
    answer = answer_from(
        replace(best, warnings=(*doubts, *best.warnings)) if doubts else best,
        check_key=check_key,
        title=title,
        by=by,
        groups={each.group: each for each in parts},
    )
    return replace(
        answer,
        notes=(*answer.notes, *_also(others, best)),
        stopped=isinstance(best, TrialResult) and best.trial.stopped_at is not None,
        other_trials=tuple(replace(each, groups=()) for each in others if isinstance(each, TrialResult)),
    )


def answer_from(
    result: Any,
    *,
    check_key: str | None,
    title: str | None = None,
    by: str | None = None,
    groups: Mapping[str | None, Conclusion] | None = None,
) -> Answer:
    """Tell any kind of `Conclusion` as an answer."""
    from advice_ledger.analysis.effect.differences import compare_groups

    action, why, how = _choose_action(result)
    grave = grave_among(result.warnings, result.settings)
    warnings = (*grave, *(each for each in result.warnings if each.code != UNDER_TRIAL and each not in grave))
    if result.in_doubt:
        is_open = action is AnswerAction.FIND_OUT and result.headline not in _DECIDED
        why = prose.paragraph(why if is_open else None, prose.IN_DOUBT)
        action, how = AnswerAction.FIND_OUT, _say_how_to_settle(grave, result.settings.accept_warnings)
    # A sum of money with an unknown sign must not be ranked or added up.
    savings = None if result.higher_is_better is None else result.savings
    differ, difference = compare_groups(groups or {})
    return Answer(
        check_key=check_key,
        title=title or check_key,
        finding=result.headline,
        action=action,
        why=why,
        known_from=result._known_from(),
        how_much=result._say_size(),
        how_we_know=result._say_how_known(),
        worth=prose.say_worth(result),
        what_next=how,
        net=savings and savings.net,
        net_interval=savings and savings.net_interval,
        currency=result.currency,
        warnings=warnings,
        notes=(*(each.message for each in warnings), *filter(None, [result._say_who_is_missing()])),
        result=result,
        by=by,
        groups=tuple(
            replace(
                answer_from(with_doubts_of(result, each), check_key=check_key, title=title, by=by), group=name
            )
            for name, each in (groups or {}).items()
        ),
        groups_differ=differ,
        difference=difference,
    )


def _choose_action(result: Conclusion) -> tuple[AnswerAction, str, str | None]:
    """Return what to do, why, and how to find out more."""
    finding, how = result.headline, result._say_next()
    net = result.savings and result.savings.net_interval
    if result.design.is_cut_short and result.effect is not None:
        how = _say_log_is_short(result)
    if result.higher_is_better is None and result.effect is not None:
        return AnswerAction.FIND_OUT, prose.headline(result), how
    if finding is EffectFinding.HARMS:
        return AnswerAction.STOP, "It harms.", how
    if net and net[1] < 0:
        if how := _doubt_the_loss(result):
            return AnswerAction.FIND_OUT, "It seems to cost more than it is worth, but that is not sure.", how
        why = "It helps, but" if finding is EffectFinding.HELPS else "Even at its best,"
        return AnswerAction.STOP, f"{why} it costs more than it is worth.", None
    if finding is not EffectFinding.HELPS:
        return AnswerAction.FIND_OUT, "Whether it helps is not known yet.", how
    if net and net[0] < 0:
        return (
            AnswerAction.FIND_OUT,
            "It helps, but may cost more than it is worth.",
            _say_when_it_pays(result),
        )
    if net and net[0] < result.design.undecided * (result.settings.cost_per_adoption or 0):
        return AnswerAction.FIND_OUT, "It helps, but some of its costs may be missing from the log.", None
    is_priced = result.settings.cost_per_adoption is not None
    return AnswerAction.KEEP, "It helps, and is worth more than it costs." if is_priced else "It helps.", how


def _say_how_to_settle(grave: Sequence[Caveat], accepted: Sequence[str]) -> str:
    """Setting the list replaces it, so those that are `accepted` already are named again."""
    codes = ",".join(dict.fromkeys((*accepted, *(each.code for each in grave))))
    return (
        f"Look into the first note or warning below. If there is no mistake, set accept_warnings to {codes}."
    )


def _doubt_the_loss(result: Conclusion) -> str | None:
    """Say what to do if the best case would pay, had the log been whole and nobody in the other arm adopted."""
    savings, settings, design = result.savings, result.settings, result.design
    if savings is None:
        return None
    best = savings.avoided_interval[1] * (settings.cost_per_unit or 0)
    if best < min(design.dose, 1) * design.logged * savings.charged * (settings.cost_per_adoption or 0):
        return None
    if design.logged < min(design.dose, 1):
        return _say_log_is_short(result)
    return (
        "Those that went without it often adopted it too, at about the same time, which shrinks the "
        "effect. Withhold it from a random few for a whole follow-up, in a trial."
    )


def _say_log_is_short(result: Conclusion) -> str:
    return (
        f"The log covers only {result.design.logged:.0%} of the follow-ups' time, so it may show only part of "
        "an effect. Import the readings that are missing, if there are any."
    )


def _say_when_it_pays(result: Conclusion) -> str | None:
    if result.design.is_cut_short:
        return _say_log_is_short(result)
    if (savings := result.savings) is None or not savings.charged:
        return None
    limit = savings.avoided_interval[0] * (result.settings.cost_per_unit or 0) / savings.charged
    is_over = result.one_look or (isinstance(result, TrialResult) and result.trial.stopped_at)
    return (
        f"It surely pays if one adoption costs under {prose.money(limit, result.currency)}. "
        f"{'A new and larger trial' if is_over else 'Evidence from more subjects'} would narrow the range."
    )


def in_order(answers: Iterable[Answer]) -> list[Answer]:
    """Put what to stop first, then what to keep, and within each the most money. Currencies stay apart."""

    def place(each: Answer) -> tuple[object, ...]:
        money = (1, "", 0.0) if each.net is None else (0, each.currency or "", -abs(each.net))
        return (
            list(AnswerAction).index(each.action),
            money,
            _FIRST.index(each.finding),
            not each.check_key,
            each.check_key,
        )

    return sorted(answers, key=place)


def summarise_answers(answers: Sequence[Answer]) -> str:
    """Say in one sentence how many kinds of advice help, harm or are not known yet."""
    if len(answers) == 1:
        [only] = answers
        return (
            prose.headline(only.result)
            if only.finding in _DECIDED
            else "Whether the advice helps is not known yet."
        )
    counts = Counter(each.finding for each in answers)
    helps, harms = counts[EffectFinding.HELPS], counts[EffectFinding.HARMS]
    parts = (
        (helps, "helps", "help"),
        (harms, "harms", "harm"),
        (len(answers) - helps - harms, "is not known yet", "are not known yet"),
    )
    return f"Of {len(answers):,} kinds of advice, {listed(plural(*each) for each in parts if each[0])}."


def trial_rank(result: TrialResult) -> tuple[bool, float, float]:
    """Order trials by precision, with those in doubt last, and those with no estimate newest first."""
    error = (
        float("inf")
        if result.effect is None or not result.estimates
        else result.estimates.adjusted.standard_error
    )
    return result.in_doubt, error / _length(result), -result.trial.started_at.timestamp()


def _length(result: TrialResult) -> int:
    """A count grows with the time that it is taken over, and so does its error."""
    return result.trial.follow_up_days if is_counted(result.measure) else 1


def _is_spent(result: Conclusion) -> bool:
    return isinstance(result, TrialResult) and result.effect is None and result.trial.stopped_at is not None


def _disagreements(best: Conclusion, others: Iterable[Conclusion]) -> Iterator[Caveat]:
    from advice_ledger.analysis.effect.differences import margin_between

    for each in (other for other in others if not other.in_doubt):
        if isinstance(best, TrialResult) and isinstance(each, TrialResult) and each.effect is not None:
            opposite = best.headline is not each.headline and {best.headline, each.headline} <= set(_DECIDED)
            if opposite or abs(margin_between(best, each, scale=_length(best) / _length(each))) > 1:
                message = (
                    f"The trial {show(each.trial.name)} disagrees with this one by more than chance. "
                    "Find out what differed between them before you rely on either."
                )
                yield Caveat(code="trials_disagree", message=message)


def _also(others: Iterable[TrialResult | GroupEffect], best: Conclusion) -> Iterator[str]:
    for each in others:
        if isinstance(each, TrialResult):
            said = prose.paragraph(prose.headline(each), each._say_size() or each._say_next())
            yield f"The {'stopped ' * bool(each.trial.stopped_at)}trial {show(each.trial.name)}: {said}"
        elif each.headline is not best.headline and each.headline in _DECIDED:
            does = f"{each.headline} it" if each.higher_is_better is None else each.headline
            yield (
                f"A comparison of adopters and dismissers says that the advice {does}, but they chose for "
                "themselves, so the trial counts for more."
            )
