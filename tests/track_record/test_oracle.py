import math
from datetime import timedelta

import pytest

from advice_ledger.track_record import Signal, combine, make_history_oracle
from tests.support.runs import NOW, SCORING, a_run


def oracle(runs, **settings):
    return make_history_oracle(lambda subject: runs, {**SCORING, **settings})


@pytest.mark.parametrize(
    ("settings", "neutral"),
    [
        ({}, 0),
        ({"posture": "suppress"}, 1),
        ({"neutral": 0.5}, 0.5),
        ({"posture": "suppress", "neutral": 0}, 0),
    ],
)
def test_no_history_is_neutral_for_the_posture(settings, neutral):
    assert oracle([], **settings).signal("anyone").confidence == neutral


def test_an_oracle_caches_neither_the_runs_nor_the_time():
    runs, clock = [a_run()], [NOW]
    asked = oracle(runs, now=lambda: clock[0])
    first = asked.signal("anyone")
    runs += [a_run(), a_run()]
    clock[0] += timedelta(days=30)

    assert (asked.type, first.confidence, asked.signal("anyone").confidence) == ("history", 0.25, 0.375)


def test_callbacks_supply_the_efficiency_and_the_text():
    asked = oracle(
        [a_run()],
        efficiency=1,
        resolve_efficiency=lambda subject, runs: {"slow": 0.5, "stuck": 0}[subject],
        format_detail=lambda score, subject, runs: f"{subject} {score.raw} {len(runs)}",
    )

    assert asked.signal("slow") == Signal(confidence=0.125, detail="slow 0.5 1")
    assert asked.signal("stuck").confidence == 0


def test_callbacks_run_even_without_a_score_and_their_errors_propagate():
    assert oracle([], format_detail=lambda score, subject, runs: repr(score)).signal("x").detail == "None"
    with pytest.raises(ZeroDivisionError):
        oracle([], resolve_efficiency=lambda subject, runs: 1 / len(runs)).signal("x")


@pytest.mark.parametrize("settings", [{"posture": "hope"}, {"neutral": 2}, {"format_detail": "text"}])
def test_bad_settings_are_refused_before_the_first_signal(settings):
    with pytest.raises(ValueError, match=next(iter(settings))):
        oracle([], **settings)


def test_signals_combine_by_their_lowest_or_their_mean():
    signals = [
        Signal(confidence=0.25, detail="a"),
        {"confidence": 1, "detail": ""},
        {"confidence": 1, "detail": "b"},
    ]

    assert combine(signals) == Signal(confidence=0.25, detail="a\nb")
    assert combine(signals, "mean").confidence == 0.75
    assert combine([]) == Signal(confidence=1, detail=None)


@pytest.mark.parametrize("confidence", [math.nan, -0.1, 1.1, None])
def test_a_confidence_out_of_range_is_not_combined(confidence):
    with pytest.raises(ValueError, match=r"results\[0\].confidence"):
        combine([{"confidence": confidence}])


def test_an_unknown_strategy_is_refused():
    with pytest.raises(ValueError, match="strategy"):
        combine([], "max")
