import json
import random
from fractions import Fraction
from math import comb

import pytest

from advice_ledger.analysis.divergence import DivergenceSettings, compute_divergence, describe_divergence
from advice_ledger.errors import InvalidValueError
from advice_ledger.records import JudgmentPair
from tests.support.shared import check_vector, vectors


def pairs(count, engine, human, outcome=None, **more):
    return [JudgmentPair(engine_judgment=engine, human_judgment=human, later_outcome=outcome, **more)] * count


def split(engine_right, human_right):
    return pairs(engine_right, "keep", "drop", "keep") + pairs(human_right, "keep", "drop", "drop")


@pytest.mark.parametrize("case", vectors("divergence", "compute_divergence"))
def test_divergence_matches_the_reference(case):
    check_vector(compute_divergence, case)


def test_one_label_only_is_refused_with_codes_and_valid_json():
    result = compute_divergence(pairs(20, "keep", "keep"))

    overall = json.loads(json.dumps(result.to_dict(), allow_nan=False))["overall"]

    assert overall["refusal_codes"] == ["divergent_count_below_minimum", "divergent_rate_below_minimum"]
    assert (overall["status"], overall["kappa"], overall["sign_test"]) == ("refused", None, None)


def test_the_rate_floor_is_applied_before_rounding_and_the_prose_says_so():
    result = compute_divergence(pairs(96, "a", "a") + pairs(5, "a", "b"))

    assert result.overall.divergent_rate == 0.05
    assert result.overall.refusal_codes == ("divergent_rate_below_minimum",)
    assert "(5.0%), below the floor of 5% before rounding" in describe_divergence(result)


def test_the_table_counts_comparable_pairs_by_engine_human_and_outcome():
    given = pairs(2, "b", "a", "a") + pairs(3, "a", "a") + pairs(1, "a", "a", "") + pairs(5, "a", "")

    overall = compute_divergence(given).overall

    assert [tuple(cell.to_dict().values()) for cell in overall.table] == [
        ("a", "a", None, 4),
        ("b", "a", "a", 2),
    ]
    assert (overall.total_pairs, overall.comparable_pairs, overall.divergent_count) == (11, 6, 2)


def test_groups_sort_by_code_point_and_a_pair_with_none_counts_only_overall():
    groups = ["\U0001f600", "\uff5e", "a", None, "B", ""]

    result = compute_divergence(pair for group in groups for pair in pairs(1, "a", "b", group=group))

    assert [report.group for report in result.groups] == ["", "B", "a", "\uff5e", "\U0001f600"]
    assert result.overall.total_pairs == 6


@pytest.mark.parametrize("group_by", ["source", "metadata.team", lambda pair: pair.source])
def test_pairs_can_be_grouped_by_a_field_a_metadata_key_or_a_function(group_by):
    given = pairs(2, "a", "b", group="g", source="x", metadata={"team": "x"}) + pairs(1, "a", "b")

    groups = compute_divergence(given, DivergenceSettings(group_by=group_by)).groups

    assert [(report.group, report.total_pairs) for report in groups] == [("x", 2)]


@pytest.mark.parametrize(
    ("given", "settings", "message"),
    [
        ([], {"group_by": "team"}, "group_by must be 'group', 'source'"),
        ([{}], {"group_by": lambda pair: 3}, "group_by must give text or None, not 3"),
        ([], {"min_pairs": 3}, "settings has no field 'min_pairs'"),
        ([], {"min_divergent_rate": float("nan")}, "min_divergent_rate must be a finite number"),
        ([{}, {"engine": "a"}], None, r"pairs\[1\] has no field 'engine'"),
        ([{"engine_judgment": 1}], None, "engine_judgment must be text"),
    ],
)
def test_a_mistake_is_an_error_that_names_it(given, settings, message):
    with pytest.raises(InvalidValueError, match=message):
        compute_divergence(given, settings)


