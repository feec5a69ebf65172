"""Which of a source's logged pairs and audits speak for all of its calls."""

import hashlib
import math
from bisect import bisect_right
from collections import Counter, defaultdict
from collections.abc import Callable, Collection, Sequence
from datetime import datetime
from itertools import accumulate, permutations
from operator import attrgetter
from typing import NamedTuple

from advice_ledger.errors import InvalidValueError
from advice_ledger.gate.certificate import excess_p_value, risk_p_value
from advice_ledger.gate.evidence import Evidence
from advice_ledger.gate.limits import UNKNOWN
from advice_ledger.instants import EARLIEST
from advice_ledger.remedies import DRAW_A_SAMPLE, VOUCH_FOR_A_SAMPLE
from advice_ledger.results import Caveat
from advice_ledger.text import plural, show

LABELS_PICKED = "labels_picked"
# Up to this share of blanks, the rest are taken for all of the calls, and the blanks for wrong ones.
_FEW_BLANKS = 0.05
_FEW_AUDITS = 5  # stand for too little traffic to tilt a risk
# No row says which door it came by. More undated pairs than this in one write are taken for a file, of any age.
_LIVE_BATCH = 20
_PICKED_AT = 0.01  # the significance of each sign that labels were picked
_MANY_CONFIDENCES, _MOST_COPIES = 20, 3
_KIND = attrgetter("action", "source")
_EVIDENCE = ("n", "density", "degree", "agreement", "support", "score")
_TRAITS = [attrgetter("confidence"), *(attrgetter(f"evidence.{name}") for name in _EVIDENCE)]


class Call(NamedTuple):
    """A past proposal: a ruling of the policy if `ruled`, or else a logged pair. It is pending with no `label`.

    `drawn` is `None` unless a random sample could have drawn it. It is `even` if it had the same chance of a
    label as a call with any other action. A ruling made `under` a certificate may have been `outside` its scope.
    An `undated` pair came with no time of its own, so `made_at` is when the ledger got it.
    """

    id: str
    action: str
    confidence: float | None
    label: str | None
    group: str | None = None
    drawn: bool | None = None
    made_at: datetime = EARLIEST
    undated: bool = False
    segment: str | None = None
    even: bool = True
    ruled: bool = False
    source: str | None = None
    evidence: Evidence | None = None
    event: str | None = None
    under: int | None = None
    outside: bool = False
    acted: bool = False


class Sampling(NamedTuple):
    """How labels were chosen. The caller may have `vouched` that it was at random.

    A sample `by_word` drew each action's calls with its own chance. That serves a risk `per_action` as it is.
    For any other limit, each action is thinned to the least chance. `missed` is whether what is missed has a limit.
    """

    vouched: bool = False
    by_word: bool = False
    per_action: bool = False
    missed: bool = False

    def chances(self, rows: Sequence[Call]) -> Callable[[Call], float]:
        pooled = Counter(row.action if self.by_word else "" for row in rows if row.drawn is not None)
        drawn = Counter(row.action if self.by_word else "" for row in rows if row.drawn)
        # While a sample by word is under way, what it has yet to label must not count towards a word's chance.
        done = Counter(row.action for row in rows if self.by_word and row.drawn and row.label)
        shares = {word: (done[word] or drawn[word]) / count for word, count in pooled.items()}
        return lambda row: shares.get(row.action, 1.0) if self.by_word else shares.get("", 0.0)

    def evened(self, sampled: Sequence[Call], rows: Sequence[Call]) -> list[Call]:
        """Thin the calls that were `sampled` from all the `rows`."""
        if not self.by_word:
            return list(sampled)
        chance = self.chances(rows)
        least = min(map(chance, rows), default=1.0)
        thinned = (
            row
            if _lot(row, "thin:") * chance(row) < least
            else row._replace(even=False)
            if self.per_action
            else None
            for row in sampled
        )
        return [row for row in thinned if row is not None]


def fair_rows(rows: Sequence[Call], source: str, how: Sampling) -> tuple[Sequence[Call], list[Caveat]]:
    """Return all of the rows, or a random sample. One with no label is pending, or is marked as wrong."""
    labelled = [row for row in rows if row.label]
    blanks = len(rows) - len(labelled)
    if not blanks or (how.vouched and not how.by_word):
        message = (
            f"This takes the {plural(len(labelled), 'labelled pair')} of {show(source)} to be all of its calls, "
            "or a random sample. If they were picked, such as the doubtful ones, the certificate does not hold."
        )
        return labelled, [Caveat(code="assumes_random_sample", message=message)] if labelled else []
    if blanks <= _FEW_BLANKS * len(rows):
        message = f"{plural(blanks, 'pair')} of {show(source)} had no label, and counted as wrong."
        marked = [row if row.label else row._replace(label=UNKNOWN) for row in rows]
        return marked, [Caveat(code="blanks_count_as_wrong", message=message)]
    if _sample_was_picked_over(rows, how):
        raise InvalidValueError(
            f"the labelled pairs in the sample of {show(source)} are unlike those that still wait, so they may "
            "not speak for the rest; label the whole sample",
            field="source",
            code="not_a_random_sample",
        )
    if any(row.drawn for row in rows):
        # Pairs that were labelled before the draw were no part of it, so they get the same chance now.
        chance = how.chances(rows)
        sampled = [row for row in rows if row.drawn or (row.drawn is None and _lucky(row, chance(row)))]
        return _with_thinning(sampled, how.evened(sampled, rows))
    raise InvalidValueError(
        f"only {len(labelled):,} of the {plural(len(rows), 'pair')} of {show(source)} have a label, and no "
        f"random sample drew them, so they may not speak for the rest; draw one with {DRAW_A_SAMPLE} and label "
        f"it, or pass {VOUCH_FOR_A_SAMPLE} if you drew these at random yourself",
        field="source",
        code="not_a_random_sample",
    )


