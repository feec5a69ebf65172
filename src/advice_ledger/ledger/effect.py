"""Whether advice worked: adopters against dismissers, and the one answer for each check."""

from collections.abc import Iterable, Mapping
from typing import TYPE_CHECKING, Any, Unpack

from advice_ledger.analysis.effect.answers import Answer
from advice_ledger.analysis.effect.comparison import GroupEffect
from advice_ledger.analysis.effect.plain import DEFAULT_MIN_PER_ARM
from advice_ledger.analysis.effect.settings import EffectOptions, check_options
from advice_ledger.analysis.evidence import DEFAULT_ALPHA
from advice_ledger.analysis.filters import DateRange
from advice_ledger.analysis.grading.settings import PolicyLike
from advice_ledger.analysis.groups import GroupingLike, check_by
from advice_ledger.frames.notebook import ResultList
from advice_ledger.instants import InstantLike
from advice_ledger.ledger.cases import check_names
from advice_ledger.ledger.context import Context, HasContext
from advice_ledger.ledger.trials import LedgerTrials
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
        """Compare adopters with dismissers for each `check_key`, `source` or metadata key, or for `groups`.

        Only decisions from `since` and before `until` count. The grade `settings` give the windows, their
        minimum sizes, and the limits for numeric readings.
        """
        from advice_ledger.ledger.comparisons import Comparer
        from advice_ledger.ledger.measuring import Measurer

        check_by(by)
        names, period = check_names(groups, "groups"), DateRange(since, until)
        given = check_options(options, min_per_arm=min_per_arm, alpha=alpha)
        policy, now = self._context.policy_or(settings), self._context.now()

        def work(connection: "Connection") -> list[GroupEffect]:
            comparer = Comparer(Measurer(connection, policy), load_meanings(connection, given), now)
            return list(comparer.for_groups(by, names, period, required=names).values())

        return ResultList(self._context.database.read(work, consistent=True))

    def answers(
        self,
        checks: Iterable[str] | None = None,
        *,
        by: str | None = None,
        min_per_arm: int = DEFAULT_MIN_PER_ARM,
        alpha: float = DEFAULT_ALPHA,
        **options: Unpack[EffectOptions],
    ) -> list[Answer]:
        """Say whether the advice on each check worked: by its most precise trial, and else by `effect`.

        What to stop comes first, then what to keep, each by money. With `by`, which is `source` or a key of
        the metadata, each answer has `groups`.
        """
        names = check_names(checks, "checks")
        given = check_options(options, min_per_arm=min_per_arm, alpha=alpha)
        return ResultList(count_answers(self._context, given, names, by))

    @property
    def trials(self) -> LedgerTrials:
        """Randomised trials, which withhold advice from a few subjects to show what it does."""
        return LedgerTrials(self._context)


def count_answers(
    context: Context, given: Mapping[str, Any], checks: list[str] | None = None, by: str | None = None
) -> list[Answer]:
    """`given` has the options that override the stored ones, from `check_options`."""
    from advice_ledger.ledger.answering import load_answers

    def work(connection: "Connection") -> list[Answer]:
        return load_answers(connection, context.policy_on(connection), context.now(), checks, given, by)

    return context.database.read(work, consistent=True)
