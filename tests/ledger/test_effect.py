import csv
from dataclasses import replace
from datetime import timedelta
from random import Random

import pytest

from advice_ledger import (
    Decision,
    GradePolicy,
    InvalidValueError,
    NotFoundError,
    Observation,
    Recommendation,
    estimate_effect,
)
from advice_ledger.instants import parse_instant
from tests.support.builders import a_decision
from tests.support.cases import a_case, an_arm
from tests.support.runs import NOW
from tests.support.shared import DATA, assert_contains, needs_shared


def only(effects):
    [effect] = effects
    return effect


def test_the_effect_is_the_pure_one_whether_grades_are_missing_or_saved(ledger):
    random, records, changes = Random(5), [], []
    for index in range(30):
        before, after = ("".join(random.choices("x.", k=random.randint(3, 9))) for _ in range(2))
        status = ("adopted", "dismissed")[index % 2]
        records += a_case(f"d{index}", before, after, status=status, exposed=index % 3 == 0)
        changes.append(
            {"status": status, "change": after.count("x") / len(after) - before.count("x") / len(before)}
        )
    ledger.add(*records)

    ungraded = only(ledger.effect(alpha=0.1))
    assert ledger.grades() == []
    ledger.regrade()

    assert ungraded.effect is not None
    assert_contains(ungraded.plain.to_dict(), estimate_effect(changes, alpha=0.1).to_dict())
    assert only(ledger.effect(alpha=0.1)) == ungraded


def test_a_late_reading_and_a_retraction_count_without_a_regrade(ledger):
    *records, late = a_case("d", "xxx", "...x")
    ledger.add(*records, *a_case("wrong", status="dismissed"))
    ledger.regrade()
    ledger.add(late)
    ledger.retract("decisions", "wrong", reason="entered twice")

    effect = only(ledger.effect())

    assert (effect.adopted.mean_change, effect.dismissed.subjects) == (-0.75, 0)


def test_nobody_is_selected_by_their_outcome(ledger):
    ledger.add(*a_case("never-bad", "...", "xx..", exposed=False))

    assert only(ledger.effect()).adopted.mean_change == 0.5


def test_a_subject_counts_once_by_its_earliest_decision_with_enough_readings(ledger):
    def decided(id, status, days_ago):
        return a_case(id, "", "", status=status, days_ago=days_ago, subject_id="s")

    ledger.add(
        *decided("too-early", "adopted", 60),
        *a_case("tied-b", subject_id="s", days_ago=30),
        *decided("tied-a", "dismissed", 30),
        *a_case("later", subject_id="s", days_ago=10),
    )

    effect = only(ledger.effect())

    assert (effect.adopted.subjects, effect.dismissed.subjects, effect.left_out) == (0, 1, {})


def test_a_changed_mind_ends_the_window(ledger):
    changed_at = NOW - timedelta(days=30) + timedelta(hours=3, minutes=30)
    change = a_decision(id="change", recommendation_id="advice-d", status="dismissed", decided_at=changed_at)
    ledger.add(*a_case("d", "xxx", "...xxx"), change)

    effect = only(ledger.effect())

    assert (effect.adopted.mean_change, effect.dismissed.subjects) == (-1, 0)


def test_subjects_left_out_are_counted_once_with_the_reason(ledger):
    ledger.add(*a_case("a", "x", "..."), *a_case("b", "x", "."), *a_case("c", "xxx", "."))
    ledger.add(*a_case("d", check_key=None))

    checked, unchecked = ledger.effect()

    assert checked.left_out == {"baseline_below_minimum": 2, "result_below_minimum": 1}
    assert (unchecked.group, unchecked.left_out) == (None, {"no_gradeable_check_key": 1})


def test_each_check_has_its_own_windows_and_limits(ledger):
    records = [*a_case("a", check_key="rate"), *a_case("b", check_key="other")]
    ledger.add(
        *(
            replace(each, value=each.observed_at.hour) if isinstance(each, Observation) else each
            for each in records
        )
    )
    ledger.regrade()

    other, rate = ledger.effect(GradePolicy(by_check={"rate": {"bad_below": 3}}))

    assert (other.adopted.mean_change, rate.adopted.mean_change) == (-1, pytest.approx(2 / 3))


def test_effects_can_be_grouped_by_source_and_chosen_by_name(ledger):
    ledger.add(*a_case("a", source="rules"), *a_case("b", source="Model"), *a_case("c"))

    assert [each.group for each in ledger.effect(by="source")] == ["Model", "rules", None]
    assert only(ledger.effect(by="source", groups=["rules"])).group == "rules"
    with pytest.raises(NotFoundError, match="did you mean 'rules'"):
        ledger.effect(by="source", groups=["rule"])


@pytest.mark.parametrize(("dismissed_days_ago", "warned"), [(30, False), (31, False), (120, True)])
def test_arms_from_different_periods_get_a_warning(ledger, dismissed_days_ago, warned):
    ledger.add(
        *an_arm("adopted", ["..."] * 2), *an_arm("dismissed", ["..."] * 2, days_ago=dismissed_days_ago)
    )

    effect = only(ledger.effect())

    assert effect.decision_dates["dismissed"].first == NOW - timedelta(days=dismissed_days_ago)
    assert ["90 days after" in each.message for each in effect.warnings] == [True] * warned


@pytest.mark.parametrize("option", [{"alpha": 0}, {"min_per_arm": -1}, {"by": "subject"}, {"groups": "c"}])
def test_a_bad_option_is_refused_even_by_an_empty_ledger(ledger, option):
    with pytest.raises(InvalidValueError, match=next(iter(option))):
        ledger.effect(**option)


def castle_doctrine(shift_dismissals_years):
    def rows(name):
        return csv.DictReader((DATA / "castle-doctrine" / f"{name}.csv").read_text().splitlines())

    yield from (Recommendation(**row) for row in rows("recommendations"))
    yield from (Observation(**row | {"exposed": row["exposed"] == "true"}) for row in rows("observations"))
    for row in rows("decisions"):
        at = parse_instant(row["decided_at"])
        year = at.year + shift_dismissals_years * (row["status"] == "dismissed")
        yield Decision(**row | {"decided_at": at.replace(year=year)})


@needs_shared
@pytest.mark.parametrize(("years", "expected"), [(-1, -0.005), (1, 0.145)])
def test_redating_the_castle_doctrine_dismissals_moves_the_effect_and_is_warned_of(ledger, years, expected):
    ledger.add(*castle_doctrine(years))

    effect = only(ledger.effect())

    assert effect.plain.effect == pytest.approx(expected, abs=0.0005)
    assert [each.code for each in effect.warnings] == ["decision_dates_differ"]
