"""Answers are saved like grades, so that nobody waits for a count and a change can be told."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from datetime import datetime, timedelta
from functools import lru_cache, partial
from typing import TYPE_CHECKING, NamedTuple

from advice_ledger import __version__
from advice_ledger.analysis.effect.answers import Answer, AnswerAction
from advice_ledger.analysis.effect.snapshots import AnswerSnapshot, due_at, ripens_at, say_news, take_snapshot
from advice_ledger.analysis.groups import Grouping
from advice_ledger.events import Event, EventType
from advice_ledger.frames.notebook import ResultList
from advice_ledger.ledger.cases import check_names, require_groups
from advice_ledger.ledger.context import Context, HasContext, time_sorted_id
from advice_ledger.ledger.effect import count_answers
from advice_ledger.ledger.events import announce
from advice_ledger.ledger.overview import GradeCounts, count_grades
from advice_ledger.results import Result
from advice_ledger.store import answers as saved
from advice_ledger.store.answers import LastCount
from advice_ledger.store.effect.cases import load_group_names
from advice_ledger.store.effect.trials import load_trials
from advice_ledger.store.grades.settings import policy_digest
from advice_ledger.store.result_json import dump_result, load_result

if TYPE_CHECKING:
    from sqlalchemy import Connection

_CONFIRM_EVERY = timedelta(seconds=20)
# In a large ledger even looking for changes takes a pass, so readers trust a count that was confirmed this lately.
_TRUSTED_FOR = timedelta(minutes=1)


class _Counted(NamedTuple):
    answers: tuple[Answer, ...]
    counts: GradeCounts
    last_advised: Mapping[str, datetime]


@dataclass(frozen=True, kw_only=True, slots=True)
class SavedAnswers(Result):
    """The answers and the `counts` of verdicts, which were right at `as_of`. If `behind`, they may be no longer.

    Until a large ledger is first counted, and after an erasure, it has none and `as_of` is `None`.
    `last_advised` has, for each check whose advice should stop, when such advice was last logged.
    """

    answers: tuple[Answer, ...]
    counts: GradeCounts | None
    last_advised: Mapping[str, datetime]
    as_of: datetime | None
    behind: bool


class SavedAnswerMethods(HasContext):
    def answer_history(self, checks: Iterable[str] | None = None) -> list[AnswerSnapshot]:
        """Return the saved answers by check, oldest first. `refresh` and `serve` save them."""
        names = check_names(checks, "checks")

        def work(connection: "Connection") -> list[AnswerSnapshot]:
            found = saved.load_history(connection, names)
            known = {each.check_key for each in found} | {each.check_key for each in load_trials(connection)}
            if not known.issuperset(names or ()):
                known.update(load_group_names(connection, Grouping.CHECK))
                require_groups(connection, names, known, Grouping.CHECK)
            return ResultList(found)

        return self._context.database.read(work)


def read_answers(context: Context) -> SavedAnswers:
    """Return the answers without a wait. Only a small ledger is counted afresh, and nothing is written."""
    now = context.now()

    def look(connection: "Connection") -> tuple[LastCount | None, _Counted | None, bool, bool]:
        last, large = saved.load_last_count(connection), saved.is_large(connection)
        if last is None or (counted := _read(last.contents)) is None:
            return None, None, False, large
        trusted = large and now - last.as_of < _TRUSTED_FOR
        return last, counted, trusted or _is_current(last, _load_inputs(connection, context), now), large

    last, counted, current, large = context.database.read(look)
    if not (current or large):
        return SavedAnswers(**_count(context)._asdict(), as_of=now, behind=False)
    if last is None or counted is None:
        return SavedAnswers(answers=(), counts=None, last_advised={}, as_of=None, behind=True)
    return SavedAnswers(**counted._asdict(), as_of=last.as_of, behind=not current)


def save_answers(context: Context) -> list[AnswerSnapshot]:
    """Count again if anything has changed, and return the snapshots that this added."""
    database = context.database
    # Whoever overtakes a second attempt began after the first, and so has counted all that it would have.
    for _ in range(2):
        now = context.now()
        # First, so that a write during the count leaves it behind.
        last, inputs = database.read(lambda each: (saved.load_last_count(each), _load_inputs(each, context)))
        if last and _is_current(last, inputs, now) and _read(last.contents):
            if now - last.as_of >= _CONFIRM_EVERY:
                database.write(partial(saved.confirm_count, id=last.id, as_of=now))
            return []
        work = partial(_save, counted=_count(context), after=last, inputs=inputs, now=now)
        if (added := database.write(work)) is not None:
            return added
    return []


def _count(context: Context) -> _Counted:
    counts, answers = count_grades(context, {}), tuple(count_answers(context, {}))
    to_stop = [each.check_key for each in answers if each.action is AnswerAction.STOP and each.check_key]
    return _Counted(answers, counts, context.database.read(partial(saved.load_last_advised, checks=to_stop)))


def _save(
    connection: "Connection",
    counted: _Counted,
    after: LastCount | None,
    inputs: Sequence[object],
    now: datetime,
) -> list[AnswerSnapshot] | None:
    """Return `None` if the count was overtaken. So two processes never both tell of one change."""
    if not saved.claim_answers(connection, after=after.id if after else None, erased=inputs[0]):
        return None
    latest, current, added = saved.load_latest_snapshots(connection), [], []
    times = [ripens_at(each, now) for each in counted.answers]
    for answer in counted.answers:
        last = latest.get(answer.check_key or None)
        new = take_snapshot(answer, last, now)
        if (due := due_at(last, new)) is not None and due <= now:
            added.append(new)
        elif last is not None:
            new = replace(new, number=last.number, previous_finding=last.previous_finding)
            times.append(due)
        current.append(new)
        if news := say_news(last, new):
            data = {
                "check_key": new.check_key,
                "previous_finding": new.previous_finding,
                "finding": new.finding,
            }
            announce(connection, Event(EventType.ANSWER_CHANGED, news, data | {"snapshot": new}), now)
    ripens = min(filter(None, times), default=None)
    count = LastCount(time_sorted_id(now), repr(inputs), now, ripens, dump_result(counted))
    saved.save_count(connection, count, current, added)
    return added


def _load_inputs(connection: "Connection", context: Context) -> list[object]:
    return [*saved.load_marks(connection), policy_digest(context.policy_on(connection)), __version__]


def _is_current(last: LastCount, inputs: Sequence[object], now: datetime) -> bool:
    return last.inputs == repr(inputs) and (last.ripens_at is None or now < last.ripens_at)


@lru_cache(maxsize=2)
def _read(contents: str) -> _Counted | None:
    counted: _Counted | None = load_result(contents)
    return counted
