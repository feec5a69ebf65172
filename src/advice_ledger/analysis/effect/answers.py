"""One answer for each kind of advice, from the best evidence that there is for it."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from enum import StrEnum

from advice_ledger.analysis.effect import prose
from advice_ledger.analysis.effect.comparison import UNDER_TRIAL, GroupEffect, describe_left_out
from advice_ledger.analysis.effect.plain import EffectFinding
from advice_ledger.analysis.effect.trials import TrialResult
from advice_ledger.results import Result
from advice_ledger.text import listed, plural, show


class KnownFrom(StrEnum):
    TRIAL = "trial"
    COMPARISON = "comparison"
    DESCRIPTION = "description"
    NOTHING = "nothing"


@dataclass(frozen=True, kw_only=True, slots=True)
class Answer(Result):
    """Whether the advice on one check worked. The texts are for people, and `result` has their figures.

    `notes` has its warnings, and what the other evidence says.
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


_FIRST = (EffectFinding.HARMS, EffectFinding.HELPS, EffectFinding.INCONCLUSIVE, EffectFinding.REFUSED)


def give_answers(comparisons: Sequence[GroupEffect], trials: Sequence[TrialResult]) -> list[Answer]:
    compared = {each.group: each for each in comparisons}
    tried = defaultdict[str | None, list[TrialResult]](list)
    for each in trials:
        tried[each.trial.check_key].append(each)
    answers = (_give_answer(key, compared.get(key), tried[key]) for key in {*compared, *tried})
    return sorted(answers, key=lambda each: (_FIRST.index(each.finding), not each.check_key, each.check_key))


def summarise_answers(answers: Sequence[Answer]) -> str:
    """Say in one sentence how many kinds of advice help, harm or are not known yet."""
    if len(answers) == 1:
        finding = answers[0].finding
        return prose.headline(EffectFinding.INCONCLUSIVE if finding is EffectFinding.REFUSED else finding)
    helps, harms = (sum(each.finding is finding for each in answers) for finding in _FIRST[1::-1])
    counts = (
        (helps, "helps", "help"),
        (harms, "harms", "harm"),
        (len(answers) - helps - harms, "is not known yet", "are not known yet"),
    )
    parts = listed(plural(*each) for each in counts if each[0])
    return f"Of {len(answers):,} kinds of advice, {parts}."


def _give_answer(
    check_key: str | None, comparison: GroupEffect | None, trials: Sequence[TrialResult]
) -> Answer:
    """Go by the newest trial with an estimate, however weak: a comparison can be wrong at any size."""
    newest_first = sorted(trials, key=lambda each: each.trial.started_at, reverse=True)
    results: list[TrialResult | GroupEffect] = [*newest_first, *filter(None, [comparison])]
    best = min(results, key=lambda each: list(KnownFrom).index(_known_from(each)))
    others = (each for each in results if each is not best)
    return Answer(
        check_key=check_key,
        finding=best.finding,
        known_from=_known_from(best),
        how_much=best._say_size(),
        how_we_know=_how_we_know(best),
        worth=prose.say_worth(best),
        what_next=best._say_next(),
        notes=(
            *(each.message for each in best.warnings if each.code != UNDER_TRIAL),
            *_who_is_missing(best),
            *_also(others, best),
        ),
        result=best,
    )


def _known_from(result: TrialResult | GroupEffect) -> KnownFrom:
    if isinstance(result, TrialResult):
        return KnownFrom.NOTHING if result.effect is None else KnownFrom.TRIAL
    if result.effect is not None:
        return KnownFrom.COMPARISON
    return KnownFrom.NOTHING if result.description is None else KnownFrom.DESCRIPTION


def _how_we_know(result: TrialResult | GroupEffect) -> str:
    if isinstance(result, TrialResult):
        if result.effect is None:
            return f"The trial {show(result.trial.name)}, which has no estimate yet."
        return (
            f"The trial {show(result.trial.name)}, with {plural(result.advised.subjects, 'subject')} advised "
            f"and {result.withheld.subjects:,} withheld at random."
        )
    if result.effect is None:
        return "No evidence yet." if result.description is None else "Only a description."
    return (
        f"A comparison of {plural(result.adopted.subjects, 'subject')} that adopted it with "
        f"{result.dismissed.subjects:,} that dismissed it."
    )


def _who_is_missing(result: TrialResult | GroupEffect) -> Iterator[str]:
    """An answer that leaves out a fifth of the subjects may not speak for the rest."""
    if isinstance(result, GroupEffect) and (result.interval or result.description):
        compared = result.adopted.subjects + result.dismissed.subjects
        if 4 * sum(result.left_out.values()) >= compared:
            yield describe_left_out(result)


def _also(others: Iterator[TrialResult | GroupEffect], best: TrialResult | GroupEffect) -> Iterator[str]:
    for each in others:
        if isinstance(each, TrialResult):
            said = prose.paragraph(prose.headline(each.finding), each._say_size() or each._say_next())
            yield f"The trial {show(each.trial.name)}: {said}"
        elif each.finding is not best.finding and each.finding in (EffectFinding.HELPS, EffectFinding.HARMS):
            yield (
                f"A comparison of adopters and dismissers says that it {each.finding}, but they chose for "
                "themselves, so the trial counts for more."
            )