def warn_of_copies(rows: Sequence[Call], source: str) -> list[Caveat]:
    """Among many different confidences, chance would leave some with an odd number of calls."""
    confidences = [row.confidence for row in rows]
    # One that stands alone settles it, without the time that it takes to count them all.
    counts = Counter(confidences).values() if rows and confidences.count(confidences[0]) > 1 else ()
    if len(counts) < _MANY_CONFIDENCES or not 1 < (copies := math.gcd(*counts)) <= _MOST_COPIES:
        return []
    message = (
        f"Every logged call of {show(source)} seems to be there {copies} times, as when a file with no ids is "
        "imported again with other flags. If so, the certificate does not hold: import it once, into a new ledger."
    )
    return [Caveat(code="calls_repeat", message=message)]


def fair_audits(rows: Sequence[Call], how: Sampling) -> tuple[list[Call], list[Caveat]]:
    """Leave out the audits that a sample passed over, and labels that were picked by hand.

    The rows are in ruling order. Labelling them from the oldest on is no picking.
    """
    in_turn = _labelled_in_turn(rows)
    sampled = max([in_turn, *(at + 1 for at, row in enumerate(rows) if row.drawn is not None)])
    chance = how.chances(rows)
    picked = {
        row.id
        for row in rows[in_turn:sampled]
        if row.label and not (_lucky(row, chance(row)) if row.drawn is None else row.drawn)
    }
    if _sample_was_picked_over(rows[in_turn:sampled], how):
        picked.update(row.id for row in rows[in_turn:sampled] if row.label)
    if _look_picked(rows[sampled:], how):
        picked.update(row.id for row in rows[sampled:] if row.label)
    if how.vouched:
        picked.clear()
    kept, notes = _drawn_audits(rows, how, leaving_out=picked)
    if not picked:
        return kept, notes
    message = (
        f"{plural(len(picked), 'label')} took no part, except as a check on the result: they may not speak for "
        f"the audits that still wait. Label the rest, or draw more with {DRAW_A_SAMPLE}."
    )
    return kept, [Caveat(code=LABELS_PICKED, message=message), *notes]


def checking_audits(rows: Sequence[Call], how: Sampling) -> list[Call]:
    """Return the labelled audits that count against a certificate, though they may look too picked to earn one."""
    evened = {row.id for row in _drawn_audits(rows, how, leaving_out=())[0]}
    kept = [row for row in rows if row.acted or row.id in evened]
    return [row for row in audited_alike(kept, per_action=how.per_action)[0] if row.label]


def of_unknown_age(rows: Sequence[Call]) -> set[str]:
    """Return the ids of the undated pairs that came in bulk."""
    batches = Counter(row.made_at for row in rows if row.undated)
    return {row.id for row in rows if row.undated and batches[row.made_at] > _LIVE_BATCH}


def _drawn_audits(
    rows: Sequence[Call], how: Sampling, *, leaving_out: Collection[str]
) -> tuple[list[Call], list[Caveat]]:
    """Leave out the audits that a sample passed over, and even out what a sample by word drew."""
    kept = [row for row in rows if (row.label or row.drawn is not False) and row.id not in leaving_out]
    if not how.by_word:
        return kept, []
    whole = {row.id for row in rows[: _labelled_in_turn(rows)]}
    last = max((row.id for row in rows if row.drawn is not None), default="")
    sampled = [row for row in kept if row.id not in whole and row.id <= last]
    others = [row for row in kept if row.id in whole or row.id > last]
    evened, notes = _with_thinning(sampled, how.evened(sampled, rows))
    return sorted([*others, *evened], key=lambda row: row.id), notes


