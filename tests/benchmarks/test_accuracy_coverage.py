import numpy as np
import pytest

from advice_ledger.analysis.accuracy.intervals import Part, score_interval, wilson
from benchmarks import classes
from benchmarks.accuracy import holds_and_audits, made_up_engine, random_sample, simulate


def test_a_random_samples_interval_covers_the_truth_and_is_narrower_than_wilsons():
    coverage, width, _ = simulate(*made_up_engine(500), random_sample, 300)

    assert coverage >= 0.93
    assert width < 1


def test_a_gates_labels_cover_the_truth_only_when_they_are_weighted():
    coverage, _, unweighted = simulate(*made_up_engine(), holds_and_audits, 200)

    assert unweighted < 0.5 < 0.93 <= coverage


@pytest.mark.parametrize("share", [0, 0.3, 0.99, 1])
@pytest.mark.parametrize("labels", [1, 40, 10**7])
def test_strata_that_are_alike_give_wilsons_interval_for_all_of_their_labels(share, labels):
    parts = [Part(5 * labels, share, labels), Part(15 * labels, share, 3 * labels)]

    assert np.allclose(score_interval(parts), wilson(share, 4 * labels), rtol=0, atol=1e-8)


def test_each_words_intervals_and_a_comparisons_cover_the_truth_while_audit_chances_vary():
    old, new = classes.made_up_engine(400), classes.made_up_engine(400, seed=1, skill=0)

    *coverages, width = classes.simulate_classes(old, classes.audits_in_doubt, 60)
    coverage, ours, unweighted = classes.simulate_comparison(old, new, classes.holds_and_audits, 60)

    assert min(*coverages, coverage) >= 0.9
    assert width < 0.7
    assert ours < unweighted
