import math
import random
from decimal import Decimal

import pytest
from hypothesis import given
from hypothesis import strategies as st

from advice_ledger.analysis.calibration import CalibrationSettings, describe_calibration, measure_calibration
from advice_ledger.analysis.calibration.bins import equal_width_bins
from advice_ledger.errors import InvalidValueError
from tests.support.shared import check_vector, vectors

NOW = "2026-03-10T12:00:00Z"


def sample(confidence=0.95, correct=True, **more):
    status = "verified" if correct else "rejected"
    return {"field": "f", "status": status, "candidates": [{"id": "a", "confidence": confidence}], **more}


def top_bin(correct, total):
    return [sample(correct=index < correct) for index in range(total)]


@pytest.mark.parametrize("case", vectors("calibration"))
def test_calibration_matches_the_reference(case):
    check_vector(measure_calibration, case)


@pytest.mark.parametrize(
    ("changes", "kept", "correct"),
    [
        ({"status": "assumed"}, 1, 1),
        ({"status": "proposed"}, 0, 0),
        ({"resolution": "could_not_confirm"}, 0, 0),
        ({"resolution": "held"}, 1, 1),
        ({"auto_accepted": True}, 0, 0),
        ({"picked_id": "elsewhere"}, 1, 0),
        ({"picked_id": "", "selected_id": "a"}, 1, 0),
        ({"picked_id": "a", "selected_id": "b"}, 1, 1),
        ({"candidates": None}, 0, 0),
        (
            {"candidates": [{"id": "a", "confidence": 1}, {"id": "b", "confidence": 1}], "picked_id": "a"},
            0,
            0,
        ),
        ({"candidates": [{"id": "a"}, {"id": "b", "role": "proposed", "extraction_confidence": 0}]}, 1, 1),
        ({"candidates": [{"id": "a", "confidence": math.nan, "extraction_confidence": 0.5}]}, 0, 0),
        ({"candidates": [{"id": "a", "confidence": math.inf}]}, 0, 0),
        ({"candidates": [{"id": "a", "confidence": 1.5}]}, 1, 1),
    ],
)
def test_a_sample_is_skipped_upheld_or_overruled(changes, kept, correct):
    result = measure_calibration([sample() | changes])

    assert (result.sample_count, result.skipped_count, result.overall.correct_count) == (
        kept,
        1 - kept,
        correct,
    )


def test_a_confidence_on_an_edge_is_in_the_bin_that_starts_there():
    bins = measure_calibration([sample(n / 100) for n in range(101)], {"bin_count": 100}).overall.bins

    assert [each.sample_count for each in bins] == [1] * 99 + [2]


@given(st.integers(1, 120), st.data())
def test_the_bin_index_is_the_product_taken_in_decimals(count, data):
    edge = data.draw(st.integers(0, count)) / count

    for confidence in (math.nextafter(edge, 0), edge, math.nextafter(edge, 1)):
        assert equal_width_bins(count).index(confidence) == min(
            count - 1, int(Decimal(repr(confidence)) * count)
        )


def test_halves_round_up_whatever_the_order_of_the_samples():
    samples = [sample(confidence) for confidence in (0.237, 0.124, 0.27, 0.78)]

    overall = measure_calibration(samples).overall

    assert (overall.mean_predicted_confidence, overall.calibration_gap) == (0.3528, -0.6472)
    assert measure_calibration(reversed(samples)).overall == overall


def test_the_window_includes_both_ends_and_nothing_after_now():
    times = ["2026-03-09T23:59:59.999Z", "2026-03-10T01:00:00+01:00", NOW, "2026-03-10T12:00:00.001Z", None]

    result = measure_calibration(
        [sample(reviewed_at=time) for time in times], {"window_days": 0.5, "now": NOW}
    )

    assert (result.sample_count, result.skipped_count) == (2, 3)
    assert (result.window_start, result.window_end) == (
        "2026-03-10T00:00:00.000Z",
        "2026-03-10T12:00:00.000Z",
    )


def test_a_window_longer_than_the_calendar_keeps_everything_up_to_now():
    assert (
        measure_calibration([sample(reviewed_at=NOW)], {"window_days": 1e300, "now": NOW}).sample_count == 1
    )


@pytest.mark.parametrize(
    "time", ["2026-03-10T13:00+01", "2026-03-10T13:00:00.000000999+0100", "2026-03-10T12:00Z"]
)
def test_the_usual_iso_spellings_of_a_time_are_read(time):
    assert measure_calibration([sample(reviewed_at=time)]).window_end == "2026-03-10T12:00:00.000Z"


