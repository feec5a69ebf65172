"""Logs of events and totals, advice that recurs or is ignored, and what was known beforehand."""

from dataclasses import astuple
from pathlib import Path
from random import Random

import pytest

from advice_ledger import InvalidValueError, Ledger
from tests.gate.support import on_sqlite
from tests.support.builders import an_observation
from tests.support.cases import a_case
from tests.support.effects import least_squares, z_for
from tests.support.events import advice, codes_of, day, events

EVENTS = {"measure": "events", "follow_up_days": 20}
FAILURES = "subject_id,check_key,observed_at\nm1,c,2025-01-02\nm1,c,2025-01-02\nm2,c,2025-01-03\n"


@pytest.fixture
def sqlite_ledger(sqlite_url):
    with Ledger.open(sqlite_url) as opened:
        yield opened


def a_plant(machines=30):
    """Return records, and a row for each decision. Adopting halves the failures of the next 20 days."""
    random, records, rows = Random(3), events("first", [0], value=1), []
    for machine in (f"m{number}" for number in range(machines)):
        known = {"age": random.choice([None, *range(1, 9)]), "kind": random.choice(["a", "b", "c", None])}
        choices = {start + random.random() * 10: random.random() < 0.5 for start in (80, 120, 160, 200)}
        rate, failures = random.uniform(0.2, 0.4), {}
        for at in (number + 0.5 for number in range(240)):
            is_covered = any(adopted and 0 < at - when <= 20 for when, adopted in choices.items())
            if random.random() < rate / (1 + is_covered):
                failures[at] = random.random()
                records += events(machine, [at], value=failures[at])
        for at, adopted in choices.items():
            records += advice(machine, at, adopted, metadata=known)
            rows.append((at, machine, adopted, known, failures))
    return records, sorted(rows)


