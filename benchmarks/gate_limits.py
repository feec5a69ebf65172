"""Limits and drift on real calls: python -m benchmarks.gate_limits FOLDER [DRAWS]

FOLDER holds hate-speech/pairs.csv and bank-intents/pairs.csv. Each set is the population, and calls are drawn
from it with replacement, so the true error rates are known.
"""

import argparse
import csv
import random
import statistics
import tempfile
import warnings
from contextlib import contextmanager
from pathlib import Path
from unittest.mock import patch

import numpy as np
from mapie.risk_control import BinaryClassificationController

from advice_ledger import JudgmentPair, Ledger
from advice_ledger.gate.certifying import Certifier
from advice_ledger.gate.limits import check_limits
from advice_ledger.gate.sampling import Call
from advice_ledger.ledger.gate import proposals

LABELS = 3000
ONE_RISK, THREE_LIMITS = check_limits(0.05), check_limits({"allow": 0.05, "block": 0.1}, {"block": 0.2})
DRIFT_RUNS, CALLS_BEFORE_DRIFT, CALLS_A_REVIEW = 11, 350, 7


def read_rows(path):
    with path.open(encoding="utf-8", newline="") as file:
        return [row | {"confidence": float(row["confidence"])} for row in csv.DictReader(file)]


class Posts:
    def __init__(self, rows):
        self.calls = [
            Call("", row["engine_judgment"], row["confidence"], row["human_judgment"]) for row in rows
        ]
        self.sure = np.array([row["confidence"] for row in rows])
        self.blocked, self.hate = (
            np.array([row[field] == "block" for row in rows])
            for field in ("engine_judgment", "human_judgment")
        )

    def gate(self, picks, asked):
        """Return which posts are allowed, and which blocked, with nobody looking."""
        limits = Certifier([self.calls[each] for each in picks], asked).certify(1).limits
        bars = {each.word: each.threshold for each in limits if each.kind == "risk"}
        allow, block = (self.sure >= bars.get(word, bars.get(None, np.inf)) for word in ("allow", "block"))
        return allow & ~self.blocked, block & self.blocked

    def mapie(self, picks, _asked):
        """It flags enough posts to catch 80 % of the hate. Those are held, and the rest allowed."""
        scores = np.where(self.blocked, self.sure, 1 - self.sure)
        controller = BinaryClassificationController(
            lambda given: np.column_stack([1 - given, given]), "recall", 0.8, confidence_level=0.95
        )
        with warnings.catch_warnings():
            warnings.simplefilter("ignore")  # that it found no threshold
            bar = controller.calibrate(scores[picks], self.hate[picks].astype(int)).best_predict_param
        return scores < (bar or 0), np.zeros_like(self.hate)

    def judge(self, allows, blocks, asked):
        missed, wrong_blocks = (allows & self.hate).sum(), (blocks & ~self.hate).sum()
        acts = allows.sum() + blocks.sum()
        over = missed + wrong_blocks > 0.05 * acts
        if asked is THREE_LIMITS:
            over = (
                missed > min(0.05 * allows.sum(), 0.2 * self.hate.sum()) or wrong_blocks > 0.1 * blocks.sum()
            )
        return acts / len(allows), missed / self.hate.sum(), blocks.sum(), wrong_blocks, over


def hate_speech(rows, draws):
    posts, picks = Posts(rows), np.random.default_rng(0).integers(len(rows), size=(draws, LABELS))
    print(f"hate-speech, {draws} draws of {LABELS:,} labels")
    for name, method, asked, target in (
        ("one risk of 5%", posts.gate, ONE_RISK, 0.95),
        ("a risk for each action, and 20% missed", posts.gate, THREE_LIMITS, 0.54),
        ("MAPIE's recall control", posts.mapie, THREE_LIMITS, None),
    ):
        found = [posts.judge(*method(each, asked), asked) for each in picks]
        acts, missed, blocks, wrong_blocks, over = np.mean(found, axis=0)
        met = "" if target is None else "; met" if abs(acts - target) <= 0.03 and over <= 0.05 else "; MISSED"
        blocked = f"{wrong_blocks / blocks:.0%} of its blocks are wrong" if blocks else "it blocks none"
        print(
            f"  {name}: acts on {acts:.1%}, lets {missed:.1%} of hate through, {blocked}, over in {over:.1%}{met}"
        )


@contextmanager
def ledger_of(rows):
    with tempfile.TemporaryDirectory() as folder, Ledger.open(f"sqlite:///{folder}/ledger.db") as ledger:
        ledger.add(*(JudgmentPair(**row, source="router") for row in rows))
        yield ledger


def propose(ledger, row):
    case = {"group": row["group"], "truth": row["human_judgment"]}
    return ledger.gate.propose(
        "route", "query", row["engine_judgment"], row["confidence"], source="router", metadata=case
    )


def drift(rows, seed):
    """Return the calls and the wrong acts from the first unseen intent to the break."""
    dice, (seen, unseen) = (
        random.Random(seed),
        ([row for row in rows if row["group"] == name] for name in ("seen", "unseen")),
    )
    with ledger_of(dice.choices(seen, k=2000)) as ledger, patch.object(proposals, "chance", dice.random):
        assert ledger.gate.certify("route", 0.05, source="router").certified
        reviews, wrong_acts = ledger.acting_as("reviewer").reviews, 0
        for call in range(-CALLS_BEFORE_DRIFT, 20_000):
            row = dice.choice(unseen if call >= 0 and dice.random() < 0.5 else seen)
            ruling = propose(ledger, row)
            if ruling.cause == "holding_everything":
                break
            wrong_acts += (
                call >= 0 and ruling.outcome == "act" and row["engine_judgment"] != row["human_judgment"]
            )
            if call % CALLS_A_REVIEW == 0 and (item := reviews.next_item()):
                truth = item.pair.metadata["truth"]
                reviews.submit("pair", item.id, "judge", revision=item.revision, value=truth, new_word=True)
    return call, wrong_acts


def bank_intents(rows):
    calls, wrong = zip(*(drift(rows, seed) for seed in range(DRIFT_RUNS)), strict=True)
    print(
        f"bank-intents, half of the calls unseen, one review in {CALLS_A_REVIEW} calls, {DRIFT_RUNS} runs: it broke "
        f"after a median of {statistics.median(calls)} calls ({min(calls)} to {max(calls)}), and "
        f"{statistics.median(wrong)} wrong acts ({min(wrong)} to {max(wrong)})"
    )
    with ledger_of(rows) as ledger:
        ledger.gate.certify("route", 0.1, source="router", by="group")
        for name in ("seen", "unseen"):
            asked = [row for row in rows if row["group"] == name][:625]
            acts = sum(propose(ledger, row).outcome == "act" for row in asked)
            print(f"  by group, it acts on {acts} of {len(asked)} {name} calls")


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("draws", type=int, nargs="?", default=500)
    given = parser.parse_args()
    hate_speech(read_rows(given.folder / "hate-speech" / "pairs.csv"), given.draws)
    bank_intents(read_rows(given.folder / "bank-intents" / "pairs.csv"))


if __name__ == "__main__":
    main()
