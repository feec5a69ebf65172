import math

import pytest

from advice_ledger.analysis.ranking import RankingSettings, ranking_confidence
from tests.support.shared import check_vector, vectors


def rank(*scores, **settings):
    return ranking_confidence(
        [{"id": "abcde"[i], "score": score} for i, score in enumerate(scores)], settings
    )


@pytest.mark.parametrize("case", vectors("ranking"))
def test_reference_vectors(case):
    check_vector(ranking_confidence, case)


def test_a_clear_winner_can_still_have_company_on_the_shortlist():
    ranking = rank(0.2, 0.9, 0.82)

    assert (ranking.clear_winner, ranking.lead, ranking.shortlist) == (True, "b", ("b", "c"))
    assert ranking.reason == "'b' leads 'c' by 0.08, which meets the threshold of 0.05."


def test_without_a_clear_winner_the_runner_up_is_shortlisted_even_outside_the_band():
    assert rank(0.9, 0.5, 0.4, threshold=0.5).shortlist == ("a", "b")


def test_nothing_to_rank_has_no_lead():
    assert (rank().clear_winner, rank().lead, rank().shortlist) == (False, None, ())


@pytest.mark.parametrize("unusable", [None, math.nan, math.inf, -math.inf, 10**400])
def test_an_unusable_score_comes_last_and_never_wins(unusable):
    beaten = rank(unusable, -5)

    assert (beaten.clear_winner, beaten.margin, beaten.shortlist) == (True, None, ("b",))
    assert beaten.to_dict()["entries"] == [{"id": "b", "score": -5}, {"id": "a", "score": None}]
    assert not rank(unusable).clear_winner
    assert rank(unusable, unusable, unusable).shortlist == ("a", "b")


@pytest.mark.parametrize("strategy", ["margin", "ratio", lambda scores: True])
def test_a_tie_is_never_clear(strategy):
    assert not rank(0.5, 0.5, threshold=0, strategy=strategy).clear_winner
    assert not rank(0.1 + 0.2, 0.3, threshold=0, strategy=strategy).clear_winner


def test_float_noise_decides_no_boundary():
    assert rank(0.3, 0.25).clear_winner
    assert rank(0.8, 0.7).shortlist == ("a", "b")
    assert rank(1.0, 0.9, strategy="ratio", threshold=0.1).clear_winner


def test_a_ratio_ignores_scale_and_has_no_answer_at_zero():
    assert rank(2e-15, 1e-15, strategy="ratio").clear_winner
    assert rank(-1, -2, strategy="ratio").clear_winner
    assert not rank(1000, 990, strategy="ratio").clear_winner
    assert not rank(0, -100, strategy="ratio").clear_winner


def test_an_id_is_not_its_own_runner_up():
    ranking = ranking_confidence(
        [{"id": "a", "score": 0.89}, {"id": "a", "score": 0.9}, {"id": "b", "score": 0.4}]
    )

    assert (ranking.clear_winner, ranking.margin, ranking.shortlist) == (True, 0.5, ("a",))


def test_a_function_judges_the_usable_scores_only_when_there_are_two():
    seen = []

    assert rank(1, None, strategy=seen.append).clear_winner
    assert not rank(1, None, 3, 2, strategy=seen.append).clear_winner
    assert seen == [[3, 2, 1]]


def test_none_means_the_default():
    assert RankingSettings(strategy=None, threshold=None, shortlist_band=None) == RankingSettings()


@pytest.mark.parametrize(
    "settings",
    [{"threshold": -1}, {"threshold": math.nan}, {"shortlist_band": -1}, {"strategy": "gap"}, {"band": 1}],
)
def test_bad_settings_are_refused_even_with_nothing_to_rank(settings):
    with pytest.raises(ValueError, match=next(iter(settings))):
        rank(**settings)


@pytest.mark.parametrize("scores", [None, [{"score": 1}], [{"id": "a", "score": "1"}], [0.5]])
def test_what_is_not_a_list_of_scores_is_a_type_error(scores):
    with pytest.raises(TypeError, match="scores"):
        ranking_confidence(scores)
