"""Judging sources and checks by their track records, and journals of runs that are kept in the ledger."""

from collections.abc import Iterable
from typing import TYPE_CHECKING, Any

from advice_ledger.analysis.effect.comparison import GroupEffect
from advice_ledger.analysis.effect.trials import TrialResult
from advice_ledger.analysis.groups import Grouping, GroupingLike, Groups, check_grouping
from advice_ledger.analysis.ranking import RankingSettings, RankingSettingsDict
from advice_ledger.errors import InvalidValueError
from advice_ledger.frames.notebook import ResultList
from advice_ledger.instants import InstantLike, parse_instant
from advice_ledger.ledger.cases import check_names, load_groups, require_groups
from advice_ledger.ledger.context import Context, HasContext
from advice_ledger.store.journals import append_run, load_runs
from advice_ledger.text import show
from advice_ledger.track_record.groups import (
    GroupRanking,
    TrackRecord,
    add_effect,
    add_pooled_scores,
    as_runs,
    build_track_record,
    rank_track_records,
)
from advice_ledger.track_record.journals import Journal, check_query, select_runs, to_json_run
from advice_ledger.track_record.runs import Run, read_run, read_runs
from advice_ledger.track_record.settings import TrackRecordSettings, TrackRecordSettingsDict
from advice_ledger.values import check_boolean, check_id, check_metadata, check_number, convert_settings

if TYPE_CHECKING:
    from sqlalchemy import Connection

_FIELDS = ("id", "timestamp", "outcome", "steps", "tags", "metadata")


class TrackRecordMethods(HasContext):
    """These count every reading that the ledger holds, graded or not, and save nothing."""

    def track_record(
        self,
        settings: TrackRecordSettings | TrackRecordSettingsDict | None = None,
        *,
        by: GroupingLike = "source",
        groups: Iterable[str] | None = None,
        pool: bool | Iterable[str] = False,
        now: InstantLike | None = None,
    ) -> list[TrackRecord]:
        """Score each `source` or `check_key`, or those in `groups`, by the verdicts on its adopted advice.

        With `pool`, one on probation also gets a score from borrowed runs: those of the groups named, or with
        `True` those of its own checks or sources. Only then may `groups` name one that has no decision yet.
        """
        from advice_ledger.ledger.answering import load_best_effects

        settings = convert_settings(TrackRecordSettings, settings)
        grouping, names = check_grouping(by), check_names(groups, "groups")
        lenders = [] if isinstance(pool, bool) else check_names(pool, "pool") or []
        now = self._context.now() if now is None else parse_instant(now, "now")

        def work(connection: "Connection") -> tuple[Groups, dict[str | None, GroupEffect | TrialResult]]:
            policy = self._context.policy_on(connection)
            needed = None if names is None or pool is True else [*names, *lenders]
            found = load_groups(connection, policy, grouping, needed)
            require_groups(connection, lenders or names, found, grouping)
            wanted: Groups = found if names is None else {name: found.get(name, []) for name in names}
            return found, load_best_effects(connection, wanted, grouping, policy, self._context.now())

        found, effects = self._context.database.read(work, consistent=True)
        records = [
            add_effect(build_track_record(grouping, name, found.get(name, ()), settings, now), effect)
            for name, effect in effects.items()
        ]
        return ResultList(add_pooled_scores(records, found, lenders) if lenders or pool is True else records)

    def rank(
        self,
        settings: RankingSettings | RankingSettingsDict | None = None,
        *,
        by: GroupingLike = "source",
        groups: Iterable[str] | None = None,
        now: InstantLike | None = None,
        track_record_settings: TrackRecordSettings | TrackRecordSettingsDict | None = None,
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


class LedgerJournal:
    """Runs are facts like any other: stamped, and never changed. Their times come back in UTC."""

    def __init__(self, context: Context, name: str, *, with_grades: bool) -> None:
        self._context = context
        self._name = name
        self._with_grades = with_grades

    def append(self, run: Run) -> None:
        attempt, stamp = read_run(_fit_to_table(run), "run"), self._context.stamp()
        self._context.database.write(lambda each: append_run(each, self._name, attempt, stamp), create=True)

    def load(self, tags: Iterable[str] | None = None, limit: int | None = None) -> list[Run]:
        wanted, limit = check_query(tags, limit)
        at_most = None if wanted else limit
        attempts = self._context.database.read(lambda each: load_runs(each, self._name, limit=at_most))
        if self._with_grades:
            policy = self._context.policy
            found = self._context.database.read(
                lambda each: load_groups(each, policy, Grouping.CHECK), consistent=True
            )
            cases = (case for group in found.values() for case in group)
            attempts += read_runs(as_runs(sorted(cases, key=lambda case: case.decision_id)))
        return select_runs(attempts, wanted, limit)


def _fit_to_table(run: Run) -> dict[str, Any]:
    """Refuse what the table has no place for, rather than lose it."""
    checked = to_json_run(run)
    for field in checked:
        if field not in _FIELDS:
            raise InvalidValueError(f"a run has no field {show(field)}; put it in metadata", field=field)
    if checked.get("steps") is not None:
        checked["steps"] = check_number(checked["steps"], "run.steps")
    check_metadata(checked.get("metadata"), "run.metadata")
    return checked
