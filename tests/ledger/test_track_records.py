import math
from dataclasses import replace
from datetime import timedelta
from functools import partial

import pytest

from advice_ledger import InvalidValueError, NotFoundError, ranking_confidence
from advice_ledger.ledger import cases
from advice_ledger.track_record import detect_drift, score_history
from tests.support.cases import a_case, a_record, an_arm
from tests.support.runs import NOW, SCORING, history

SETTINGS = {name: value for name, value in SCORING.items() if name != "now"}


def record_of(ledger, settings=None, **options):
    [record] = ledger.track_record(settings, **{"now": NOW} | options)
    return record


@pytest.mark.parametrize("posture", ["skip", "suppress"])
def test_a_record_is_the_pure_score_of_its_adopted_decisions(ledger, posture):
    ledger.add(*a_record("model", "rrssssfsff"), *a_case("ignored", status="dismissed", source="model"))
    settings = {"posture": posture, "saturation_runs": 20}

    record = record_of(ledger, SETTINGS | settings | {"recent_n": 4})

    score = score_history(history("ssssfsff"), SCORING | settings)
    assert (record.confidence, record.raw, record.weight_sum) == (
        score.confidence,
        score.raw,
        score.weight_sum,
    )
    assert record.drift == detect_drift(history("ssssfsff"), {"recent_n": 4, "drift_threshold": 0.2})
    assert record.drift.drifted
    assert (record.successes, record.failures, record.refused, record.dismissed) == (5, 3, 2, 1)


def test_missing_and_stale_grades_are_made_on_the_spot_counted_and_not_saved(ledger, monkeypatch):
    monkeypatch.setattr(cases, "chunks", partial(cases.chunks, size=1))
    *turning, late = a_case("turns", after="..xx", source="model")
    ledger.add(*a_record("model", "sss"), *turning)
    ledger.regrade()
    current = record_of(ledger)
    ledger.add(late, *a_case("new", source="model"))

    behind = record_of(ledger)

    assert (current.successes, current.runs, current.stale) == (4, 4, 0)
    assert (behind.successes, behind.runs, behind.stale) == (4, 5, 2)
    assert ledger.regrade().graded == 2
    assert record_of(ledger).confidence == behind.confidence


def test_a_record_follows_the_latest_grades_and_says_when_they_used_other_settings(ledger):
    ledger.add(*a_record("model", "fff"))
    ledger.regrade({"refute_threshold": 9})

    record = record_of(ledger)

    assert (record.successes, record.stale) == (3, 0)
    assert [each.code for each in record.warnings] == ["graded_under_other_settings"]


def test_a_thin_record_is_refused_with_how_much_more_it_needs(ledger):
    ledger.add(*a_record("model", "sr"))

    record = record_of(ledger)

    assert (record.confidence, record.health, record.retire) == (None, None, False)
    assert record.refusal.code == "runs_below_minimum"
    assert "2 more adopted decisions" in record.refusal.message


def test_on_probation_the_latest_verdict_moves_health(ledger):
    ledger.add(*a_record("rising", "ffs"), *a_record("falling", "sssf"), *a_record("settled", "ssssf"))

    records = ledger.track_record({"half_life_days": 0})

    assert [(each.group, each.on_probation, each.health) for each in records] == [
        ("falling", True, 0.5),
        ("rising", True, pytest.approx(1 / 3 + 0.1)),
        ("settled", False, 0.8),
    ]


def test_a_source_is_retired_for_failing_and_never_for_being_quiet(ledger):
    ledger.add(*a_record("bad", "s" + "f" * 9), *a_record("good", "s" * 10))

    bad, good = ledger.track_record(now=NOW + timedelta(days=3650))

    assert (bad.retire, good.retire) == (True, False)
    assert good.confidence < 0.001
    assert [each.code for each in good.warnings] == ["runs_have_faded"]
    assert ledger.track_record(now="9999-01-01")[0].refusal.code == "runs_too_old"


