"""Every decision as the readings now stand: from its saved grade if that is current, else counted afresh.

So an analysis across decisions is right straight after an import, and writes nothing.
"""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from typing import TYPE_CHECKING

from advice_ledger.analysis.grading.settings import GradePolicy, GradeSettings
from advice_ledger.analysis.groups import Case
from advice_ledger.ledger.context import Context
from advice_ledger.ledger.regrading import check_decisions
from advice_ledger.store.cases import LatestGrade, load_latest_grades
from advice_ledger.store.settings import settings_id

if TYPE_CHECKING:
    from sqlalchemy import Connection

_PAGE_SIZE = 5000


def load_cases(context: Context, policy: GradePolicy | None) -> list[Case]:
    """Without a policy, a decision keeps its latest grade's settings, and a new one takes the ledger's."""

    def settings_for(latest: LatestGrade) -> GradeSettings:
        if policy is None and latest.settings is not None:
            return latest.settings
        return context.policy_or(policy).for_check(latest.check_key)

    def work(connection: "Connection") -> list[Case]:
        cases: list[Case] = []
        after = ""
        while page := load_latest_grades(connection, after=after, limit=_PAGE_SIZE):
            cases += _bring_up_to_date(connection, [(latest, settings_for(latest)) for latest in page])
            after = page[-1].decision_id
        return cases

    return context.database.read(work, consistent=True)


def _bring_up_to_date(
    connection: "Connection", wanted: Sequence[tuple[LatestGrade, GradeSettings]]
) -> Iterator[Case]:
    stale_sources: defaultdict[GradeSettings, dict[str, str | None]] = defaultdict(dict)
    for latest, settings in wanted:
        saved = latest.saved
        if saved is not None and latest.has_seen_everything and saved.settings_id == settings_id(settings):
            yield Case(latest.decision_id, latest.source, saved.question, saved.counts, saved.judgment)
        else:
            stale_sources[settings][latest.decision_id] = latest.source
    for settings, sources in stale_sources.items():
        for head, _, counts, judgment in check_decisions(connection, list(sources), GradePolicy(settings)):
            yield Case(
                head.decision_id, sources[head.decision_id], head.question, counts, judgment, stale=True
            )