@pytest.mark.parametrize(
    ("changes", "settings", "message"),
    [
        ({"status": "verifed"}, {}, r"samples\[1\]: status must be 'verified'"),
        ({"field": None}, {}, "needs field"),
        ({"reviewed_at": "yesterday", "status": "proposed"}, {}, "reviewed_at must look like"),
        ({"reviewed_at": "2026-03-10T12:00:00"}, {}, "has no time zone"),
        ({"reviewed_at": "2026-03-10T12:00:001Z"}, {}, "reviewed_at must look like"),
        ({"candidates": [{"id": "a", "confidence": "0.9"}]}, {}, "confidence must be a number"),
        ({}, {"now": "2026-03-10T12:00:00"}, "has no time zone"),
        ({}, {"window_days": 0}, "window_days needs now"),
        ({}, {"window_days": -1, "now": NOW}, "window_days must be at least 0"),
        ({}, {"window_days": math.inf, "now": NOW}, "window_days must be a finite number"),
        ({}, {"bin_count": 2.5}, "bin_count must be a whole number"),
        ({}, {"target_accuracy": math.nan}, "target_accuracy must be a finite number"),
        ({}, {"target_accuracy": 1.1}, "target_accuracy must be from 0 to 1"),
        ({}, {"min_bin_samples": -1}, "min_bin_samples must be at least 0"),
        ({}, {"binning": "quantile"}, "binning must be 'equal-width' or 'equal-count'"),
    ],
)
def test_a_mistake_is_an_error_that_names_it(changes, settings, message):
    with pytest.raises(InvalidValueError, match=message):
        measure_calibration([sample(), sample() | changes], settings)


def test_no_samples_at_all_is_a_type_error():
    with pytest.raises(TypeError, match="samples must be a list"):
        measure_calibration(None)


@pytest.mark.parametrize(("binning", "strategy"), [("equal-width", "uniform"), ("equal-count", "quantile")])
def test_brier_score_and_bin_accuracies_agree_with_scikit_learn(binning, strategy):
    from sklearn.calibration import calibration_curve
    from sklearn.metrics import brier_score_loss

    draw = random.Random(1)
    confidences = [draw.random() ** 0.6 for _ in range(1000)]
    labels = [draw.random() < confidence**2 for confidence in confidences]

    overall = measure_calibration(
        map(sample, confidences, labels), CalibrationSettings(binning=binning)
    ).overall

    accuracies, means = calibration_curve(labels, confidences, n_bins=10, strategy=strategy)
    error = abs(accuracies - means) @ [each.sample_count for each in overall.bins] / 1000
    assert [each.empirical_accuracy for each in overall.bins] == pytest.approx(accuracies, abs=5.1e-5)
    assert [each.mean_predicted_confidence for each in overall.bins] == pytest.approx(means, abs=5.1e-5)
    assert overall.brier_score == pytest.approx(brier_score_loss(labels, confidences), abs=5.1e-5)
    assert overall.expected_calibration_error == pytest.approx(error, abs=5.1e-5)


@pytest.mark.parametrize(
    ("confidences", "expected"),
    [
        ([0.2, 0.3, 0.99998, 0.99998, 0.99999, 1], [(0, 2), (0.99998, 2), (0.99999, 2)]),
        ([0.5, 0.5, 0.5, 0.5, 1, 1], [(0, 4), (1, 2)]),
        ([0.7], [(0, 1)]),
        ([], [(0, 0)]),
    ],
)
def test_equal_count_bins_keep_ties_together_and_give_exact_edges(confidences, expected):
    result = measure_calibration(map(sample, confidences), {"binning": "equal-count", "bin_count": 3})

    assert [(each.lower_bound, each.sample_count) for each in result.overall.bins] == expected


@pytest.mark.parametrize(
    ("correct", "total", "code", "words"),
    [
        (0, 0, "top_bin_empty", "is empty. It needs 52 more samples, all correct."),
        (9, 9, "top_bin_below_minimum", "has 9 samples, and the minimum is 30. It needs 43 more samples"),
        (51, 51, "top_bin_bound_below_target", "It needs 1 more sample, all correct."),
        (97, 100, "top_bin_bound_below_target", "all correct, or about 222 at this accuracy."),
        (80, 100, "top_bin_accuracy_below_target", "More samples at this accuracy will not help"),
    ],
)
def test_with_no_threshold_the_result_says_exactly_how_much_is_missing(correct, total, code, words):
    def threshold_after(more):
        return measure_calibration(top_bin(correct + more, total + more)).overall.suggested_threshold

    result = measure_calibration(top_bin(correct, total))

    needed = result.overall.shortfall.more_if_all_correct
    assert (threshold_after(needed - 1), threshold_after(needed)) == (None, 0.9)
    assert result.overall.shortfall.code == code
    assert words in describe_calibration(result)


def test_a_target_of_certainty_is_called_out_of_reach():
    result = measure_calibration(top_bin(60, 60), {"target_accuracy": 1})

    assert "No number of samples can meet these settings." in describe_calibration(result)


def test_the_threshold_stops_at_the_first_bin_that_fails_and_is_called_advice():
    result = measure_calibration([sample(0.95), sample(0.85), sample(0.65)] * 52)

    assert (result.overall.suggested_threshold, result.overall.shortfall) == (0.8, None)
    assert "That threshold is uncertified" in describe_calibration(result)