@pytest.mark.parametrize(("measure", "adjust_for"), [("events", []), ("total", ["age", "kind"])])
def test_recurring_advice_is_clustered_by_subject_as_statsmodels_does_it(ledger, measure, adjust_for):
    records, rows = a_plant()
    ledger.add(*records)
    at, machines, adopted, known, logs = zip(*rows, strict=True)

    def between(first, last):
        return [
            sum(
                value if measure == "total" else 1
                for when, value in log.items()
                if first < when - now <= last
            )
            for now, log in zip(at, logs, strict=True)
        ]

    before = [count * 20 / now for count, now in zip(between(-999, 0), at, strict=True)]
    after, blocks = between(0, 20), [place * 6 // 120 for place in range(120)]
    terms = [[each["age"] or 0 for each in known], [each["age"] is None for each in known]]
    terms = [*terms, *([each["kind"] == word for each in known] for word in "abc")] if adjust_for else []
    changes = [late - early for early, late in zip(before, after, strict=True)]
    fits = [
        least_squares(changes, adopted, blocks, *terms, clusters=machines),
        least_squares(after, adopted, blocks, before, between(-20, 0), *terms, clusters=machines),
    ]
    ends = [effect + sign * z_for(30) * error for effect, error in fits for sign in (-1, 1)]

    [found] = ledger.effect(
        measure=measure, follow_up_days=20, adjust_for=adjust_for, cost_per_unit=50, cost_per_adoption=4
    )

    estimates = [astuple(each) for each in (found.estimates.change, found.estimates.adjusted)]
    assert estimates == [pytest.approx(each, abs=1e-9) for each in fits]
    assert found.interval == pytest.approx((min(ends), max(ends)))
    assert (found.adopted.occasions, found.left_out) == (sum(adopted), {})
    assert found.savings.net == pytest.approx(sum(adopted) * (-50 * found.effect - 4))
    assert len(found.balance) == 6 * bool(adjust_for)


def test_the_smallest_arm_is_counted_in_subjects_not_occasions(sqlite_ledger):
    sqlite_ledger.add(*a_plant(8)[0])

    [found] = sqlite_ledger.effect(**EVENTS)

    assert min(found.adopted.occasions, found.dismissed.occasions) >= 10
    assert found.refusal_codes == ("adopted_below_minimum", "dismissed_below_minimum")


def test_a_log_of_failures_says_what_to_set_and_never_that_all_were_bad(sqlite_ledger):
    sqlite_ledger.add(*a_plant()[0])

    [unmeasured], [endless] = sqlite_ledger.answers(), sqlite_ledger.answers(measure="events")

    assert "set its measure to events" in unmeasured.describe()
    assert "100%" not in unmeasured.describe()
    assert "Set follow_up_days" in endless.describe()


def test_a_follow_up_counts_once_it_has_ended_and_a_log_that_is_behind_is_warned_of(ledger):
    ledger.add(*events("a", [0, 12.5]), *advice("a", 10, True), *advice("b", 10, False))
    ledger.add(*advice("a", 36_000, True))

    [found] = ledger.effect(**EVENTS)

    assert (found.adopted.before, found.adopted.after, found.dismissed.after) == (2, 1, 0)
    assert (found.left_out, found.next_follow_up_ends_at) == ({"follow_up_under_way": 1}, day(36_020))
    assert codes_of(found) == ["follow_ups_outlast_the_log"]


def test_a_log_that_is_behind_does_not_stop_advice_that_may_pay(sqlite_ledger):
    records, _ = a_plant(60)
    missing = [each for each in records if getattr(each, "observed_at", day(0)) > day(100)]
    sqlite_ledger.add(*(each for each in records if getattr(each, "observed_at", day(0)) <= day(100)))

    def answer(cost):
        return sqlite_ledger.answers(**EVENTS, cost_per_unit=100, cost_per_adoption=cost)[0]

    behind, dear = answer(200), answer(2000)
    sqlite_ledger.add(*missing)

    assert behind.net_interval[1] < 0 < answer(200).net
    assert (behind.action, dear.action) == ("find_out", "stop")
    assert "Import the readings that are missing" in behind.what_next


def a_trial(ledger, days_of, start_of=lambda _number: 10, **fields):
    """Give 30 subjects in each arm the events of `days_of(number, withheld)`."""
    ledger.trials.start("t", check_key="c", withhold=0.5, follow_up_days=20, planned_subjects=60)
    records = []
    for number in range(60):
        ledger.trials.assign(
            "t",
            str(number),
            at=day(start_of(number)),
            withheld=number % 2 == 1,
            metadata={"site": number % 3},
        )
        records += events(str(number), days_of(number, number % 2 == 1), **fields)
    ledger.add(*records)


@on_sqlite
@pytest.mark.parametrize("lacks_the_withheld", [False, True])
@pytest.mark.parametrize(("logged_until", "said"), [(0, "no row for"), (20, "no row after 2025-01-20")])
def test_a_log_that_leaves_out_one_arm_gives_no_finding(ledger, lacks_the_withheld, logged_until, said):
    def days_of(number, withheld):
        days = [number // 6 + each for each in (1, 7 + number % 7, 19)]
        return [each for each in days if withheld != lacks_the_withheld or each < logged_until]

    a_trial(ledger, days_of, lambda number: number // 6)

    [answer] = ledger.answers(measure="events", cost_per_unit=5, by="site")

    assert (answer.action, answer.net, answer.result.refusal_codes) == (
        "find_out",
        None,
        ("log_lacks_an_arm",),
    )
    assert {each.action for each in answer.groups} == {"find_out"}
    assert f"30 subjects that {'went without' if lacks_the_withheld else 'had'} the" in answer.describe()
    assert said in answer.describe()


@on_sqlite
def test_a_comparison_too_needs_the_dismissers_in_its_log(ledger):
    for number in range(60):
        ledger.add(
            *advice(str(number), 10, number % 2 == 0),
            *events(str(number), [number % 9, 29][: 2 - number % 2 * 2]),
        )

    assert ledger.effect(**EVENTS)[0].refusal_codes == ("log_lacks_an_arm",)


@on_sqlite
@pytest.mark.parametrize(("left", "warned"), [(0, ["one_arm_falls_silent"]), (3, [])])
def test_advice_that_prevents_nearly_everything_still_helps(ledger, left, warned):
    a_trial(
        ledger,
        lambda number, withheld: [
            number % 9,
            *[12, 29][: 1 + number % 3] * withheld,
            *[11] * (number < left),
        ],
    )

    [answer] = ledger.answers(measure="events")

    assert (answer.action, codes_of(answer)) == ("keep", warned)


@on_sqlite
def test_a_trial_whose_log_is_short_is_not_final_and_keeps_its_follow_up(ledger):
    a_trial(ledger, lambda number, _withheld: [11, 12, 13][: number % 3])

    [answer] = ledger.answers(measure="events", cost_per_unit=1, follow_up_days=5)

    assert answer.what_next.startswith("The log covers only 20% of the follow-ups' time")
    assert ("final" in answer.describe(), "On the log so far" in answer.worth) == (False, True)
    assert codes_of(answer) == ["follow_ups_outlast_the_log", "follow_up_is_fixed"]
    assert answer.result.effect == 0


def test_orders_in_two_currencies_are_not_added_up_in_silence(ledger):
    a_trial(
        ledger, lambda number, _withheld: [12, 29][: 1 + number % 3], value=5, metadata={"Currency": "USD"}
    )
    assert codes_of(ledger.answers(measure="total")[0]) == []

    ledger.add(*events("7", [29.5], value=6, metadata={"Currency": "jpy"}))

    [warning] = ledger.answers(measure="total")[0].warnings
    assert "'Currency' as 'JPY' or 'USD'" in warning.message
    assert codes_of(ledger.answers(measure="events")[0]) == []


def test_settings_stored_under_a_mistyped_check_are_pointed_out(ledger):
    ledger.add(*events("a", [0, 11, 12]), *advice("a", 10, True))
    ledger.add(an_observation(check_key="d"))
    for other in ("d", "quite-another"):
        ledger.settings.set(EVENTS, check_key=other)

    def doubts():
        [effect] = ledger.effect(**EVENTS)
        return [each.message for each in effect.warnings if each.code == "settings_under_another_key"]

    assert doubts() == []
    ledger.settings.set({"higher_is_better": True}, check_key="C")
    assert ["'C', which has no readings, and none for 'c'" in each for each in doubts()] == [True]
    ledger.settings.set({"higher_is_better": True}, check_key="c")
    assert doubts() == []
    ledger.settings.set(check_key="c", reset=True)
    ledger.add(an_observation(check_key="C", id="its-own"))
    assert doubts() == []


def test_events_are_the_good_readings_if_higher_is_better_unless_none_has_a_state(sqlite_ledger):
    sqlite_ledger.add(*events("a", [0, 11, 12]), *advice("a", 10, True))

    def counted(**options):
        return sqlite_ledger.effect(**EVENTS, **options)[0].adopted.after

    assert counted(higher_is_better=True) == 2
    sqlite_ledger.add(*events("a", [13], state="good"))
    assert (counted(), counted(higher_is_better=True)) == (2, 1)


def test_ignored_advice_counts_as_dismissed_once_its_days_to_decide_are_over(ledger):
    for name, adopted, decided in (
        ("soon", True, 12),
        ("late", True, 14),
        ("said", False, 30),
        ("mute", None, None),
    ):
        ledger.add(*advice(name, 10, adopted, decided=decided), *events(name, [0, 12.5, 32.5]))

    [found], [unset] = ledger.effect(decide_days=3, **EVENTS), ledger.answers(**EVENTS)

    assert (found.adopted.occasions, found.dismissed.occasions) == (1, 3)
    assert {each.first for each in found.decision_dates.values()} == {day(13)}
    assert (found.adopted.after, found.dismissed.after) == (1, 1)
    assert "Of 3 recommendations not adopted in time, 1 was adopted later" in found.warnings[0].message
    assert "Nobody answered 1 recommendation" in unset.what_next


def a_cohort(ledger, ages):
    """Nobody has an earlier event. Dismissers have 3 more later ones."""
    for number in range(60):
        adopted = bool(number % 2)
        known = {"age": ages(number, adopted), "serial": f"n{number}", "team": f"t{number // 3}"}
        later = range(11, 12 + number % 3 + 3 * (not adopted))
        ledger.add(*advice(f"s{number}", 10, adopted, metadata=known), *events(f"s{number}", later))


@pytest.mark.parametrize(
    ("gap", "adjust_for", "refusal", "said"),
    [
        (0, [], "arms_not_alike", "Nothing shows that the arms were alike"),
        (3, ["age"], "arms_not_alike", "standard deviations on 'age'"),
        (0, ["age"], None, "allowing for age"),
        (0, ["agee"], "covariate_not_found", "Check its spelling"),
        (0, ["serial"], "covariate_is_an_id", "like an id"),
        (0, ["team"], "too_many_terms", "19 terms"),
    ],
)
def test_a_finding_needs_evidence_that_the_arms_are_alike(sqlite_ledger, gap, adjust_for, refusal, said):
    a_cohort(sqlite_ledger, lambda number, adopted: 30 + number // 2 % 7 + gap * adopted)

    [answer] = sqlite_ledger.answers(adjust_for=adjust_for, **EVENTS)

    assert said in answer.describe()
    if refusal:
        assert (answer.result.refusal_codes, answer.known_from) == ((refusal,), "description")
        assert (answer.result.effect, answer.worth) == (None, None)
    else:
        assert (answer.finding, answer.result.effect) == ("helps", pytest.approx(-3, abs=0.01))


def test_a_bad_rate_whose_earlier_readings_were_all_good_keeps_its_finding_with_a_warning(sqlite_ledger):
    for number in range(24):
        after, status = ("....", "xxx.", "x...", "xxxx")[number % 4], ("adopted", "dismissed")[number % 2]
        sqlite_ledger.add(*a_case(f"s{number}", "...", after, status=status))

    [found] = sqlite_ledger.effect()

    assert (found.finding, codes_of(found)) == ("helps", ["baselines_do_not_vary"])


def test_a_file_with_no_state_holds_events_with_the_ids_that_a_state_of_bad_gives(ledger):
    Path("failures.csv").write_text(FAILURES)

    first = ledger.import_files("failures.csv")
    ledger.settings.set(EVENTS, check_key="c")
    ledger.add(*advice("m1", 0, True), *advice("m3", 0, False))
    again, marked = (
        ledger.import_files("failures.csv"),
        ledger.import_files("failures.csv", mapping={"set": {"state": "bad"}}),
    )

    assert first.added == 3
    assert ["--check=c --measure events" in each for each in first.warnings] == [True]
    assert [(each.duplicates, list(each.warnings)) for each in (again, marked)] == [(3, [])] * 2
    assert ledger.effect()[0].adopted.after == 2


def test_a_forgotten_state_is_not_taken_for_a_log_of_events(ledger):
    Path("failures.csv").write_text(FAILURES)
    Path("checks.csv").write_text("subject_id,check_key,observed_at,Result\nm1,d,2025-01-02,Pass\n")
    ledger.add(an_observation(state="good"))

    with pytest.raises(
        InvalidValueError, match="need a column for state, since some of its readings are good"
    ):
        ledger.import_files("failures.csv")
    with pytest.raises(InvalidValueError, match="'Result' looks like one"):
        ledger.import_files("checks.csv")

    ledger.settings.set(EVENTS, check_key="c")
    assert ledger.import_files("failures.csv").added == 3


def runs_of_advice(plan):
    """Each of 60 machines gets advice on the days of its `plan`. Adopting halves the failures of 20 days."""
    random, records, avoided = Random(5), [], 0
    for number in range(60):
        choices = plan(number)
        covered = {at + ahead for at, adopted in choices if adopted for ahead in range(20)}
        failures = [at + 0.5 for at in range(70) if random.random() < (0.4 if at in covered else 0.8)]
        records += events(f"m{number}", failures)
        records += [each for at, adopted in choices for each in advice(f"m{number}", at, adopted)]
        avoided += 0.4 * len(covered)
    return records, avoided


def test_adoptions_that_come_in_runs_are_credited_with_their_one_benefit_once(sqlite_ledger):
    records, avoided = runs_of_advice(lambda number: [(30 + number % 7 + at, number % 2) for at in range(4)])
    sqlite_ledger.add(*records)

    [answer] = sqlite_ledger.answers(**EVENTS, cost_per_unit=100, cost_per_adoption=400)

    assert answer.result.savings.avoided == pytest.approx(avoided, rel=0.2)
    assert (answer.action, answer.result.savings.charged) == ("stop", 120)
    assert "about 3.8 adoptions together" in answer.describe()


@pytest.mark.parametrize(
    ("options", "warning"),
    [({"follow_up_days": 20}, "follow_ups_overlap"), ({}, "dismissers_adopted_later")],
)
def test_advice_that_pays_is_not_stopped_because_dismissers_adopted_it_the_next_day(
    sqlite_ledger, options, warning
):
    records, avoided = runs_of_advice(
        lambda number: [(30, True)] if number % 2 else [(30, False), (31, True)]
    )
    sqlite_ledger.add(*records)
    sqlite_ledger.settings.set({"result_days": 20})

    [answer] = sqlite_ledger.answers(measure="events", cost_per_unit=100, cost_per_adoption=500, **options)

    assert answer.net_interval[1] < 0 < 100 * avoided - 60 * 500
    assert (answer.action, codes_of(answer)) == ("find_out", [warning])


def test_more_events_are_called_harm_only_with_the_way_to_say_otherwise(sqlite_ledger):
    sqlite_ledger.add(*runs_of_advice(lambda number: [(30, number % 2)])[0])
    for number in range(1, 60, 2):
        sqlite_ledger.add(*events(f"m{number}", [31.1 + at for at in range(16)]))

    [assumed], [told] = (sqlite_ledger.answers(**EVENTS, higher_is_better=each) for each in (None, False))

    assert assumed.finding == told.finding == "harms"
    assert "set higher_is_better" in assumed.how_much
    assert "set higher_is_better" not in told.how_much
    [turned] = sqlite_ledger.answers(**EVENTS, higher_is_better=True)
    assert (turned.finding, "More events are taken to be better." in turned.how_much) == ("helps", True)


@pytest.mark.parametrize("measure", ["events", "bad_rate"])
def test_the_failure_that_prompted_a_decision_with_only_a_date_is_no_harm_done(sqlite_ledger, measure):
    random, records = Random(2), []
    for number in range(80):
        adopted = bool(number % 2)
        for at in range(-4, 5):
            is_bad = adopted if at == 0 else random.random() < 0.1
            records += events(f"m{number}", [30.4 + at], state="bad" if is_bad else "good")
        records += advice(f"m{number}", 30, adopted)
    sqlite_ledger.add(*records)

    [found] = sqlite_ledger.effect(measure=measure, follow_up_days=5)

    assert (found.finding, codes_of(found)) == ("inconclusive", ["day_of_decision_left_out"])
    assert found.adopted.after == pytest.approx(0.4 if measure == "events" else 0.1, rel=0.5)


def test_an_effect_that_is_as_large_on_the_day_of_the_decision_as_later_keeps_that_day(sqlite_ledger):
    sqlite_ledger.add(*runs_of_advice(lambda number: [(30, number % 2)])[0])

    [found] = sqlite_ledger.effect(**EVENTS)

    assert (found.finding, codes_of(found)) == ("helps", [])


def test_the_chart_has_the_first_step_of_a_log_that_began_with_its_subjects(sqlite_ledger):
    for number in range(40):
        sqlite_ledger.add(*advice(f"m{number}", 0, number % 2), *events(f"m{number}", [1.5 + number % 19]))

    [found] = sqlite_ledger.effect(**EVENTS)

    assert (found.curve.unit, found.curve.arms["adopted"][0].time) in [("day", 5), ("week", 1)]


def test_a_loss_is_not_sure_if_other_adoptions_may_hide_enough_of_the_benefit(sqlite_ledger):
    random = Random(1)
    sqlite_ledger.add(*runs_of_advice(lambda _: [(at, random.random() < 0.5) for at in (15, 25, 35, 45)])[0])
    [unpriced] = sqlite_ledger.effect(**EVENTS)
    best = -unpriced.interval[0]

    [near], [far] = (
        sqlite_ledger.answers(**EVENTS, cost_per_unit=1, cost_per_adoption=best * times) for times in (1.1, 2)
    )

    assert near.net_interval[1] < 0
    assert (near.action, far.action) == ("find_out", "stop")


def test_a_group_whose_checks_cost_differently_says_why_it_has_no_money(sqlite_ledger):
    for check_key, cost in (("c", 1), ("d", 2)):
        sqlite_ledger.add(*a_case(check_key, check_key=check_key, source="model"))
        sqlite_ledger.settings.set({"cost_per_unit": cost}, check_key=check_key)

    assert [codes_of(each) for each in sqlite_ledger.effect(by="source")] == [["costs_differ"]]


def test_subjects_that_joined_late_and_adopt_more_are_not_taken_to_have_been_harmed(sqlite_ledger):
    random, records = Random(4), []
    for number in range(60):
        is_new, rate = bool(number % 2), random.uniform(0.05, 0.9)
        records += events(
            f"m{number}", [at + 0.5 for at in range(60 * is_new, 101) if random.random() < rate]
        )
        records += advice(f"m{number}", 80, is_new)
    sqlite_ledger.add(*records)

    [found] = sqlite_ledger.effect(**EVENTS)

    assert (found.finding, codes_of(found)) == ("inconclusive", ["subjects_joined_late"])
