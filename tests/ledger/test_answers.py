"""What an answer says: its money, its groups, its words, and which evidence it goes by."""

from pathlib import Path
from random import Random

import pytest

from advice_ledger import ConflictError, InvalidValueError, Ledger, NotFoundError
from tests.support.cases import a_case
from tests.support.effects import z_for
from tests.support.events import advice, codes_of, day, events

COSTS = {"cost_per_unit": 100, "cost_per_adoption": 150}


@pytest.fixture
def sqlite_ledger(sqlite_url):
    with Ledger.open(sqlite_url) as opened:
        yield opened


def marked(subject_id, first, marks, **fields):
    states = enumerate(({"x": "bad", ".": "good"}[each] for each in marks), start=first)
    return [events(subject_id, [at + 0.5], state=state, **fields)[0] for at, state in states]


def a_trial(ledger, name, arms, *, at=0, check_key="c", **terms):
    """`arms` has each subject's id, whether it is withheld, and its site."""
    ledger.trials.start(name, check_key=check_key, withhold=0.5, follow_up_days=14, **terms)
    rows = "".join(f"{id},{withheld},{day(at).isoformat()},{site}\n" for id, withheld, site in arms)
    Path("arms.csv").write_text(f"subject_id,withheld,assigned_at,site\n{rows}")
    return ledger.trials.import_assignments(name, "arms.csv")


