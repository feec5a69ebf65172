"""How often the intervals for each word and for `compare` hold the truth: python -m benchmarks.classes [DRAWS]

Each data set is taken as an engine's calls, and labels are revealed as a sample or a gate would reveal them. The
counted calls go to the functions that `Ledger.accuracy` and `Ledger.compare` hand their own to.
"""

import csv
import sys
from collections import Counter
from typing import NamedTuple

import numpy as np

from advice_ledger.analysis.accuracy.calls import BAND_EDGES, CallCell, Stratum
from advice_ledger.analysis.accuracy.cases import CaseCall, share_cases
from advice_ledger.analysis.accuracy.comparison import compare_cases
from advice_ledger.analysis.accuracy.estimate import report_accuracy
from advice_ledger.analysis.accuracy.samples import share_out
from advice_ledger.analysis.breakdown import Breakdown
from advice_ledger.analysis.calibration.pairs import Label
from tests.support.shared import DATA

LEAST_COVERAGE = 0.93
SAMPLE_SIZE = 200
HELD, SAMPLED = Stratum(gate="hold"), Stratum(samples=(1,))


class Engine(NamedTuple):
    """Its calls and the truths are indexes into `words`."""

    words: list[str]
    said: np.ndarray
    truth: np.ndarray
    confidence: np.ndarray


def read_engine(folder, source=None, most=None):
    with (DATA / folder / "pairs.csv").open() as stream:
        rows = [row for row in csv.DictReader(stream) if row.get("source") == source][:most]
    rows.sort(key=lambda row: row.get("case_id", ""))
    words = sorted({row[name] for row in rows for name in ("engine_judgment", "human_judgment")})
    said, truth = (
        np.array([words.index(row[name]) for row in rows]) for name in ("engine_judgment", "human_judgment")
    )
    return Engine(words, said, truth, np.array([float(row["confidence"]) for row in rows]))


def made_up_engine(calls=2000, *, seed=0, skill=1.0):
    """Three words, one of them rare. Engines of one size share their cases. With no `skill`, confidence is noise."""
    truth = np.random.default_rng(0).choice(3, calls, p=[0.6, 0.33, 0.07])
    dice = np.random.default_rng(seed + 1)
    confidence = 1 - 0.65 * dice.random(calls) ** 2
    right = dice.random(calls) < skill * confidence + (1 - skill) * 0.72
    return Engine(
        ["a", "b", "c"], np.where(right, truth, (truth + dice.integers(1, 3, calls)) % 3), truth, confidence
    )


def plain_sample(dice, engine):
    """Return the strata, each call's index into them, and whether it has a label."""
    calls = len(engine.said)
    return [SAMPLED], np.zeros(calls, int), dice.permutation(calls) < SAMPLE_SIZE


def sample_by_word(dice, engine):
    labelled = np.zeros(len(engine.said), bool)
    for each in share_out(SAMPLE_SIZE, Counter(engine.said.tolist())):
        labelled[dice.choice(np.flatnonzero(engine.said == each.word), each.size, replace=False)] = True
    return [SAMPLED._replace(word=word) for word in engine.words], engine.said, labelled


def _audited(chance):
    return Stratum(gate=("act", chance), audited_at_random=True)


def holds_and_audits(dice, engine, held=0.3, audit_rate=0.1):
    acts = engine.confidence >= np.quantile(engine.confidence, held)
    return [HELD, _audited(audit_rate)], acts.astype(int), ~acts | (dice.random(len(acts)) < audit_rate)


def audits_in_doubt(dice, engine, held=0.1, audit_rate=0.05):
    """Each wrong audit raises the doubt, and half of the acts are audited while it is high."""
    acts, wrong = engine.confidence >= np.quantile(engine.confidence, held), engine.said != engine.truth
    places, labelled, luck = acts.astype(int), ~acts, dice.random(len(acts))
    risk, doubt, since = max(0.01, wrong[acts].mean()), 1.0, 0
    for call in np.flatnonzero(acts & (luck < 0.5)).tolist():
        if doubt >= 5 or luck[call] < audit_rate:
            places[since : call + 1] *= 1 + (doubt >= 5)
            labelled[call], since = True, call + 1
            doubt = min(100, max(1, doubt * (1 + 0.15 * (wrong[call] / risk - 1))))
    places[since:] *= 1 + (doubt >= 5)
    return [HELD, _audited(audit_rate), _audited(0.5)], places, labelled


DESIGNS = {
    "random sample of 200": plain_sample,
    "200 drawn by word": sample_by_word,
    "30 % held, 10 % audited": holds_and_audits,
    "5 % audited, half in doubt": audits_in_doubt,
}


