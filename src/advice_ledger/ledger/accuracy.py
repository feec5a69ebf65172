"""How often an engine is right over all of its calls, and whether another source is right more often."""

from dataclasses import replace
from typing import TYPE_CHECKING, Unpack

from advice_ledger.analysis.accuracy.comparison import (
    CASE_KEY,
    Comparison,
    compare_accuracies,
    compare_cases,
    share_cases,
)
from advice_ledger.analysis.accuracy.estimate import Accuracy, GroupAccuracy, report_accuracy, summarise
from advice_ledger.analysis.accuracy.strata import weigh
from advice_ledger.analysis.breakdown import Breakdown, PeriodLike, Slice, check_breakdown, check_key_field
from advice_ledger.analysis.calibration.pairs import Label, LabelLike
from advice_ledger.analysis.filters import PairFilter, PairFilters
from advice_ledger.analysis.labels import check_pairs
from advice_ledger.errors import InvalidValueError, NotFoundError
from advice_ledger.instants import InstantLike
from advice_ledger.ledger.context import HasContext
from advice_ledger.store.calls import CallQuery, count_calls, iter_case_calls, load_sources
from advice_ledger.store.pairs import count_labels
from advice_ledger.text import show, suggest
from advice_ledger.values import check_integer, check_name, check_word, convert

if TYPE_CHECKING:
    from sqlalchemy import Connection


class AccuracyMethods(HasContext):
    def accuracy(
        self,
        *,
        label: LabelLike = Label.AGREEMENT,
        group_by: str | None = None,
        every: PeriodLike | None = None,
        **filters: Unpack[PairFilters],
    ) -> Accuracy:
        """Estimate how often the engine is right over all of its calls, labelled or not.

        Labels are weighted by their chance of review. `group_by` is `source`, `group`, `engine_judgment` or
        `metadata.KEY`. With `every`, the groups are periods, and the result has a `trend`.
        """
        query = CallQuery(convert(PairFilter, filters, "the filter"), check_word(label, "label", Label))
        breakdown = check_breakdown(group_by, every)

        def work(connection: "Connection") -> Accuracy:
            cells = count_calls(connection, query, breakdown)
            return report_accuracy(cells, count_labels(connection, query.wanted), query.label, breakdown)

        return self._context.database.read(work, consistent=True)

    def compare(
        self,
        first: str,
        second: str,
        *,
        on: str = CASE_KEY,
        label: LabelLike = Label.AGREEMENT,
        group: str | None = None,
        since: InstantLike | None = None,
        until: InstantLike | None = None,
        limit: int = 1000,
    ) -> Comparison:
        """Compare two sources on the cases that they share. A case needs a label on only one of its pairs.

        `on` is what names a case. Up to `limit` of the cases that the second got `worse` are listed.
        """
        sources = check_name(first, "first"), check_name(second, "second")
        if first == second:
            raise InvalidValueError(f"name two different sources, not {show(first)} twice", field="second")
        on, limit = check_key_field(on, "on", ["group"]), check_integer(limit, "limit")
        wanted = convert(PairFilter, {"group": group, "since": since, "until": until}, "the filter")
        query = CallQuery(wanted, check_word(label, "label", Label))
        return self._context.database.read(
            lambda each: _compare(each, query, sources, on, limit), consistent=True
        )


def _compare(
    connection: "Connection", query: CallQuery, sources: tuple[str, str], on: str, limit: int
) -> Comparison:
    own = {source: replace(query, wanted=replace(query.wanted, source=source)) for source in sources}
    shared = share_cases(*(list(iter_case_calls(connection, each, on)) for each in own.values()))
    if not shared.calls:
        accuracies = {source: _accuracy_of(connection, source, each) for source, each in own.items()}
        return compare_accuracies(accuracies, shared, on, query.label)
    if len(shared.truths) < len(shared.calls):
        shared.borrow_labels(iter_case_calls(connection, query, on, labelled_by_others=sources))
    return compare_cases(shared, sources, on, query.label, limit)


def _accuracy_of(connection: "Connection", source: str, query: CallQuery) -> GroupAccuracy:
    if cells := count_calls(connection, query, Breakdown()):
        return summarise(
            cells, weigh(cells), Slice(source), check_pairs(count_labels(connection, query.wanted))
        )
    known = load_sources(connection)
    if source in known:
        raise NotFoundError(f"no call of the source {show(source)} passes the filters")
    raise NotFoundError(f"no call has the source {show(source)}{suggest(source, known)}")