def test_a_new_source_borrows_from_the_checks_that_it_advises_on(ledger):
    ledger.add(*a_record("new", "s"), *a_record("old", "sssfs"), *a_record("old", "fff", check_key="other"))

    new, old = ledger.track_record({"half_life_days": 0}, pool=True)

    assert (new.confidence, old.pooled) == (None, None)
    assert new.pooled.to_dict() == {"tags": ["check:c"], "runs": 6, "confidence": pytest.approx(0.5)}


def test_a_source_with_no_decision_yet_can_borrow_from_a_named_one(ledger):
    ledger.add(*a_record("v1", "sssfs"))

    assert record_of(ledger, groups=["v2"], pool=["v1"]).pooled.confidence == record_of(ledger).confidence
    for options in ({"groups": ["v2"]}, {"pool": ["v0"]}):
        with pytest.raises(NotFoundError, match="no decision has the source"):
            ledger.track_record(**options)


def test_ranking_is_the_pure_one_of_the_records_and_leaves_out_advice_with_no_source(ledger):
    ledger.add(
        *a_record("a", "ssfs"), *a_record("b", "ssss"), *a_record("thin", "s"), *a_record(None, "sssss")
    )

    ranking = ledger.rank({"threshold": 0.3}, now=NOW, track_record_settings=SETTINGS)

    scores = [
        {"id": id, "score": score_history(history(runs), SCORING).confidence}
        for id, runs in [("a", "ssfs"), ("b", "ssss")]
    ]
    pure = ranking_confidence([*scores, {"id": "thin", "score": None}], {"threshold": 0.3})
    assert pure.to_dict().items() <= ranking.to_dict().items()
    assert (ranking.clear_winner, ranking.shortlist) == (False, ("b", "a"))
    assert ledger.rank(by="check_key").lead == "c"


@pytest.mark.parametrize(
    "settings",
    [
        {"half_life_days": -1},
        {"recent_n": -1},
        {"saturation_runs": math.nan},
        {"retire_threshold": 2},
        {"posture": "x"},
    ],
)
def test_a_bad_setting_is_refused_even_by_an_empty_ledger(ledger, settings):
    with pytest.raises(InvalidValueError, match=next(iter(settings))):
        ledger.track_record(settings)


def a_source(name, adopted, dismissed):
    arms = {"adopted": adopted, "dismissed": dismissed}
    return [each for arm, afters in arms.items() for each in an_arm(arm, afters * 5, source=name, days_ago=0)]


def test_scores_that_point_away_from_the_effects_say_so(ledger, cli):
    ledger.add(
        *a_source("useless", ["....", "x..."], ["....", "x..."]),
        *a_source("helpful", ["xx......", "xxx....."], ["xxxxxxx.", "xxxxxxxx"]),
    )

    helpful, useless = ledger.track_record(now=NOW)
    ranking = ledger.rank(now=NOW)

    assert [helpful.effect, useless.effect] == [
        replace(each, curve=None) for each in ledger.effect(by="source")
    ]
    assert [[each.code for each in record.warnings] for record in (helpful, useless, ranking)] == [
        ["score_and_effect_disagree"],
        [],
        ["score_and_effect_disagree"],
    ]
    assert "'useless' is not known to help, yet it ranks above that of 'helpful'" in cli("rank").stdout
    assert "helps: -62 points" in cli("track-record").stdout


def test_the_effect_follows_the_ledgers_settings_even_where_the_grades_do_not(ledger):
    ledger.add(*a_record("model", "fff"))
    ledger.regrade({"min_result_observations": 9})

    assert record_of(ledger).effect.adopted.subjects == 3


def test_nothing_wins_without_a_rival_and_a_winners_drift_is_named(ledger):
    ledger.add(*a_record("poor", "f" * 12), *a_record("thin", "s"))
    alone = ledger.rank(now=NOW)
    ledger.add(*a_record("fading", "s" * 20 + "f" * 8))

    contested = ledger.rank(now=NOW)

    assert (alone.clear_winner, contested.clear_winner) == (False, True)
    assert "no rival" in alone.reason
    assert [each.code for each in contested.warnings] == ["winner_not_known_to_help", "winner_is_drifting"]
