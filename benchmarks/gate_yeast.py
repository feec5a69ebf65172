"""The gate on a real graph: python -m benchmarks.gate_yeast FOLDER

FOLDER has nodes.csv (id, label) and edges.csv (a, b). The proposer gives each protein the commonest class
among its neighbours, with their share as its confidence. Each split learns from two thirds of the labelled
proteins and is judged on the rest, whose labels are hidden from all evidence.
"""

import argparse
import csv
import random
from collections import defaultdict
from pathlib import Path

from advice_ledger.gate import CaseGraph, Gate, PastCase, learn_settings, try_gate

SPLITS = 20
RISKS = (0.10, 0.20, 0.30)


def read_rows(path):
    with path.open(newline="", encoding="utf-8") as file:
        return list(csv.reader(file))[1:]


def split_cases(gate, labels, edges, seed):
    """Return the cases to learn from, and those that learning never sees."""
    labelled = sorted(case for case, label in labels.items() if label)
    hidden = random.Random(seed).sample(labelled, len(labelled) // 3)
    graph = CaseGraph.from_edges(labels | dict.fromkeys(hidden), edges)
    trial, unseen = try_gate(gate, graph), []
    for case in hidden:
        if votes := graph.related_labels(case):
            label = max(sorted(votes), key=votes.get)
            score = 1 - votes[label] / votes.total()
            evidence = graph.evidence(
                case, density_cutoff=trial.density_cutoff, implied_label=label, score=score
            )
            unseen.append(PastCase(evidence=evidence, action=label, correct=label == labels[case]))
    return trial.history, unseen


def gate_acts(gate, cases):
    return [case for case in cases if gate.decide(gate.start, case.action, case.evidence).outcome == "act"]


def confidence(case):
    return case.evidence.support


def smoothed(case):
    """A harder rival: Laplace's rule, under which one neighbour of one is no certainty."""
    return (case.evidence.support * case.evidence.n + 1) / (case.evidence.n + 2)


def at_least(threshold, measure, cases):
    return [case for case in cases if measure(case) >= threshold]


def count_wrong(cases):
    return sum(not case.correct for case in cases)


def tuned_threshold(measure, history, max_risk):
    """Return the lowest threshold at which the history's own error rate is within the risk."""
    for threshold in sorted(set(map(measure, history))):
        acts = at_least(threshold, measure, history)
        if count_wrong(acts) <= max_risk * len(acts):
            return threshold
    return float("inf")


def compare(gate, history, unseen, seed):
    """Yield each rule's name, the risk that it aims at, and the unseen cases that it acts on."""
    yield "act always", None, unseen
    yield "confidence at least 0.8", None, at_least(0.8, confidence, unseen)
    yield "confidence 1", None, at_least(1, confidence, unseen)
    yield "gate, default settings", None, gate_acts(gate, unseen)
    for risk in RISKS:
        learned = gate.with_settings(learn_settings(history, risk, seed).settings)
        yield f"gate learned for {risk:.0%}", risk, gate_acts(learned, unseen)
        threshold = tuned_threshold(smoothed, history, risk)
        yield f"smoothed confidence tuned to {risk:.0%}", risk, at_least(threshold, smoothed, unseen)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    folder = parser.parse_args().folder
    labels, edges = dict(read_rows(folder / "nodes.csv")), read_rows(folder / "edges.csv")
    classes = sorted(set(labels.values()) - {""})
    gate = Gate.from_policy(" | ".join(f"test({label}) ; act({label})" for label in classes))
    results, cases = defaultdict(list), 0
    for seed in range(SPLITS):
        history, unseen = split_cases(gate, labels, edges, seed)
        cases += len(unseen)
        for name, risk, acts in compare(gate, history, unseen, seed):
            results[name, risk].append((len(acts), count_wrong(acts)))
    print(f"{SPLITS} splits, with {cases / SPLITS:.0f} unseen proposals in each on average")
    for (name, risk), counts in results.items():
        acts, wrong = map(sum, zip(*counts, strict=True))
        line = f"{name}: acts on {acts / cases:.1%}, wrong on {wrong / max(acts, 1):.1%} of acts"
        if risk:
            active, over = sum(k > 0 for k, _ in counts), sum(e > risk * k for k, e in counts)
            line += f"; acts in {active} splits, and is over the risk in {over}"
        print(line)


if __name__ == "__main__":
    main()
