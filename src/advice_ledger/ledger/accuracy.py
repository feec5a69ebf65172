"""How often an engine is right over all of its calls, and whether another source is right more often."""

from dataclasses import replace
from typing import TYPE_CHECKING, Unpack

from advice_ledger.analysis.accuracy.cases import CASE_KEY, SharedCases, share_cases
from advice_ledger.analysis.accuracy.comparison import (
    CaseKeywords,
    CaseOptions,
    Comparison,
    GroupComparison,
    compare_accuracies,
    compare_cases,
    weigh_disagreements,
)
from advice_ledger.analysis.accuracy.estimate import (
    Accuracy,
    AccuracyKeywords,
    AccuracySettings,
    report_accuracy,
)
from advice_ledger.analysis.breakdown import Breakdown, PeriodLike, check_breakdown
from advice_ledger.analysis.calibration.pairs import Label, LabelLike
from advice_ledger.analysis.filters import PairFilter
from advice_ledger.errors import InvalidValueError, NotFoundError
from advice_ledger.instants import InstantLike
from advice_ledger.ledger.context import HasContext
from advice_ledger.ledger.pairs import warn_of_source
from advice_ledger.ledger.reviews.samples import MAX_SAMPLE_SIZE, queue_disagreements
from advice_ledger.options import take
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
        by: str | None = None,
        every: PeriodLike | None = None,
        group_by: str | None = None,
        **filters: Unpack[AccuracyKeywords],
    ) -> Accuracy:
        """Estimate how often the engine is right over all of its calls, labelled or not.

        Labels are weighted by their chance of review. `by` is `source`, `group`, `engine_judgment` or
        `metadata.KEY`. With `every`, the groups are periods, and the result has a `trend`.
        """
        given: dict[str, object] = {"label": label, **filters}
        settings = AccuracySettings(**take(AccuracySettings, given))
        query = CallQuery(convert(PairFilter, given, "the filter"), settings.label)
        breakdown = check_breakdown(by, every, group_by)

        def work(connection: "Connection") -> Accuracy:
            cells, words = count_calls(connection, query, breakdown)
            unknown = () if cells else warn_of_source(connection, query.wanted.source)
            return report_accuracy(cells, words, query.label, breakdown, unknown)

        return self._context.database.read(work, consistent=True)

    def sources(self) -> list[str]:
        """Return the name of each source that has a pair or a ruling."""
        return self._context.database.read(load_sources)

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
        by: str | None = None,
        queue: int | None = None,
        **options: Unpack[CaseKeywords],
    ) -> Comparison:
        """Compare two sources on the cases that they share. A case needs a label on only one of its pairs.

        `on` is what names a case. Up to `limit` of the cases that the second got `worse` are listed. `queue` draws
        that many of their unlabelled disagreements at random, and puts them first in the review queue.
        With `by`, its `groups` compare the two within each group or value of a metadata key.
        """
        given = dict(locals())
        sources = check_name(first, "first"), check_name(second, "second")
        if first == second:
            raise InvalidValueError(f"name two different sources, not {show(first)} twice", field="second")
        chosen = convert(CaseOptions, {**take(CaseOptions, given), **options}, "the comparison")
        wanted = convert(PairFilter, take(PairFilter, given), "the filter")
        query = CallQuery(wanted, check_word(label, "label", Label))
        if queue is None:
            return self._context.database.read(
                lambda each: _compare(each, query, sources, chosen), consistent=True
            )
        size = check_integer(queue, "queue", minimum=1, maximum=MAX_SAMPLE_SIZE)
        if query.label is Label.OUTCOME:
            raise InvalidValueError(
                "a review gives no outcome, so queue needs label 'agreement'", field="queue"
            )

        def work(connection: "Connection") -> Comparison:
            number = next_sample_number(connection)
            frame = _load_shared(connection, query, sources, chosen.on).frame()
            queued = queue_disagreements(connection, frame, size, number=number, stamp=self._context.stamp())
            return replace(_compare(connection, query, sources, chosen), queued=tuple(queued))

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
    connection: "Connection", query: CallQuery, sources: tuple[str, str], options: CaseOptions
) -> Comparison:
    on, label = options.on, query.label
    shared = _load_shared(connection, query, sources, on)
    if not shared.calls:
        first, second = (_accuracies_of(connection, _of_source(query, each), options.by) for each in sources)
        whole = compare_accuracies({sources[0]: first.overall, sources[1]: second.overall}, shared, on, label)
        seconds = {each.group: each for each in second.groups + second.ungrouped}
        groups = {
            own.group: compare_accuracies(
                {sources[0]: own, sources[1]: seconds[own.group]}, SharedCases(), on, label
            )
            for own in first.groups + first.ungrouped
            if options.by and own.group in seconds
        }
    else:
        whole, groups = compare_cases(shared, sources, on, label, options.limit), {}
        if options.by:
            named = load_case_calls(connection, _of_source(query, sources[0]), options.by)
            parts, weighing = (
                shared.split({each.id: each.case for each in named}),
                weigh_disagreements(shared.cells()),
            )
            groups = {
                name: compare_cases(own, sources, on, label, 0, weighing) for name, own in parts.items()
            }
    in_order = sorted(groups, key=lambda name: (name is None, name))
    return replace(whole, groups=tuple(GroupComparison.of(name, groups[name]) for name in in_order))


def _accuracies_of(connection: "Connection", query: CallQuery, by: str | None) -> Accuracy:
    source, breakdown = query.wanted.source, Breakdown(by)
    cells, words = count_calls(connection, query, breakdown)
    if not cells:
        if source in (known := load_sources(connection)):
            raise NotFoundError(f"no call of the source {show(source)} passes the filters")
        raise NotFoundError(f"no call has the source {show(source)}{suggest(source or '', known)}")
    found = report_accuracy(cells, words, query.label, breakdown)
    return replace(found, overall=replace(found.overall, group=source))