def _count(engine, bands, strata, places, labelled):
    columns = places, bands, engine.said, np.where(labelled, engine.truth + 1, 0)
    shape = [each.max() + 1 for each in columns]
    keys, counts = np.unique(np.ravel_multi_index(columns, shape), return_counts=True)
    names = [None, *engine.words]
    return [
        CallCell(
            calls,
            said + 1 == truth if truth else None,
            strata[place],
            bool(truth) and strata[place].is_random,
            band,
            engine=engine.words[said],
            truth=names[truth],
        )
        for calls, (place, band, said, truth) in zip(
            counts.tolist(), np.transpose(np.unravel_index(keys, shape)).tolist(), strict=True
        )
    ]


def _holds(interval, truth):
    """No interval claims nothing."""
    return interval is None or interval[0] - 1e-9 <= truth <= interval[1] + 1e-9


def simulate_classes(engine, design, draws):
    """Return the coverage of accuracy, the least of any word's precision and recall, and recall's mean width."""
    dice, bands = np.random.default_rng(1), np.searchsorted(BAND_EDGES, engine.confidence, side="right")
    right = engine.said == engine.truth
    truths = {
        word: (right[engine.said == at].mean(), right[engine.truth == at].mean())
        for at, word in enumerate(engine.words)
    }
    misses, widths = Counter(), []
    for _ in range(draws):
        found = report_accuracy(
            _count(engine, bands, *design(dice, engine)), (), Label.AGREEMENT, Breakdown()
        )
        misses["accuracy", ""] += not _holds(found.overall.interval, right.mean())
        for each in found.classes:
            misses["precision", each.word] += not _holds(each.precision_interval, truths[each.word][0])
            misses["recall", each.word] += not _holds(each.recall_interval, truths[each.word][1])
            widths.append(np.ptp(each.recall_interval or (0, 1)))
    least = (
        1 - max(count for (kind, _), count in misses.items() if kind == wanted) / draws
        for wanted in ("accuracy", "precision", "recall")
    )
    return *least, np.mean(widths)


def simulate_comparison(first, second, design, draws):
    """Only the first's calls get labels. Return our coverage, and how often we and a plain count mistake the sign."""
    dice = np.random.default_rng(1)
    gains = (second.said == second.truth).astype(int) - (first.said == first.truth)
    shadow = [
        CaseCall(str(case), "new", "", second.words[said], None, None)
        for case, said in enumerate(second.said)
    ]
    said, truths = ([first.words[each] for each in own] for own in (first.said, first.truth))
    results = []
    for _ in range(draws):
        strata, places, labelled = design(dice, first)
        calls = [
            CaseCall(each.case, "old", "", word, truth if seen else None, None, own, seen and own.is_random)
            for each, word, truth, seen, own in zip(
                shadow, said, truths, labelled.tolist(), (strata[at] for at in places.tolist()), strict=True
            )
        ]
        found = compare_cases(share_cases(calls, shadow), ("old", "new"), "case", Label.AGREEMENT, 0)
        signs = ((each or 0) * gains.mean() < 0 for each in (found.difference, gains[labelled].sum()))
        results.append((_holds(found.interval, gains.mean()), *signs))
    return np.mean(results, axis=0)


def main(draws=1000):
    engines = {"made-up": made_up_engine()}
    rivals = {"made-up": (made_up_engine(1000), made_up_engine(1000, seed=1, skill=0))}
    if DATA.is_dir():
        old, new = (read_engine("llm-judges", name) for name in ("gpt-4-turbo", "gpt-3.5-turbo"))
        engines |= {"hate-speech": read_engine("hate-speech"), "gpt-4-turbo": old}
        rivals["gpt-4-turbo, gpt-3.5-turbo"] = old, new
    print(
        f"{draws:,} draws. Target: coverage {LEAST_COVERAGE:.0%}. Precision and recall are the worst word's."
    )
    print(f"{'Engine':<28}{'Labels':<28}{'Accuracy':>9}{'Precision':>10}{'Recall':>8}{'Its width':>10}")
    coverages = []
    for name, engine in engines.items():
        for title, design in DESIGNS.items():
            *own, width = simulate_classes(engine, design, draws)
            coverages += own
            print(f"{name:<28}{title:<28}{own[0]:9.1%}{own[1]:10.1%}{own[2]:8.1%}{width:10.2f}", flush=True)
    print(f"{'Compared':<28}{'Labels':<28}{'Coverage':>9}{'Wrong sign':>12}{'Unweighted':>12}")
    for name, both in rivals.items():
        for title, design in list(DESIGNS.items())[1:]:
            coverage, ours, plain = simulate_comparison(*both, design, draws)
            coverages.append(coverage)
            print(f"{name:<28}{title:<28}{coverage:9.1%}{ours:12.1%}{plain:12.1%}", flush=True)
    sys.exit("A target was missed." if min(coverages) < LEAST_COVERAGE else 0)


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