def audited_alike(rows: Sequence[Call], *, per_action: bool) -> tuple[list[Call], list[Caveat]]:
    """Calls outside a certificate are all audited, and those inside it seldom. One risk must not mix the two."""

    def part(row: Call) -> tuple[object, ...]:
        return row.under is None, row.segment, per_action and row.action

    inside = Counter(part(row) for row in rows if not row.outside)
    kept = [row for row in rows if row.even or not row.outside or inside[part(row)] < _FEW_AUDITS]
    message = (
        f"{plural(len(rows) - len(kept), 'audit')} took no part: calls that the certificate did not cover were "
        "audited more often than the rest. Limits for each action, or by segment, can use them all."
    )
    return kept, [Caveat(code="audited_more_often", message=message)] * (len(kept) < len(rows))


def _labelled_in_turn(rows: Sequence[Call]) -> int:
    blanks = enumerate(accumulate(not row.label for row in rows), start=1)
    return max((size for size, count in blanks if count <= _FEW_BLANKS * size), default=0)


def _with_thinning(sampled: Sequence[Call], evened: list[Call]) -> tuple[list[Call], list[Caveat]]:
    message = (
        f"{plural(len(sampled) - len(evened), 'case')} took no part: a sample drew some actions more often than "
        "others, which would tilt a risk over all acts. A max_risk for each action can use them all."
    )
    return evened, [Caveat(code="sample_by_word", message=message)] * (len(evened) < len(sampled))


def _sample_was_picked_over(rows: Sequence[Call], how: Sampling) -> bool:
    drawn = [row for row in rows if row.drawn]
    return _scores_flatter(drawn, how, per_action=True) if how.by_word else _look_picked(drawn, how)


def _look_picked(rows: Sequence[Call], how: Sampling) -> bool:
    """Whether the labelled calls differ from those that wait, in a way that could flatter one of the limits."""
    actions_mix = how.missed or not how.per_action
    return (actions_mix and _some_kind_was_favoured([row for row in rows if row.even])) or (
        _scores_flatter(rows, how, per_action=how.per_action)
    )


def _some_kind_was_favoured(rows: Sequence[Call]) -> bool:
    """An action or a source with no label at all is safe, since it would be held."""
    labelled, calls = Counter(_KIND(row) for row in rows if row.label), Counter(map(_KIND, rows))
    share = labelled.total() / (sum(calls[kind] for kind in labelled) or 1)
    return share < 1 - _FEW_BLANKS and any(
        tail(acts=calls[kind], wrong=count, max_risk=share) < _PICKED_AT / 2 / len(labelled)
        for kind, count in labelled.items()
        for tail in (risk_p_value, excess_p_value)
    )


def _scores_flatter(rows: Sequence[Call], how: Sampling, *, per_action: bool) -> bool:
    parts: defaultdict[str, tuple[list[Call], list[Call]]] = defaultdict(lambda: ([], []))
    for row in rows:
        parts[row.action if per_action else ""][not row.label].append(row)
    return any(
        _evidence_differs(labelled, waiting, _PICKED_AT / len(parts))
        if labelled[0].evidence
        else _confidences_flatter(labelled, waiting, _PICKED_AT / len(parts), missed=how.missed)
        for labelled, waiting in parts.values()
        if labelled
    )


def _confidences_flatter(
    labelled: Sequence[Call], waiting: Sequence[Call], level: float, *, missed: bool
) -> bool:
    """Labels on the surer calls flatter a risk. Those on the less sure hide misses, since such calls are held."""
    scores, others = ([row.confidence or 0.0 for row in rows] for rows in (labelled, waiting))
    # Calls below every labelled one are safe, since none would act.
    lowest = min(scores)
    could_act = [score for score in others if score >= lowest]
    return len(could_act) > _FEW_BLANKS * (len(scores) + len(others)) and (
        _run_higher(scores, could_act, level) or (missed and _run_higher(others, scores, level))
    )


def _evidence_differs(labelled: Sequence[Call], waiting: Sequence[Call], level: float) -> bool:
    """The six checks can act on calls weaker than any labelled one, and no one score ranks those calls."""
    kinds = set(map(_KIND, labelled))
    could_act = [row for row in waiting if _KIND(row) in kinds]
    if len(could_act) <= _FEW_BLANKS * (len(labelled) + len(waiting)):
        return False
    for trait in _TRAITS:
        sides = [
            [-math.inf if each is None else each for each in map(trait, rows)]
            for rows in (labelled, could_act)
        ]
        if any(_run_higher(*each, level / 2 / len(_TRAITS)) for each in permutations(sides, 2)):
            return True
    return False


def _run_higher(scores: Sequence[float], others: Sequence[float], level: float) -> bool:
    """The one-sided Kolmogorov-Smirnov test."""
    ordered = sorted(scores)
    gap = max(
        rank / len(others) - bisect_right(ordered, score) / len(scores)
        for rank, score in enumerate(sorted(others), start=1)
    )
    return gap > math.sqrt(-math.log(level) / 2 * (1 / len(scores) + 1 / len(others)))


def _lucky(row: Call, chance: float) -> bool:
    return bool(row.label) and _lot(row) < chance


def _lot(row: Call, salt: str = "") -> float:
    return int.from_bytes(hashlib.sha256((salt + row.id).encode()).digest()[:6]) / 2**48