@pytest.mark.parametrize("seed", range(5))
def test_kappa_agrees_with_scikit_learn(seed):
    from sklearn.metrics import cohen_kappa_score

    draw = random.Random(seed)
    engine = draw.choices("abcd", [6, 3, 1, 1], k=200)
    human = [word if draw.random() < seed / 5 else draw.choice("abce") for word in engine]

    result = compute_divergence(pairs(1, *calls)[0] for calls in zip(engine, human, strict=True))

    assert result.overall.kappa == pytest.approx(cohen_kappa_score(engine, human), abs=1e-12)


@pytest.mark.parametrize(("engine", "human"), [(0, 1), (5, 0), (0, 9), (4, 4), (4, 5), (3, 5), (18, 221)])
def test_the_sign_test_and_its_interval_are_exact(engine, human):
    def chance_of(wins, share):
        return sum(comb(engine + human, k) * share**k * (1 - share) ** (engine + human - k) for k in wins)

    test = compute_divergence(split(engine, human) + pairs(7, "keep", "drop", "other")).overall.sign_test

    one_tail = chance_of(range(min(engine, human) + 1), Fraction(1, 2))
    assert test.p_value == pytest.approx(float(min(1, 2 * one_tail)), rel=1e-9, abs=0)
    assert chance_of(range(engine, engine + human + 1), test.low) == pytest.approx(0.025 if engine else 1)
    assert chance_of(range(engine + 1), test.high) == pytest.approx(0.025 if human else 1)


def test_always_giving_the_commonest_outcome_is_scored_beside_both_sides():
    given = pairs(6, "no", "yes", "no") + pairs(5, "yes", "no", "no") + pairs(20, "yes", "yes", "yes")

    overall = compute_divergence(given).overall

    assert tuple(overall.baseline_on_disagreements.to_dict().values()) == ("no", 11, 11, 1.0, 6, 5)
    assert tuple(overall.baseline_on_all_pairs.to_dict().values()) == ("yes", 31, 20, 0.645, 26, 25)
    assert "Always answering 'no' would have beaten both, with 11." in describe_divergence(overall)


@pytest.mark.parametrize(
    ("given", "codes"),
    [
        (pairs(3, "keep", "drop", "good"), ["outcomes_use_other_words"]),
        (pairs(3, "keep", "drop", "good") + pairs(1, "keep", "keep", "drop"), []),
        (pairs(3, "keep", "drop"), []),
        (pairs(3, "keep", "Keep "), ["judgments_differ_only_in_spelling"]),
    ],
)
def test_columns_that_use_different_words_get_a_warning(given, codes):
    result = compute_divergence(given)

    assert [warning.code for warning in result.warnings] == codes
    assert all(warning.message in describe_divergence(result) for warning in result.warnings)


def test_a_refusal_says_what_is_short_and_not_who_was_right():
    result = compute_divergence(split(4, 0))

    assert result.overall.calibration.status == "reportable"
    assert describe_divergence(result) == (
        "There is too little to report. It has 4 comparable pairs, 6 short of the 10 needed."
    )


@pytest.mark.parametrize(
    ("given", "words"),
    [
        (split(12, 1), "right on 12, the human on 1 and neither on 0. On those, the engine's lead is more"),
        (split(1, 30), "the human's lead is more than chance would explain (sign test, p < 0.001)"),
        (split(6, 4), "Chance could explain that split (sign test, p = 0.754)"),
        (split(1, 1) + pairs(9, "a", "b"), "outcomes cover 2 disagreements, 1 short of the 3 needed"),
        (pairs(2, "a", None), "no rate of disagreement. 2 pairs lacked a judgment"),
    ],
)
def test_the_description_claims_no_more_than_the_counts_show(given, words):
    assert words in describe_divergence(compute_divergence(given))


def test_a_group_name_cannot_break_the_paragraph():
    (report,) = compute_divergence(pairs(1, "a", "b", group="x\n\x1b[2J")).groups

    assert r"in group 'x\n\x1b[2J'" in describe_divergence(report)


def test_a_result_can_be_described_from_its_json():
    result = compute_divergence(split(9, 2) + pairs(2, "keep", None), {"min_resolved_divergent": 20})

    assert describe_divergence(json.loads(json.dumps(result.to_dict()))) == describe_divergence(result)
    with pytest.raises(InvalidValueError, match="result must come from compute_divergence"):
        describe_divergence({"overall": None})