def halves(count, prefix="s"):
    return [
        (f"{prefix}{number}", bool(number % 2), ("north", "south")[number // 2 % 2])
        for number in range(count)
    ]


def repeated_adoptions():
    """Thirty subjects adopt four times each, and have three fewer bad readings than thirty that dismiss."""
    for number in range(60):
        subject_id, adopted = f"s{number}", not number % 2
        yield from marked(subject_id, 0, ("xx.", "x..")[number % 4 // 2])
        yield from marked(subject_id, 3, ("x" * (number % 3 + 3 * (not adopted))).ljust(10, "."))
        for at in (3, 5, 7, 9) if adopted else (3,):
            yield from advice(subject_id, at, adopted)


@pytest.mark.parametrize("known_from", ["comparison", "trial"])
def test_every_adoption_in_the_credited_span_is_paid_for(ledger, known_from):
    ledger.add(*repeated_adoptions())
    if known_from == "trial":
        a_trial(ledger, "t", halves(60), at=3)

    [answer] = ledger.answers(**COSTS)

    assert (answer.known_from, answer.finding, answer.action) == (known_from, "helps", "stop")
    assert answer.net == pytest.approx(90 * 100 - 120 * 150)
    assert "from 120 adoptions. That is a net loss" in answer.worth


def test_dismissers_that_adopted_later_are_counted(sqlite_ledger):
    sqlite_ledger.add(
        *repeated_adoptions(), *(each for n in range(1, 60, 2) for each in advice(f"s{n}", 8, True))
    )

    [answer] = sqlite_ledger.answers()

    assert "Of 30 subjects that dismissed the advice, 30 adopted it later" in answer.notes[0]


def test_answers_are_ranked_by_what_to_do_and_then_by_money_and_named_by_their_text(sqlite_ledger):
    costs = {"small": (10, 0), "large": (900, 0), "dear": (1, 500), "unsure": (100, 200)}
    for key, (unit, adoption) in costs.items():
        sqlite_ledger.settings.set({"cost_per_unit": unit, "cost_per_adoption": adoption}, check_key=key)
        for number in range(20):
            after, status = ("....", "xx..", "x...", "xxx.")[number % 4], ("adopted", "dismissed")[number % 2]
            sqlite_ledger.add(
                *a_case(f"{key}{number}", "xx.", after, status=status, check_key=key, text="Oil it")
            )
    sqlite_ledger.settings.set({"title": "Replace it"}, check_key="dear")

    found = [(each.check_key, each.action, each.title) for each in sqlite_ledger.answers()]

    assert found == [
        ("dear", "stop", "Replace it"),
        ("large", "keep", "Oil it"),
        ("small", "keep", "Oil it"),
        ("unsure", "find_out", "Oil it"),
    ]


def valued(arms, effects, *, at=1, spread=1.0):
    random = Random(4)
    return [
        events(id, [at], value=random.gauss(45, spread) + effects[site] * (not withheld))[0]
        for id, withheld, site in arms
    ]


@pytest.mark.parametrize(("south", "differ"), [(-0.8, False), (4, True)])
@pytest.mark.parametrize("is_trial", [True, False])
def test_groups_share_the_error_rate_and_differ_only_if_a_test_says_so(ledger, is_trial, south, differ):
    arms = halves(160)
    ledger.add(
        *valued(arms, {"north": -1.2, "south": south}),
        *valued(arms[::-1], {"north": 0, "south": 0}, at=-1, spread=0.1),
    )
    ledger.settings.set(
        {
            "measure": "value",
            "higher_is_better": False,
            "min_baseline_observations": 1,
            "min_result_observations": 1,
        }
    )
    if is_trial:
        a_trial(ledger, "t", arms)
    else:
        ledger.add(
            *(each for id, no, site in arms for each in advice(id, 0, not no, metadata={"site": site}))
        )

    [answer] = ledger.answers(by="site")

    north = answer.groups[0].result
    error = max(each.standard_error for each in (north.estimates.adjusted, north.estimates.change) if each)
    assert [(each.group, each.finding) for each in answer.groups] == [
        ("north", "helps"),
        ("south", "harms" if differ else "inconclusive"),
    ]
    assert north.interval[1] - north.interval[0] == pytest.approx(2 * z_for(80, 0.025) * error, rel=0.05)
    assert (answer.groups_differ, "better for 'north'" in answer.difference) == (differ, differ)
    alone = ledger.trials.result("t", by="site").groups if is_trial else ledger.effect(by="site")
    assert alone[0].interval == north.interval


def test_an_unknown_key_to_group_by_is_named(sqlite_ledger):
    a_trial(sqlite_ledger, "t", halves(2))

    with pytest.raises(InvalidValueError, match="metadata key 'Site'; did you mean 'site'"):
        sqlite_ledger.answers(by="Site")
    with pytest.raises(NotFoundError, match="no assignment of the trial 't' has the metadata key 'Site'"):
        sqlite_ledger.trials.result("t", by="Site")
    sqlite_ledger.add(*advice("s0", 0, True, metadata={"team": "a"}))
    assert "The trial's assignments have no 'team'" in sqlite_ledger.answers(by="team")[0].notes[0]


def test_a_planned_trial_is_cautious_until_its_size_and_then_gives_one_final_answer(ledger):
    early, late, beyond = halves(40), halves(20, "late"), halves(20, "beyond")
    ledger.add(
        *valued(early + late, {"north": -1, "south": -1}, at=3),
        *valued(beyond, {"north": 9, "south": 9}, at=3),
    )

    def errors_each_side(arms, at):
        a_trial(ledger, "t", arms, at=at, planned_subjects=60)
        found = ledger.trials.result("t", measure="value")
        return (found.interval[1] - found.effect) / found.estimates.adjusted.standard_error, found

    assert errors_each_side(early, 0)[0] == pytest.approx(z_for(40, 0.01))
    (z, final), (_, afterwards) = errors_each_side(late, 1), errors_each_side(beyond, 2)
    assert (z, final.one_look) == (pytest.approx(2.054, abs=0.001), True)
    assert (afterwards.interval, afterwards.advised.beyond_plan) == (final.interval, 10)


def test_the_most_precise_trial_leads_and_a_disagreement_is_said(sqlite_ledger):
    for name, arms, marks in (
        ("large", halves(80), ("....", "xx..")),
        ("small", halves(20, "t"), ("xxxx", "....")),
    ):
        a_trial(sqlite_ledger, name, arms)
        for number, (id, withheld, _) in enumerate(arms):
            sqlite_ledger.add(*marked(id, 0, "x..." if number % 10 < 2 else marks[withheld]))

    [answer] = sqlite_ledger.answers()

    [other] = answer.other_trials
    assert (answer.result.trial.name, answer.finding, codes_of(answer)) == (
        "large",
        "helps",
        ["trials_disagree"],
    )
    assert (other.trial.name, other.interval[1]) == ("small", 1)
    assert "The trial 'small': The advice harms." in answer.notes[-1]


def test_a_stopped_trial_is_marked_cannot_start_again_and_leaves_the_answers_if_empty(sqlite_ledger):
    sqlite_ledger.add(*marked("s0", 0, "x."))
    for name, check_key in (("t", "c"), ("typo", "cc")):
        a_trial(sqlite_ledger, name, halves(2), check_key=check_key)
        sqlite_ledger.trials.stop(name)

    [answer] = sqlite_ledger.answers()

    assert (answer.check_key, answer.stopped) == ("c", True)
    assert "takes no more subjects" in answer.what_next
    assert "It needs" not in answer.describe()
    with pytest.raises(ConflictError, match="cannot start again"):
        a_trial(sqlite_ledger, "t", [])


def test_a_bare_date_on_the_day_of_assignment_is_not_a_baseline(ledger):
    arms, effects = halves(40), {"north": -5, "south": -5}
    a_trial(ledger, "t", arms, at=9 / 24)
    ledger.add(*valued(arms, effects, at=0), *valued(arms[::-1], effects, at=1))

    found = ledger.trials.result("t", measure="value")

    assert (found.advised.before, found.effect) == (None, pytest.approx(-5, abs=0.7))


@pytest.mark.parametrize(
    ("prefix", "at", "said"),
    [
        ("s", 0, "40 readings at the very instant of the assignment"),
        ("S", 1, "spell ids another way"),
        ("pump", 1, "Its readings are for ids such as 'pump0'"),
        ("s", -1, "all from before the assignment"),
        ("s", 20, "only after the follow-up"),
    ],
)
def test_a_trial_without_readings_gives_the_likely_cause(sqlite_ledger, prefix, at, said):
    a_trial(sqlite_ledger, "t", halves(40))
    sqlite_ledger.add(*valued(halves(40, prefix), {"north": 0, "south": 0}, at=at))

    [answer] = sqlite_ledger.answers(measure="value")

    assert [said in each for each in answer.notes] == [True]
    assert "more subjects" not in answer.what_next


def test_a_table_of_orders_is_not_judged_on_its_buyers_alone(sqlite_ledger):
    arms = halves(600)
    buyers = [each for number, each in enumerate(arms) if number < (40 if each[1] else 240)]
    a_trial(sqlite_ledger, "t", arms)
    sqlite_ledger.add(*valued(buyers, {"north": 0, "south": 0}, at=13.5))

    [by_value], [unsaid] = (
        sqlite_ledger.answers(measure="value"),
        sqlite_ledger.answers(measure="total", **COSTS),
    )
    [by_total] = sqlite_ledger.answers(
        measure="total", higher_is_better=True, cost_per_unit=1, cost_per_adoption=2
    )

    assert by_value.result.refusal_codes == ("most_without_readings",)
    assert "set the measure to total" in by_value.describe()
    assert (unsaid.finding, unsaid.action, unsaid.net) == ("raises", "find_out", None)
    assert not {"harms.", "loss"} & set(unsaid.describe().split())
    assert (by_total.action, by_total.net) == ("keep", pytest.approx(100 * 45 - 300 * 2, rel=0.01))


def test_a_value_that_fell_is_headed_lowers_until_someone_says_which_way_is_better(sqlite_ledger):
    a_trial(sqlite_ledger, "t", halves(40))
    sqlite_ledger.add(*valued(halves(40), {"north": -5, "south": -5}))

    [answer] = sqlite_ledger.answers(measure="value")

    assert (answer.finding, answer.result.headline, answer.result.finding) == ("lowers", "lowers", "helps")
    assert "helps" not in answer.describe() + answer.result.describe()


def test_the_reading_that_drives_a_result_is_named(ledger):
    a_trial(ledger, "t", halves(40))
    ledger.add(*valued(halves(40), {"north": -5, "south": -5}), *events("s2", [2], value=99999, id="typo"))

    [answer] = ledger.answers(measure="value")

    assert "99,999 for 's2' on 2025-01-03" in answer.notes[0]
    assert "correct or retract the observation 'typo'" in answer.notes[0]
    assert answer.result.needed is None


def test_a_small_share_is_told_with_enough_digits_and_beside_its_base(sqlite_ledger):
    arms = halves(2000)
    a_trial(sqlite_ledger, "t", arms)
    sqlite_ledger.add(*(marked(id, 0, "x."[n < (12 if no else 26)])[0] for n, (id, no, _) in enumerate(arms)))

    said = sqlite_ledger.trials.result("t", higher_is_better=True).describe()

    assert "+0.7 points, or 117% more than the 0.6% without it" in said
    assert "small" not in said


def test_a_description_counts_everyone_once_and_says_once_what_it_is(sqlite_ledger):
    for number in range(51):
        sqlite_ledger.add(
            *a_case(f"s{number}", status="adopted" if number < 47 else "dismissed", days_ago=number)
        )

    [answer] = sqlite_ledger.answers()

    assert ("For the 47 subjects" in answer.how_much, "For the 4 that" in answer.how_much) == (True, True)
    assert (answer.result.left_out, answer.describe().lower().count("only a description")) == ({}, 1)


def test_a_second_file_of_arms_that_differs_in_its_dates_or_metadata_is_said_to(sqlite_ledger):
    assert [a_trial(sqlite_ledger, "t", halves(4)).warnings for _ in range(2)] == [(), ()]

    dates, sites = a_trial(sqlite_ledger, "t", [("s0", False, "east")], at=1).warnings

    assert "assigned_at differs from the stored one for 1 subject, such as 's0'" in dates
    assert "metadata differs" in sites


def test_arms_that_differed_beforehand_are_warned_of(sqlite_ledger):
    a_trial(sqlite_ledger, "t", halves(40))
    sqlite_ledger.add(
        *valued(halves(40), {"north": 3, "south": 3}, at=-1),
        *valued(halves(40)[::-1], {"north": 3, "south": 3}),
    )

    assert codes_of(sqlite_ledger.trials.result("t", measure="value")) == ["arms_differ_beforehand"]


def test_a_file_of_arms_is_mapped_as_any_other_and_keeps_its_metadata_through_an_export(
    ledger, cli, new_ledger
):
    ledger.trials.start("t", check_key="c", withhold=0.5, follow_up_days=1, planned_subjects=50)
    Path("arms.csv").write_text("Shop;No;Arm;Site;Note\nA;1;Control;north;x\nA;2;Mail;south;y\n")
    flags = [
        "--build=subject_id={Shop}-{No}",
        "--rename=Arm=withheld",
        "--set=assigned_at=2025-01-01",
        "--drop=Note",
    ]

    with pytest.raises(InvalidValueError, match="no column 'subject_id', 'withheld' or 'assigned_at'"):
        ledger.trials.import_assignments("t", "arms.csv")
    assert "line 2, column 'Arm'" in cli("trial", "import", "t", "arms.csv", *flags, exit_code=1).stderr
    cli("trial", "import", "t", "arms.csv", *flags, "--map=Control=withheld", "--map=Mail=false")
    cli("trial", "assign", "t", "A-3", "--advised", "--metadata", "Site=south")
    ledger.export("out")

    with new_ledger() as copy:
        copy.restore("out")
        found = copy.trials.result("t", by="Site")
    assert [(each.group, each.advised.assigned) for each in found.groups] == [("north", 0), ("south", 2)]
    assert (found.trial.planned_subjects, ledger.trials.assign("t", "A-1").withheld) == (50, True)


def test_an_empty_log_of_events_is_not_told_as_subjects_that_fared_alike(sqlite_ledger):
    a_trial(sqlite_ledger, "t", halves(40))

    [answer] = sqlite_ledger.answers(measure="events")

    assert answer.what_next.startswith("The log has nothing in any follow-up.")
