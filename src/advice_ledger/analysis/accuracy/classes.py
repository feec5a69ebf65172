"""Each word's own figures: precision, recall, the confusion table, and what the commonest answer would score."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import NamedTuple

from advice_ledger.analysis.accuracy.calls import CallCell, count, gather, split_by_label, tally
from advice_ledger.analysis.accuracy.intervals import weighted_interval
from advice_ledger.analysis.accuracy.strata import Spoken, Weighing
from advice_ledger.results import Result

# A word that has or deserves this many of a stratum's labels is weighted by its own number of calls.
_ENOUGH_FOR_ITS_OWN_WEIGHT = 5
# With more of its calls than this unspoken for, a figure has only its interval.
_MOST_SILENT = 0.2

_Interval = tuple[float, float]


@dataclass(frozen=True, kw_only=True, slots=True)
class ClassAccuracy(Result):
    """The engine made this `word` its call `calls` times, and `labelled` of those have a label.

    `precision` is the share of those calls that are right. `recall` is the share that the engine finds, of the
    cases whose truth is this word. `share` is how many of all cases those are, and `labelled_cases` how many were
    seen. The 95% intervals are for all calls, so they widen for any that no label speaks for.
    """

    word: str
    calls: int
    labelled: int
    precision: float | None
    precision_interval: tuple[float, float] | None
    labelled_cases: int
    recall: float | None
    recall_interval: tuple[float, float] | None
    share: float | None
    share_interval: tuple[float, float] | None


@dataclass(frozen=True, kw_only=True, slots=True)
class ConfusionCell(Result):
    """Labels show this call beside this truth `labelled` times. Weighted, they stand for `estimated` calls."""

    engine_judgment: str
    truth: str
    labelled: int
    estimated: float


@dataclass(frozen=True, kw_only=True, slots=True)
class CommonestAnswer(Result):
    """What an engine would score by always giving the commonest truth."""

    word: str
    accuracy: float
    interval: tuple[float, float]


class Classes(NamedTuple):
    classes: tuple[ClassAccuracy, ...] = ()
    confusion: tuple[ConfusionCell, ...] = ()
    commonest: CommonestAnswer | None = None


class _Tallies:
    """Labels by their weight, for each call and for each truth."""

    def __init__(self, found: Weighing) -> None:
        self.right: defaultdict[str, Counter[float]] = defaultdict(Counter)
        self.wrongly_said: defaultdict[str, Counter[float]] = defaultdict(Counter)
        self.missed: defaultdict[str, Counter[float]] = defaultdict(Counter)
        self.everything: Counter[float] = Counter()
        self.estimated: defaultdict[tuple[str, str], float] = defaultdict(float)
        self.silent = _by_word(found.silent)
        # The most that a label would weigh, on a call of each word that still has none.
        self.heaviest: defaultdict[str, float] = defaultdict(lambda: 1.0)
        for speakers, cells in (
            Spoken(found.seen, found.seen),
            *(p for s in found.spoken for p in _split(s)),
        ):
            unlabelled = _by_word(split_by_label(cells)[1])
            if not speakers:
                self.silent += unlabelled
                self._count(split_by_label(cells)[0], 1.0)
                continue
            self._count(speakers, weight := count(cells) / count(speakers))
            for word, calls in unlabelled.items():
                self.heaviest[word] = max(self.heaviest[word], min(weight, calls))
        self._two_heaviest = sorted(self.heaviest.items(), key=lambda each: -each[1])[:2]
        self.all_silent = self.silent.total()

    def _count(self, speakers: Sequence[CallCell], weight: float) -> None:
        for cell in speakers:
            said, truth = cell.engine or "", cell.truth or ""
            for labels in (
                (self.right[said],) if said == truth else (self.wrongly_said[said], self.missed[truth])
            ):
                labels[weight] += cell.calls
            self.everything[weight] += cell.calls
            self.estimated[said, truth] += weight * cell.calls

    def heaviest_besides(self, word: str) -> float:
        return next((weight for other, weight in self._two_heaviest if other != word), 1.0)


def _split(stratum: Spoken) -> Iterator[Spoken]:
    """The engine's word is known for every call, so its common words need no estimate of how common they are."""
    calls, labels = _by_word(stratum.cells), _by_word(stratum.speakers)
    chance = labels.total() / calls.total()

    def own(cell: CallCell) -> str | None:
        word = cell.engine or ""
        return word if max(labels[word], chance * calls[word]) >= _ENOUGH_FOR_ITS_OWN_WEIGHT else None

    speakers = gather(stratum.speakers, own)
    return (Spoken(speakers.get(word, ()), cells) for word, cells in gather(stratum.cells, own).items())


