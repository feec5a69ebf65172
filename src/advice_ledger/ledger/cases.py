"""Decisions as the readings now stand: from the saved grade if that is current, else counted afresh.

So an analysis across decisions is right straight after an import, and writes nothing.
"""

from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator, Sequence
from functools import cache
from operator import attrgetter
from typing import TYPE_CHECKING

from advice_ledger.analysis.grading.rule import Verdict, judge, refuse, structural_refusals
from advice_ledger.analysis.grading.settings import GradePolicy, GradeSettings
from advice_ledger.analysis.groups import Case, Grouping, Groups, gather, noun_of
from advice_ledger.errors import NotFoundError
from advice_ledger.records import Status
from advice_ledger.store.db.dialects import chunks
from advice_ledger.store.effect.cases import CaseRow, load_case_rows, load_group_names, load_used_settings
from advice_ledger.store.grades.settings import settings_id
from advice_ledger.store.grades.windows import count_windows
from advice_ledger.text import show, suggest
from advice_ledger.values import check_id, check_items

if TYPE_CHECKING:
    from sqlalchemy import Connection


def load_groups(
    connection: "Connection", policy: GradePolicy, by: Grouping, names: Sequence[str] | None = None
) -> Groups:
    """Return every group, or those of `names` that have a decision. Only their readings are counted.

    A decision keeps its latest grade's settings, and the policy is for new ones.
    """
    return gather(_load_cases(connection, policy, None if names is None else (by, names)), by)


def _load_cases(
    connection: "Connection", policy: GradePolicy, only: tuple[Grouping, Sequence[str]] | None
) -> Iterator[Case]:
    used = load_used_settings(connection)

    @cache
    def choose(check_key: str, used_id: str | None) -> tuple[GradeSettings, str, bool]:
        ledgers = policy.for_check(check_key)
        settings = used.get(used_id, ledgers)
        return settings, settings_id(settings), settings != ledgers

    to_count: defaultdict[tuple[GradeSettings, bool], list[CaseRow]] = defaultdict(list)
    for row in load_case_rows(connection, only):
        settings, wanted_id, own = choose(row.check_key, row.settings_id)
        if row.status != Status.ADOPTED:
            yield Case(*row[:5])
        elif row.checked_version == row.version and row.settings_id == wanted_id:
            yield Case(*row[:5], Verdict(row.verdict), stale=False, own_settings=own)
        else:
            to_count[settings, own].append(row)
    for (settings, own), stale in to_count.items():
        # In the index's order, which also keeps a series' decisions together.
        for rows in chunks(sorted(stale, key=attrgetter("subject_id", "check_key"))):
            asked = [(row.question, row.version) for row in rows]
            counted = count_windows(connection, asked, settings)
            for row, (question, _), counts in zip(rows, asked, counted, strict=True):
                codes = structural_refusals(question, settings)
                judgment = refuse(codes) if codes else judge(counts, settings)
                yield Case(*row[:5], judgment.verdict, stale=True, own_settings=own)


def check_names(names: Iterable[str] | None, field: str) -> list[str] | None:
    if names is None:
        return None
    return list(dict.fromkeys(check_id(name, field) for name in check_items(names, field)))


def require_groups(
    connection: "Connection", names: Iterable[str] | None, found: Collection[str | None], by: Grouping | str
) -> None:
    """Refuse a name that was not `found`. For a key of the metadata, that has every name there is."""
    for name in names or ():
        if name not in found:
            known = load_group_names(connection, by) if isinstance(by, Grouping) else found
            near = suggest(name, sorted(filter(None, known)))
            raise NotFoundError(f"no decision has the {noun_of(by)} {show(name)}{near}")
