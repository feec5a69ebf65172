"""Which labels may speak for which calls, and the accuracy that they show in each stratum."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from operator import attrgetter
from typing import NamedTuple

from advice_ledger.analysis.accuracy.calls import (
    BAND_MIDDLES,
    CallCell,
    Stratum,
    count,
    count_correct,
    find_difference,
    gather,
    split_by_label,
    tally,
)
from advice_ledger.analysis.accuracy.intervals import Part, mean_share, pooled, score_interval

# So small a share of the calls cannot move a figure far, whatever they are like.
NEGLIGIBLE = 0.02
_ENOUGH_FOR_A_VARIANCE = 10
_ENOUGH_FOR_A_SLOPE = 30
# With few errors, a line can fit them well by luck.
_MOST_EXPLAINED = 0.25
# Most engines are overconfident. The root of their doubt follows their errors better than the doubt itself.
_DOUBT = tuple(math.sqrt(1 - middle) for middle in BAND_MIDDLES)
_BAND = attrgetter("band")


class Spoken(NamedTuple):
    """Calls, and the labelled ones among them that speak for them all."""

    speakers: Sequence[CallCell]
    cells: Sequence[CallCell]


@dataclass(slots=True)
class Weighing:
    """What the labels say about some calls. Each unlabelled call is `inferred`, `assumed` or `unspoken` for.

    `verdicts` has each stratum's accuracy, or `None` where its labels speak only for themselves. Those labels
    are `seen`, and the calls beside them `silent`.
    """

    parts: list[Part] = field(default_factory=list)
    guessed: list[Part] = field(default_factory=list)
    verdicts: dict[Stratum, float | None] = field(default_factory=dict)
    differences: dict[Stratum, str] = field(default_factory=dict)
    spoken: list[Spoken] = field(default_factory=list)
    seen: list[CallCell] = field(default_factory=list)
    silent: list[CallCell] = field(default_factory=list)
    inferred: int = 0
    assumed: int = 0
    unspoken: int = 0
    drawn: int = 0
    pending: int = 0

    def estimate(self) -> tuple[float, tuple[float, float]] | None:
        if not self.parts:
            return None
        low, high = score_interval(self.parts)
        everything = self.parts + self.guessed
        # For all that these labels show, the calls whose accuracy was guessed are all right or all wrong.
        known = sum(each.calls for each in self.parts) / sum(each.calls for each in everything)
        return mean_share(everything), (known * low, known * high + 1 - known)


def weigh(cells: Sequence[CallCell], whole: Weighing | None = None) -> Weighing:
    """Weigh all of the calls, or a group of them. A group is often too small to show what the `whole` does."""
    found = Weighing()
    sampled = {
        each.source for each in cells if each.stratum.samples and each.drawn and each.correct is not None
    }
    seen, parts = found.seen, []
    for stratum, own in gather(cells, attrgetter("stratum")).items():
        labelled, unlabelled = split_by_label(own)
        drawn, pending = split_by_label([each for each in own if each.drawn])
        if not unlabelled:
            seen += labelled
            continue
        many_wait = count(unlabelled) > NEGLIGIBLE * count(own)
        at_random = stratum.is_random and bool(drawn) and many_wait
        # Beside a random sample, or the gate's audits, other labels were picked by hand.
        by_hand = not at_random and (
            stratum.audited_at_random or (not stratum.gate and stratum.source in sampled)
        )
        speakers, rest = (drawn, pending) if at_random else (labelled, unlabelled)
        if many_wait and not at_random:
            speakers = [each for each in labelled if not each.picked]
            rest = [each for each in own if each.correct is None or each.picked]
        difference = find_difference(speakers, rest) or (whole.differences.get(stratum) if whole else None)
        refused = whole is not None and whole.verdicts.get(stratum) is None
        if speakers and not (difference or by_hand or refused):
            parts.append(part := _extend(speakers, own))
            found.spoken.append(Spoken(speakers, own))
            found.verdicts[stratum] = part.share
            if at_random:
                found.inferred += count(unlabelled)
                found.drawn += count(drawn) + count(pending)
                found.pending += count(pending)
            else:
                found.assumed += count(unlabelled)
            continue
        seen += labelled
        if whole and not difference and (share := whole.verdicts.get(stratum)) is not None:
            found.guessed.append(Part(count(unlabelled), share, 0))
            found.inferred += count(unlabelled) if stratum.is_random else 0
            found.assumed += 0 if stratum.is_random else count(unlabelled)
            continue
        found.verdicts[stratum] = None
        found.silent += unlabelled
        found.unspoken += count(unlabelled)
        if difference:
            found.differences[stratum] = difference
    found.parts = steadied(parts)
    if seen:
        found.parts.append(Part(count(seen), count_correct(seen) / count(seen), count(seen)))
    return found


def steadied(parts: Sequence[Part]) -> list[Part]:
    """A stratum of a few labels understates its own variance, and many such would add up to false precision."""
    thin = [each for each in parts if each.labels < _ENOUGH_FOR_A_VARIANCE]
    others = [each for each in parts if each.labels >= _ENOUGH_FOR_A_VARIANCE]
    if len(others) > 1:
        others = [each._replace(labels=each.labels - 1) for each in others]
    return [*others, pooled(thin)] if thin else others


def _extend(speakers: Sequence[CallCell], cells: Sequence[CallCell]) -> Part:
    """Estimate a stratum from some of its labels, corrected by a line through their confidences.

    The correction makes up for a sample that happens to be more or less confident than the stratum.
    """
    calls, labels = count(cells), count(speakers)
    plain = Part(calls, count_correct(speakers) / labels, labels)
    bands = tally((cell for cell in cells if cell.band is not None), _BAND)
    if labels < _ENOUGH_FOR_A_SLOPE or len(bands) < 2 or plain.share in (0, 1):
        return plain
    centre = math.fsum(_DOUBT[band or 0] * size for band, size in bands.items()) / bands.total()

    def moment(counts: Mapping[int | None, int], power: int) -> float:
        terms = (size * (_DOUBT[band] - centre) ** power for band, size in counts.items() if band is not None)
        return math.fsum(terms) / labels

    spoken, right = tally(speakers, _BAND), tally((each for each in speakers if each.correct), _BAND)
    shift = moment(spoken, 1)
    spread = moment(spoken, 2) - shift**2
    if spread < 1e-12:
        return plain
    slope = (moment(right, 1) - shift * plain.share) / spread
    explained = slope**2 * spread / (plain.share * (1 - plain.share))
    # Fitting the line costs about two labels.
    left = max(1 - _MOST_EXPLAINED, (1 - explained) * (labels - 1) / (labels - 3))
    least = count_correct(cells) / calls
    most = least + count(split_by_label(cells)[1]) / calls
    share = min(max(plain.share - slope * shift, least), most, 1.0)
    return Part(calls, share, labels / (left + (1 - left) * labels / calls))
