"""The best evidence on each kind of advice, from its trials and its comparison.

This and what it calls need numpy, so they are imported only when they are used.
"""

from collections import Counter, defaultdict
from collections.abc import Collection, Mapping, Sequence
from dataclasses import replace
from datetime import datetime
from functools import partial
from typing import TYPE_CHECKING, Any

from advice_ledger.analysis.effect.answers import Answer, give_answer, in_order, trial_rank
from advice_ledger.analysis.effect.choices import Choices
from advice_ledger.analysis.effect.comparison import GroupEffect
from advice_ledger.analysis.effect.curve import spread_over
from advice_ledger.analysis.effect.settings import COSTS, EffectSettings, Meanings, accepted_by_all
from advice_ledger.analysis.effect.trials import TrialResult
from advice_ledger.analysis.grading.settings import GradePolicy
from advice_ledger.analysis.groups import Grouping, Groups, check_by
from advice_ledger.ledger.cases import require_groups
from advice_ledger.ledger.comparisons import Comparer, has_label, no_comparison, refuse_unknown_key
from advice_ledger.ledger.measuring import Measurer
from advice_ledger.ledger.trial_results import is_empty, load_result, note_fixed_follow_up
from advice_ledger.store.effect.cases import load_sources
from advice_ledger.store.effect.choices import load_wordings
from advice_ledger.store.effect.trials import load_trials
from advice_ledger.store.grades.settings import load_meanings
from advice_ledger.text import is_blank

if TYPE_CHECKING:
    from sqlalchemy import Connection

_SUBJECTS_FOR_A_TITLE = 50
_LONGEST_TITLE = 100


def load_answers(
    connection: "Connection",
    policy: GradePolicy,
    now: datetime,
    names: Sequence[str] | None,
    given: Mapping[str, Any],
    asked_by: str | None,
) -> list[Answer]:
    by = None if asked_by is None or (checked := check_by(asked_by)) is Grouping.CHECK else str(checked)
    measurer, meanings = Measurer(connection, policy), load_meanings(connection, given)
    comparer, tried = Comparer(measurer, meanings, now), defaultdict[str, list[TrialResult]](list)
    for terms in load_trials(connection):
        if names is None or terms.check_key in names:
            result = load_result(measurer, terms, meanings.for_check(terms.check_key), now, by)
            if names is not None or not is_empty(result):
                tried[terms.check_key].append(note_fixed_follow_up(result, given))
    found = comparer.load(names, by)
    require_groups(connection, names, {*found, *tried}, Grouping.CHECK)
    is_grouped = any(each.groups for results in tried.values() for each in results)
    if asked_by and by and not is_grouped and not any(has_label(each.labels[by]) for each in found.values()):
        refuse_unknown_key(connection, asked_by, has_advice=bool(found or tried))
    answers = []
    for name in {*found, *tried}:
        key, choices = name or None, found.pop(name).in_order() if name in found else None
        whole, *groups = [None] if choices is None else comparer.for_check(key, choices, by)
        title = meanings.for_check(key).title or (key and choices and _usual_text(connection, key, choices))
        answers.append(
            give_answer(key, title or None, whole, tried[name], by=by, groups=list(filter(None, groups)))
        )
    return in_order(answers)


def _usual_text(connection: "Connection", check_key: str, choices: Choices) -> str | None:
    """Return the text that most of a check's advice has, if there is one and it is short enough for a title."""
    subjects = sorted(set(choices.subject.tolist()))
    some = [subjects[place] for place in spread_over(len(subjects), _SUBJECTS_FOR_A_TITLE)]
    counts = Counter(load_wordings(connection, check_key, some))
    for text, count in counts.most_common(1):
        if text and not is_blank(text) and len(text) <= _LONGEST_TITLE and 2 * count > counts.total():
            return " ".join(text.split())
    return None


def load_best_effects(
    connection: "Connection",
    groups: Groups,
    by: Grouping,
    policy: GradePolicy,
    now: datetime,
) -> dict[str | None, GroupEffect | TrialResult]:
    """Compare within each group, unless a trial with an estimate tests its advice and nobody else's."""
    measurer, meanings = Measurer(connection, policy), load_meanings(connection, {})
    comparer = Comparer(measurer, meanings, now, with_curves=False)
    compared = comparer.for_groups(by, list(groups), settings_for=partial(_pool_without_money, meanings))
    tried = defaultdict[str | None, list[TrialResult]](list)
    for terms in load_trials(connection):
        tested = [terms.check_key] if by is Grouping.CHECK else load_sources(connection, terms.check_key)
        if len(tested) == 1 and {case.check_key for case in groups.get(tested[0], ())} == {terms.check_key}:
            result = load_result(measurer, terms, meanings.for_check(terms.check_key), now)
            if result.effect is not None:
                tried[tested[0]].append(result)
    return {
        name: min(tried[name], key=trial_rank)
        if name in tried
        else compared.get(name) or no_comparison(by, name, EffectSettings())
        for name in groups
    }


def _pool_without_money(meanings: Meanings, checks: Collection[str]) -> EffectSettings | None:
    """Return settings for a group of checks that are measured alike, whatever each costs."""
    found = {meanings.for_check(each or None) for each in checks}
    if len(found) > 1:
        unpriced: dict[str, Any] = dict.fromkeys(("title", "unit", "currency", *COSTS))
        accepted = accepted_by_all(found)
        found = {replace(each, accept_warnings=accepted, **unpriced) for each in found}
    return found.pop() if len(found) == 1 else None
