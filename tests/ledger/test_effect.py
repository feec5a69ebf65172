import csv
from dataclasses import astuple, replace
from datetime import timedelta
from random import Random
from statistics import fmean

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
from advice_ledger.analysis.effect.comparing import compare
from advice_ledger.analysis.effect.settings import EffectSettings
from advice_ledger.instants import parse_instant
from advice_ledger.store.effect.readings import SeriesLoader
from tests.support.builders import a_decision, an_observation
from tests.support.cases import a_case, an_arm
from tests.support.effects import Subject, as_occasions, least_squares, z_for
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


@pytest.mark.parametrize(
    "option",
    [
        {"alpha": 0},
        {"min_per_arm": -1},
        {"by": "subject"},
        {"groups": "c"},
        {"measure": "mean"},
        {"cost_per_adoption": 1},
        {"since": "May"},
        {"higher": True},
    ],
)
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


def a_plant(subjects):
    """Return records with values, and each subject's date, arm and values on each side. Early ones all adopt."""
    random, records, rows = Random(9), [], []
    for index in range(subjects):
        days_ago, adopted = 300 - index // 3, index < 24 or random.random() < 0.5
        sides = [
            [random.random() - 0.3 * (side and adopted) for _ in range(3 + index % 4)] for side in (0, 1)
        ]
        marks = ["".join(".x"[value > 0.5] for value in side) for side in sides]
        status = "adopted" if adopted else "dismissed"
        advice, decision, *readings = a_case(f"d{index}", *marks, status=status, days_ago=days_ago)
        valued = (
            replace(each, value=value) for each, value in zip(readings, sides[0] + sides[1], strict=True)
        )
        records += [advice, decision, *valued]
        rows.append((decision.decided_at, adopted, *sides))
    return records, rows


@pytest.mark.parametrize("measure", ["bad_rate", "value"])
def test_the_ledger_the_pure_function_and_statsmodels_agree(ledger, measure):
    records, rows = a_plant(85)
    ledger.add(*records)
    amount = float if measure == "value" else (0.5).__lt__
    subjects = [
        Subject(adopted, at, fmean(map(amount, before)), fmean(map(amount, after)), len(before), len(after))
        for at, adopted, before, after in rows
    ]
    blocks = [sum(other.at < each.at for other in subjects) * 4 // 85 for each in subjects]
    # Only the first block has no dismissal.
    treated, _, before, after, *_ = zip(
        *(each for each, block in zip(subjects, blocks, strict=True) if block), strict=True
    )
    blocks = [each for each in blocks if each]
    fits = [
        least_squares([late - early for early, late in zip(before, after, strict=True)], treated, blocks),
        least_squares(after, treated, blocks, before),
    ]
    ends = [effect + sign * z_for(len(blocks)) * error for effect, error in fits for sign in (-1, 1)]

    found = only(ledger.effect(measure=measure))

    estimates = [astuple(each) for each in (found.estimates.change, found.estimates.adjusted)]
    assert estimates == [pytest.approx(each, abs=1e-9) for each in fits]
    assert found.interval == pytest.approx((min(ends), max(ends)))
    assert found.effect == pytest.approx(min((effect for effect, _ in fits), key=abs))
    assert found.left_out == {"no_comparison_at_the_time": 85 - len(blocks)}
    assert_contains(
        replace(found, curve=None).to_dict(),
        compare(as_occasions(subjects), EffectSettings(measure=measure), group="c").to_dict(),
    )


def test_readings_with_no_values_or_huge_ones_are_refused_for_that_cause(ledger):
    ledger.add(*a_case("bare", check_key="bare"))
    records, _ = a_plant(60)
    ledger.add(*records, *(replace(records[-1], value=1.7e308) for _ in range(2)))

    bare, huge = ledger.effect(measure="value")

    assert (bare.refusal_codes, huge.refusal_codes) == (("no_values",), ("values_too_large",))
    assert "The readings have no values" in bare.describe()
    assert only(ledger.effect(by="source", measure="value")).warnings[-1].code == "values_of_several_checks"


def test_mandatory_advice_gets_only_a_description(ledger):
    ledger.add(*a_case("a", "xxx.", "...."), *a_case("b", "x.....", "x....."))

    answer = only(ledger.answers())

    assert (answer.finding, answer.known_from, answer.worth) == ("refused", "description", None)
    assert (answer.result.description.before, answer.result.description.after) == pytest.approx((0.4, 0.1))
    assert "only a trial can tell" in answer.what_next


def test_effects_can_be_grouped_by_a_metadata_key_and_kept_to_some_dates(ledger):
    for id, site, days_ago in (("a", "north", 30), ("b", "north", 10), ("c", 7, 20), ("d", None, 20)):
        ledger.add(*a_case(id, days_ago=days_ago, metadata={"the.site": site}))

    def subjects(**options):
        return {
            each.group: each.adopted.subjects for each in ledger.effect(by="metadata.the.site", **options)
        }

    assert subjects() == {"7": 1, "north": 2, None: 1}
    assert subjects(since=NOW - timedelta(days=30), until=NOW - timedelta(days=20)) == {"north": 1}
    assert subjects(groups=["7"], since=NOW) == {"7": 0}
    with pytest.raises(NotFoundError, match="did you mean 'north'"):
        subjects(groups=["nort"])
    with pytest.raises(NotFoundError, match=r"has the metadata key 'the\.sit'"):
        ledger.effect(by="metadata.the.sit")


def test_one_group_counts_only_its_own_readings(ledger, monkeypatch):
    ledger.add(*(each for name in "ab" for each in a_case(name, source=name, metadata={"site": name})))
    counted, pages = set(), SeriesLoader.pages

    def spy(loader, check_key, subjects, *rest, **options):
        counted.update(subjects)
        return pages(loader, check_key, subjects, *rest, **options)

    monkeypatch.setattr(SeriesLoader, "pages", spy)

    ledger.effect(by="source", groups=["b"])
    ledger.effect(by="metadata.site", groups=["b"])
    ledger.track_record(groups=["b"])

    assert counted == {"b"}


def test_the_curve_has_a_point_for_each_year_despite_leap_years_and_follows_the_limits(ledger):
    advice, decision, *_ = a_case("s")
    values = {2001: 1, 2002: 9, 2003: 9, 2005: 9, 2006: 1, 2007: 1, 2008: 9}
    ledger.add(
        advice,
        replace(decision, decided_at="2004-01-01"),
        *(an_observation(observed_at=f"{year}-01-01", value=value) for year, value in values.items()),
    )

    curve = only(ledger.effect({"bad_above": 5})).curve

    assert (curve.unit, curve.arms["dismissed"]) == ("year", ())
    assert {each.time: each.mean for each in curve.arms["adopted"]} == {
        year - 2004: value > 5 for year, value in values.items()
    }