def _by_word(cells: Sequence[CallCell]) -> Counter[str]:
    return tally(cells, lambda cell: cell.engine or "")


def report_classes(cells: Sequence[CallCell], found: Weighing) -> Classes:
    """The commonest truth comes first."""
    labelled = split_by_label(cells)[0]
    if not labelled:
        return Classes()
    tallies, calls, labels, total = _Tallies(found), _by_word(cells), _by_word(labelled), count(cells)
    seen = tally(labelled, lambda cell: (cell.engine or "", cell.truth or ""))
    truths = tally(labelled, lambda cell: cell.truth or "")
    size = {word: _total(tallies.right[word] + tallies.missed[word]) for word in calls.keys() | truths.keys()}
    classes = tuple(
        _figures(word, tallies, calls=calls[word], labelled=labels[word], cases=truths[word], total=total)
        for word in sorted(size, key=lambda word: (-size[word], word))
    )
    top = classes[0]
    commonest = None
    if top.share is not None and top.share_interval:
        commonest = CommonestAnswer(word=top.word, accuracy=top.share, interval=top.share_interval)
    confusion = tuple(
        ConfusionCell(
            engine_judgment=said, truth=truth, labelled=n, estimated=round(tallies.estimated[said, truth], 6)
        )
        for (said, truth), n in sorted(seen.items())
    )
    return Classes(classes, confusion, commonest)


def _figures(
    word: str, tallies: _Tallies, *, calls: int, labelled: int, cases: int, total: int
) -> ClassAccuracy:
    right, missed, silent = tallies.right[word], tallies.missed[word], tallies.silent[word]
    own, others = tallies.heaviest[word], tallies.heaviest_besides(word)
    hits = _or_could_be(right, own)
    precision = _share(hits, _or_could_be(tallies.wrongly_said[word], own), silent, silent)
    recall = _share(hits, _or_could_be(missed, others), silent, tallies.all_silent - silent)
    share = _share(
        _or_could_be(right + missed, max(own, others)),
        _or_could_be(tallies.everything - right - missed, max(own, others)),
        tallies.all_silent,
        tallies.all_silent,
    )
    known, all_known = silent <= _MOST_SILENT * calls, tallies.all_silent <= _MOST_SILENT * total
    return ClassAccuracy(
        word=word,
        calls=calls,
        labelled=labelled,
        precision=precision[0] if known else None,
        precision_interval=precision[1],
        labelled_cases=cases,
        recall=recall[0] if known and all_known else None,
        recall_interval=recall[1],
        share=share[0] if all_known else None,
        share_interval=share[1],
    )


def _or_could_be(labels: Mapping[float, int], weight: float) -> dict[float, int]:
    return {weight: 0, **labels}


def _total(labels: Mapping[float, int]) -> float:
    return sum(weight * number for weight, number in labels.items())


def _share(
    hits: Mapping[float, int], misses: Mapping[float, int], may_hit: int, may_miss: int
) -> tuple[float, _Interval] | tuple[None, None]:
    """For all that the labels show, the silent calls that may be hits all are, or those that may be misses."""
    if not (known := _total(hits) + _total(misses)):
        return None, None
    low, high = weighted_interval(hits, misses)
    low, high = low * known / (known + may_miss), (high * known + may_hit) / (known + may_hit)
    return round(_total(hits) / known, 12), (round(low, 9), round(high, 9))
