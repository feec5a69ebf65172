"""Decisions as the readings now stand: from the saved grade if that is current, else counted afresh.

So an analysis across decisions is right straight after an import, and writes nothing.
"""

from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator, Sequence
from functools import cache
from typing import TYPE_CHECKING

from advice_ledger.analysis.grading.rule import Counts, Refusal, Verdict, judge, refuse, structural_refusals
from advice_ledger.analysis.grading.settings import GradePolicy, GradeSettings
from advice_ledger.analysis.groups import Case, Grouping, Groups, gather, noun_of
from advice_ledger.errors import NotFoundError
from advice_ledger.store.effect.cases import (
    CaseRow,
    load_case_rows,
    load_group_names,
    load_used_settings,
)
from advice_ledger.store.grades.settings import settings_id
from advice_ledger.store.grades.windows import count_windows
from advice_ledger.text import show, suggest
from advice_ledger.values import check_id, check_items

if TYPE_CHECKING:
    from sqlalchemy import Connection


def load_groups(
    connection: "Connection",
    policy: GradePolicy,
    by: Grouping,
    names: Sequence[str] | None = None,
    *,
    as_last_graded: bool = False,
) -> Groups:
    """Return every group, or those of `names` that have a decision. Only their readings are counted.

    With `as_last_graded`, a decision keeps its latest grade's settings, and the policy is for new ones.
    """
    used = load_used_settings(connection) if as_last_graded else {}
    pages = load_case_rows(connection, None if names is None else (by, names))
    return gather((case for page in pages for case in _to_cases(connection, page, policy, used)), by)


def _to_cases(
    connection: "Connection",
    page: Sequence[CaseRow],
    policy: GradePolicy,
    used: dict[str | None, GradeSettings],
) -> Iterator[Case]:
    @cache
    def choose(check_key: str, used_id: str | None) -> tuple[GradeSettings, str, bool]:
        ledgers = policy.for_check(check_key)
        settings = used.get(used_id, ledgers)
        return settings, settings_id(settings), settings != ledgers

    to_count: defaultdict[tuple[GradeSettings, bool], list[CaseRow]] = defaultdict(list)
    for row in page:
        settings, wanted_id, own = choose(row.check_key, row.settings_id)
        if row.checked_version == row.version and row.settings_id == wanted_id:
            yield _case(row, row, *_read_judgment(row.verdict, row.refusal_codes), stale=False, own=own)
        else:
            to_count[settings, own].append(row)
    for (settings, own), rows in to_count.items():
        asked = [(row.question, row.version) for row in rows]
        counted = count_windows(connection, asked, settings)
        for row, (question, _), counts in zip(rows, asked, counted, strict=True):
            codes = structural_refusals(question, settings)
            judgment = refuse(codes) if codes else judge(counts, settings)
            yield _case(row, counts, judgment.verdict, judgment.refusal_codes, stale=True, own=own)


@cache
def _read_judgment(verdict: str, codes: str) -> tuple[Verdict, tuple[Refusal, ...]]:
    return Verdict(verdict), tuple(map(Refusal, filter(None, codes.split(","))))


def _case(
    row: CaseRow,
    counts: Counts | CaseRow,
    verdict: Verdict,
    codes: tuple[Refusal, ...],
    *,
    stale: bool,
    own: bool,
) -> Case:
    return Case(
        row.decided_at,
        row.decision_id,
        row.source,
        row.subject_id,
        row.check_key,
        row.status,
        row.basis,
        row.superseded_at,
        counts.baseline_observations,
        counts.baseline_bad,
        counts.after_observations,
        counts.after_bad,
        verdict,
        codes,
        stale,
        own,
    )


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
