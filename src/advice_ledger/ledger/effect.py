"""Whether advice worked: adopters against dismissers, and the one answer for each check."""

from collections.abc import Iterable, Sequence
from typing import TYPE_CHECKING, Unpack

from advice_ledger.analysis.effect.answers import Answer, give_answers
from advice_ledger.analysis.effect.comparison import GroupEffect
from advice_ledger.analysis.effect.plain import DEFAULT_MIN_PER_ARM
from advice_ledger.analysis.effect.settings import EffectOptions, EffectSettings, Meanings, check_options
from advice_ledger.analysis.evidence import DEFAULT_ALPHA
from advice_ledger.analysis.filters import DateRange
from advice_ledger.analysis.grading.settings import GradePolicy, PolicyLike
from advice_ledger.analysis.groups import Case, Grouping, GroupingLike, Groups, check_grouping_or_key
from advice_ledger.frames.notebook import ResultList
from advice_ledger.instants import InstantLike
from advice_ledger.ledger.cases import check_names, load_groups, require_groups
from advice_ledger.ledger.comparisons import compare_groups
from advice_ledger.ledger.context import HasContext
from advice_ledger.ledger.trials import LedgerTrials, load_result
from advice_ledger.store.effect.trials import load_trials
from advice_ledger.store.grades.settings import load_meanings

if TYPE_CHECKING:
    from sqlalchemy import Connection


class EffectMethods(HasContext):
    """These count every reading that the ledger holds, graded or not, and save nothing."""

    def effect(
        self,
        settings: PolicyLike = None,
        *,
        by: GroupingLike | str = "check_key",
        groups: Iterable[str] | None = None,
        since: InstantLike | None = None,
        until: InstantLike | None = None,
        min_per_arm: int = DEFAULT_MIN_PER_ARM,
        alpha: float = DEFAULT_ALPHA,
        **options: Unpack[EffectOptions],
    ) -> list[GroupEffect]:
        """Compare adopters with dismissers for each `check_key`, `source` or `metadata.KEY`, or for `groups`.

        Only decisions from `since` and before `until` count. The grade `settings` give the windows, their
        minimum sizes, and the limits for numeric readings.
        """
        grouping, names, period = (
            check_grouping_or_key(by),
            check_names(groups, "groups"),
            DateRange(since, until),
        )
        given = check_options(options, min_per_arm=min_per_arm, alpha=alpha)
        policy = self._context.policy_or(settings)

        def work(connection: "Connection") -> list[GroupEffect]:
            found = load_groups(connection, policy, grouping, names, period=period)
            require_groups(connection, names, found, grouping)
            wanted: Groups = found if names is None else {name: found.get(name, []) for name in names}
            return _compare(connection, wanted, grouping, policy, load_meanings(connection, given))

        return ResultList(self._context.database.read(work, consistent=True))

    def answers(
        self,
        checks: Iterable[str] | None = None,
        *,
        min_per_arm: int = DEFAULT_MIN_PER_ARM,
        alpha: float = DEFAULT_ALPHA,
        **options: Unpack[EffectOptions],
    ) -> list[Answer]:
        """Say whether the advice on each check worked: by its trial if it has one, and else by `effect`.

        Advice that harms comes first, then advice that helps.
        """
        names, context = check_names(checks, "checks"), self._context
        given = check_options(options, min_per_arm=min_per_arm, alpha=alpha)

        def work(connection: "Connection") -> list[Answer]:
            policy, by = context.policy_on(connection), Grouping.CHECK
            trials = [each for each in load_trials(connection) if names is None or each.check_key in names]
            found = load_groups(connection, policy, by, names)
            require_groups(connection, names, {*found, *(each.check_key for each in trials)}, by)
            meanings = load_meanings(connection, given)
            return give_answers(
                _compare(connection, found, by, policy, meanings),
                [
                    load_result(connection, each, policy, meanings.for_check(each.check_key), context.now())
                    for each in trials
                ],
            )

        return ResultList(context.database.read(work, consistent=True))

    @property
    def trials(self) -> LedgerTrials:
        """Randomised trials, which withhold advice from a few subjects to show what it does."""
        return LedgerTrials(self._context)


def _compare(
    connection: "Connection", groups: Groups, by: Grouping | str, policy: GradePolicy, meanings: Meanings
) -> list[GroupEffect]:
    """Compare each group under its checks' settings. Groups that share their settings are counted together."""
    alike: dict[EffectSettings, dict[str | None, Sequence[Case]]] = {}
    for name, cases in groups.items():
        settings = meanings.for_checks(case.check_key for case in cases)
        alike.setdefault(settings, {})[name] = cases
    found = {
        effect.group: effect
        for settings, some in alike.items()
        for effect in compare_groups(connection, some, by, policy, settings, with_curves=True)
    }
    return [found[name] for name in groups]
