"""Every decision as the readings now stand: from its saved grade if that is current, else counted afresh.

So an analysis across decisions is right straight after an import, and writes nothing.
"""

from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator, Sequence
from typing import TYPE_CHECKING

from advice_ledger.analysis.grading.rule import Counts, Judgment, Question
from advice_ledger.analysis.grading.settings import GradePolicy, GradeSettings
from advice_ledger.analysis.groups import Case, Grouping
from advice_ledger.errors import NotFoundError
from advice_ledger.ledger.context import Context
from advice_ledger.ledger.grades import assess_decisions
from advice_ledger.store.grades.heads import LatestGrade, load_latest_grades
from advice_ledger.store.grades.settings import settings_id
from advice_ledger.text import show, suggest
from advice_ledger.values import check_id, check_items

if TYPE_CHECKING:
    from sqlalchemy import Connection

_PAGE_SIZE = 5000


def load_cases(context: Context, policy: GradePolicy, *, as_last_graded: bool = False) -> list[Case]:
    """With `as_last_graded`, a decision keeps its latest grade's settings, and the policy is for new ones."""

    def work(connection: "Connection") -> list[Case]:
        cases: list[Case] = []
        after = ""
        while page := load_latest_grades(connection, after=after, limit=_PAGE_SIZE):
            cases += _bring_up_to_date(connection, page, policy, as_last_graded)
            after = page[-1].decision_id
        return cases

    return context.database.read(work, consistent=True)


def _bring_up_to_date(
    connection: "Connection", page: Sequence[LatestGrade], policy: GradePolicy, as_last_graded: bool
) -> Iterator[Case]:
    def to_case(
        latest: LatestGrade, question: Question, counts: Counts, judgment: Judgment, *, stale: bool
    ) -> Case:
        own = as_last_graded and latest.settings not in (None, policy.for_check(latest.check_key))
        return Case(
            latest.decision_id, latest.source, question, counts, judgment, stale=stale, own_settings=own
        )

    to_count: defaultdict[GradeSettings, dict[str, LatestGrade]] = defaultdict(dict)
    for latest in page:
        settings = (as_last_graded and latest.settings) or policy.for_check(latest.check_key)
        saved = latest.saved
        if saved is not None and latest.has_seen_everything and saved.settings_id == settings_id(settings):
            yield to_case(latest, saved.question, saved.counts, saved.judgment, stale=False)
        else:
            to_count[settings][latest.decision_id] = latest
    for settings, by_id in to_count.items():
        for head, _, counts, judgment in assess_decisions(connection, list(by_id), GradePolicy(settings)):
            yield to_case(by_id[head.decision_id], head.question, counts, judgment, stale=True)


def check_names(names: Iterable[str] | None, field: str) -> list[str]:
    given = () if names is None else check_items(names, field)
    return list(dict.fromkeys(check_id(name, field) for name in given))


def require_groups(names: Iterable[str], known: Collection[str | None], by: Grouping) -> None:
    for name in names:
        if name not in known:
            raise NotFoundError(
                f"no decision has the {by.noun} {show(name)}{suggest(name, filter(None, known))}"
            )
