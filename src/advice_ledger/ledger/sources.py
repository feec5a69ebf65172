"""The `Ledger` methods that judge advice in the aggregate, by its check or its source."""

from collections.abc import Collection, Iterable, Mapping
from typing import Any

from advice_ledger.analysis.effect import DEFAULT_MIN_PER_ARM, check_min_per_arm
from advice_ledger.analysis.evidence import DEFAULT_ALPHA, check_alpha
from advice_ledger.analysis.grading.settings import PolicyLike
from advice_ledger.analysis.group_effect import GroupEffect, estimate_group_effect
from advice_ledger.analysis.groups import Grouping, check_grouping, gather
from advice_ledger.analysis.ranking import RankingSettings
from advice_ledger.errors import NotFoundError
from advice_ledger.instants import InstantLike, parse_instant
from advice_ledger.ledger.cases import load_cases
from advice_ledger.ledger.context import HasContext
from advice_ledger.ledger.journal import LedgerJournal
from advice_ledger.text import show, suggest
from advice_ledger.track_record.comparing import GroupRanking, add_pooled_scores, rank_track_records
from advice_ledger.track_record.decisions import TrackRecord, build_track_record
from advice_ledger.track_record.journals import Journal
from advice_ledger.track_record.settings import TrackRecordSettings
from advice_ledger.values import check_boolean, check_id, check_items, convert_settings


class SourceMethods(HasContext):
    """These count every reading that the ledger holds, graded or not, and save nothing."""

    def effect(
        self,
        settings: PolicyLike = None,
        *,
        by: str = "check_key",
        groups: Iterable[str] | None = None,
        min_per_arm: int = DEFAULT_MIN_PER_ARM,
        alpha: float = DEFAULT_ALPHA,
    ) -> list[GroupEffect]:
        """Compare adopters with dismissers for each `check_key` or `source`, or only for those in `groups`.

        The grade `settings` give the windows, their minimum sizes, and the limits for numeric readings.
        """
        grouping, names = check_grouping(by), _check_names(groups, "groups")
        min_per_arm, alpha = check_min_per_arm(min_per_arm), check_alpha(alpha)
        found = gather(load_cases(self._context, self._context.policy_or(settings)), grouping)
        _require(names, found, grouping)
        return [
            estimate_group_effect(grouping, name, found[name], min_per_arm=min_per_arm, alpha=alpha)
            for name in (found if groups is None else names)
        ]

    def track_record(
        self,
        settings: TrackRecordSettings | Mapping[str, Any] | None = None,
        *,
        by: str = "source",
        groups: Iterable[str] | None = None,
        pool: bool | Iterable[str] = False,
        now: InstantLike | None = None,
    ) -> list[TrackRecord]:
        """Score each `source` or `check_key`, or those in `groups`, by the verdicts on its adopted advice.

        With `pool`, one on probation also gets a score from borrowed runs: those of the groups named, or with
        `True` those of its own checks or sources. Only then may `groups` name one that has no decision yet.
        """
        settings = convert_settings(TrackRecordSettings, settings)
        grouping, names = check_grouping(by), _check_names(groups, "groups")
        lenders = [] if isinstance(pool, bool) else _check_names(pool, "pool")
        now = self._context.now() if now is None else parse_instant(now, "now")
        found = gather(load_cases(self._context, self._context.policy, as_last_graded=True), grouping)
        _require(lenders or names, found, grouping)
        records = [
            build_track_record(grouping, name, found.get(name, ()), settings, now)
            for name in (found if groups is None else names)
        ]
        return list(add_pooled_scores(records, found, lenders)) if lenders or pool is True else records

    def rank(
        self,
        settings: RankingSettings | Mapping[str, Any] | None = None,
        *,
        by: str = "source",
        groups: Iterable[str] | None = None,
        now: InstantLike | None = None,
        track_record_settings: TrackRecordSettings | Mapping[str, Any] | None = None,
    ) -> GroupRanking:
        """Order sources or checks by their track records, and say whether the first is a clear winner."""
        settings = convert_settings(RankingSettings, settings)
        records = self.track_record(track_record_settings, by=by, groups=groups, now=now)
        return rank_track_records(check_grouping(by), records, settings)

    def journal(self, name: str = "default", *, with_grades: bool = False) -> Journal:
        """Return a journal of runs that is kept in this ledger.

        `with_grades`, it also offers each adopted decision that has a verdict, tagged `source:NAME` and
        `check:KEY`.
        """
        with_grades = check_boolean(with_grades, "with_grades")
        return LedgerJournal(self._context, check_id(name, "name"), with_grades=with_grades)


def _check_names(names: Iterable[str] | None, field: str) -> list[str]:
    given = () if names is None else check_items(names, field)
    return list(dict.fromkeys(check_id(name, field) for name in given))


def _require(names: Iterable[str], known: Collection[str | None], by: Grouping) -> None:
    for name in names:
        if name not in known:
            raise NotFoundError(
                f"no decision has the {by.noun} {show(name)}{suggest(name, filter(None, known))}"
            )
