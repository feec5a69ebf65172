"""How often an engine is right over all of its calls, and whether another source is right more often."""

from dataclasses import replace
from typing import TYPE_CHECKING, Unpack

from advice_ledger.analysis.accuracy.cases import CASE_KEY, SharedCases, share_cases
from advice_ledger.analysis.accuracy.comparison import Comparison, compare_accuracies, compare_cases
from advice_ledger.analysis.accuracy.estimate import Accuracy, GroupAccuracy, report_accuracy, summarise
from advice_ledger.analysis.accuracy.strata import weigh
from advice_ledger.analysis.breakdown import Breakdown, PeriodLike, Slice, check_breakdown, check_key_field
from advice_ledger.analysis.calibration.pairs import Label, LabelLike
from advice_ledger.analysis.filters import PairFilter, PairFilters
from advice_ledger.analysis.labels import check_pairs
from advice_ledger.errors import InvalidValueError, NotFoundError
from advice_ledger.instants import InstantLike
from advice_ledger.ledger.context import HasContext
from advice_ledger.ledger.reviews.samples import MAX_SAMPLE_SIZE, queue_disagreements
from advice_ledger.store.calls import CallQuery, count_calls, load_case_calls, load_sources
from advice_ledger.store.samples import next_sample_number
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
            return report_accuracy(*count_calls(connection, query, breakdown), query.label, breakdown)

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
        queue: int | None = None,
    ) -> Comparison:
        """Compare two sources on the cases that they share. A case needs a label on only one of its pairs.

        `on` is what names a case. Up to `limit` of the cases that the second got `worse` are listed. `queue` draws
        that many of their unlabelled disagreements at random, and puts them first in the review queue.
        """
        sources = check_name(first, "first"), check_name(second, "second")
        if first == second:
            raise InvalidValueError(f"name two different sources, not {show(first)} twice", field="second")
        on, limit = check_key_field(on, "on", ["group"]), check_integer(limit, "limit")
        wanted = convert(PairFilter, {"group": group, "since": since, "until": until}, "the filter")
        query = CallQuery(wanted, check_word(label, "label", Label))
        if queue is None:
            return self._context.database.read(
                lambda each: _compare(each, query, sources, on, limit), consistent=True
            )
        size = check_integer(queue, "queue", minimum=1, maximum=MAX_SAMPLE_SIZE)
        if query.label is Label.OUTCOME:
            raise InvalidValueError(
                "a review gives no outcome, so queue needs label 'agreement'", field="queue"
            )

        def work(connection: "Connection") -> Comparison:
            number = next_sample_number(connection)
            frame = _load_shared(connection, query, sources, on).frame()
            queued = queue_disagreements(connection, frame, size, number=number, stamp=self._context.stamp())
            return replace(_compare(connection, query, sources, on, limit), queued=tuple(queued))

        return self._context.database.write(work)


def _of_source(query: CallQuery, source: str) -> CallQuery:
    return replace(query, wanted=replace(query.wanted, source=source))


def _load_shared(
    connection: "Connection", query: CallQuery, sources: tuple[str, str], on: str
) -> SharedCases:
    shared = share_cases(*(load_case_calls(connection, _of_source(query, each), on) for each in sources))
    if len(shared.truths) < len(shared.calls):
        lenders = shared.borrow_labels(load_case_calls(connection, query, on, labelled_by_others=sources))
        for source in sorted(lenders):
            shared.note_lender(load_case_calls(connection, _of_source(query, source), on))
    return shared


def _compare(
    connection: "Connection", query: CallQuery, sources: tuple[str, str], on: str, limit: int
) -> Comparison:
    shared = _load_shared(connection, query, sources, on)
    if shared.calls:
        return compare_cases(shared, sources, on, query.label, limit)
    accuracies = {source: _accuracy_of(connection, source, _of_source(query, source)) for source in sources}
    return compare_accuracies(accuracies, shared, on, query.label)


def _accuracy_of(connection: "Connection", source: str, query: CallQuery) -> GroupAccuracy:
    cells, words = count_calls(connection, query, Breakdown())
    if cells:
        return summarise(cells, weigh(cells), Slice(source), check_pairs(words))
    known = load_sources(connection)
    if source in known:
        raise NotFoundError(f"no call of the source {show(source)} passes the filters")
    raise NotFoundError(f"no call has the source {show(source)}{suggest(source, known)}")
