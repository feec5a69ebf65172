"""Whether advice worked: adopters against dismissers, across many decisions."""

from collections.abc import Iterable

from advice_ledger.analysis.effect import DEFAULT_MIN_PER_ARM, check_min_per_arm
from advice_ledger.analysis.evidence import DEFAULT_ALPHA, check_alpha
from advice_ledger.analysis.grading.settings import PolicyLike
from advice_ledger.analysis.group_effect import GroupEffect, estimate_group_effect
from advice_ledger.analysis.groups import GroupingLike, check_grouping, gather
from advice_ledger.ledger.cases import check_names, load_cases, require_groups
from advice_ledger.ledger.context import HasContext


class EffectMethods(HasContext):
    def effect(
        self,
        settings: PolicyLike = None,
        *,
        by: GroupingLike = "check_key",
        groups: Iterable[str] | None = None,
        min_per_arm: int = DEFAULT_MIN_PER_ARM,
        alpha: float = DEFAULT_ALPHA,
    ) -> list[GroupEffect]:
        """Compare adopters with dismissers for each `check_key` or `source`, or only for those in `groups`.

        The grade `settings` give the windows, their minimum sizes, and the limits for numeric readings.
        """
        grouping, names = check_grouping(by), check_names(groups, "groups")
        min_per_arm, alpha = check_min_per_arm(min_per_arm), check_alpha(alpha)
        found = gather(load_cases(self._context, self._context.policy_or(settings)), grouping)
        require_groups(names, found, grouping)
        return [
            estimate_group_effect(grouping, name, found[name], min_per_arm=min_per_arm, alpha=alpha)
            for name in (found if groups is None else names)
        ]
