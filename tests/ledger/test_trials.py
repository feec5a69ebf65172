import multiprocessing
from concurrent.futures import ProcessPoolExecutor
from datetime import UTC, datetime, timedelta
from pathlib import Path
from random import Random

import pytest
from sqlalchemy import text

from advice_ledger import BadRowsError, ConflictError, InvalidValueError, Ledger, NotFoundError
from advice_ledger.analysis.effect.trials import is_withheld
from advice_ledger.store.db.engines import make_engine
from tests.support.builders import a_decision, a_recommendation, an_observation
from tests.support.effects import least_squares
from tests.support.postgres import rows_read

AT = datetime(2025, 1, 1, tzinfo=UTC)
TERMS = {"check_key": "c", "withhold": 0.5, "follow_up_days": 10}
SUBJECTS = [f"s{number}" for number in range(40)]


@pytest.fixture
def trials(ledger):
    ledger.trials.start("t", **TERMS)
    return ledger.trials


def readings(subject_id, days, *, state="bad", value=None):
    at = [AT + timedelta(days=day) for day in days]
    return [an_observation(subject_id=subject_id, observed_at=each, state=state, value=value) for each in at]


def enrol(ledger, arms):
    """`arms` has each subject's arm, and its readings after assignment: x for bad, and a dot for good."""
    records = []
    for subject_id, (withheld, marks) in arms.items():
        ledger.trials.assign("t", subject_id, at=AT, withheld=withheld)
        for day, mark in enumerate(marks, start=1):
            records += readings(subject_id, [day], state="bad" if mark == "x" else "good")
    ledger.add(*records)


def arms_at(url, order):
    with Ledger.open(url) as ledger:
        return {each: ledger.trials.assign("t", each) for each in Random(order).sample(SUBJECTS, 40)}


def test_eight_processes_get_the_same_assignments(ledger, trials, url):
    ledger.close()
    context = multiprocessing.get_context("forkserver")
    context.set_forkserver_preload([__name__, "sqlalchemy.dialects.postgresql", "psycopg"])
    with ProcessPoolExecutor(8, context) as pool:
        found = list(pool.map(arms_at, [url] * 8, range(8)))

    assert found == [arms_at(url, 0)] * 8
    assert {each.withheld for each in found[0].values()} == {True, False}


def test_the_draw_depends_on_the_salt_and_withholds_the_planned_share(trials):
    first, other = (trials.start(name, **TERMS | {"withhold": 0.1}) for name in "ab")

    draws = [[is_withheld(each, f"s{number}") for number in range(5000)] for each in (first, other)]

    assert draws[0] != draws[1]
    assert 380 < sum(draws[0]) < 620
    assert "salt" not in repr(first) + str(first.to_dict())


@pytest.mark.parametrize("measure", ["bad_rate", "value"])
def test_the_estimate_is_least_squares_on_the_arm_and_all_earlier_readings(ledger, trials, measure):
    random, rows, records = Random(2), [], []
    for number, subject_id in enumerate(SUBJECTS):
        withheld = trials.assign("t", subject_id, at=AT, withheld=number % 3 == 0).withheld
        means = []
        for days in ([-900, -2, -1][: number % 4], [1, 2, 10]):
            values = [random.random() + 0.3 * (withheld and day > 0) for day in days]
            for day, value in zip(days, values, strict=True):
                records += readings(subject_id, [day], state="bad" if value > 0.6 else "good", value=value)
            amounts = values if measure == "value" else [each > 0.6 for each in values]
            means.append(sum(amounts) / len(days) if days else None)
        records += readings(subject_id, [0, 10.01], value=99)
        rows.append((not withheld, *means))
    ledger.add(*records, an_observation(id="typo", subject_id="s1", observed_at="2025-01-03", value=1e9))
    ledger.retract("observations", "typo", reason="typo")
    known = [before for _, before, _ in rows if before is not None]
    advised, before, after = zip(*rows, strict=True)
    before = [sum(known) / len(known) if each is None else each for each in before]

    result = trials.result("t", measure=measure)

    expected = least_squares(after, advised, [0] * 40, before)
    assert (result.effect, result.estimates.adjusted.standard_error) == pytest.approx(expected)
    assert (result.advised.subjects, result.withheld.subjects, result.estimates.change) == (26, 14, None)


def test_every_subject_counts_in_its_arm_whoever_adopted_and_the_trial_gives_the_answer(ledger, trials):
    enrol(
        ledger,
        {
            each: (n < 20, ["xxx.", "xx..", "....", "x..."][n // 20 * 2 + n % 2])
            for n, each in enumerate(SUBJECTS)
        },
    )
    trials.assign("t", "recent", withheld=False)
    for subject_id, day in (
        ("s20", "2025-01-01"),
        ("s21", "2025-01-05"),
        ("s22", "2025-03-01"),
        ("s0", "2025-01-02"),
    ):
        ledger.add(
            a_recommendation(id=subject_id, subject_id=subject_id),
            a_decision(id=subject_id, recommendation_id=subject_id, decided_at=day),
        )

    result = trials.result("t", cost_per_unit=10, cost_per_adoption=50)

    assert (result.finding, result.effect, result.adopted_share) == ("helps", pytest.approx(-0.5), 0.1)
    assert (result.advised.waiting, result.savings.avoided, result.savings.net) == pytest.approx((1, 40, 300))
    assert [each.code for each in result.warnings] == ["withheld_subjects_adopted", "decisions_missing"]
    upwards = trials.result("t", higher_is_better=True).describe()
    assert upwards.startswith(
        "The advice helps. Giving the advice raised the share of good readings by about 50"
    )
    assert [(each.finding, each.known_from) for each in ledger.answers()] == [("helps", "trial")]
    assert [each.effect.finding for each in ledger.track_record()] == ["helps"]
    assert [each.code for each in ledger.effect()[0].warnings] == ["under_trial"]
    ledger.add(a_recommendation(id="rival", source="rival"), a_decision(recommendation_id="rival"))
    assert [each.effect.finding for each in ledger.track_record()] == ["refused", "refused"]
    assert [each.mean for each in result.curve.arms["withheld"]] == [1, 1, 0.5, 0]


def test_lopsided_arms_and_lopsided_silence_are_warned_of(ledger, trials):
    enrol(ledger, {f"s{n}": (n < 10, "" if n < 8 else "x.") for n in range(60)})

    result = trials.result("t")

    assert [each.code for each in result.warnings] == ["arm_sizes_do_not_fit", "follow_up_differs"]
    assert result.refusal_codes == ("withheld_below_minimum",)
    assert "8 more subjects withheld" in result.describe()


def test_no_ended_follow_up_and_no_values_are_each_refused_for_that_cause(ledger, trials):
    assert "No subject has been assigned" in trials.result("t").describe()
    ends = trials.assign("t", "new").assigned_at + timedelta(days=10)
    waiting = trials.result("t")
    enrol(ledger, {"old": (False, "x..")})

    assert (waiting.finding, waiting.refusal_codes) == ("refused", ("no_follow_up_ended",))
    assert f"the next ends on {ends.date()}" in waiting.describe()
    assert trials.result("t", measure="value").refusal_codes == ("no_values",)


@pytest.mark.parametrize(
    "terms",
    [
        *({"withhold": each} for each in (0, 1, 10, -0.1, float("nan"), True)),
        {"follow_up_days": 0},
        {"check_key": " "},
    ],
)
def test_bad_terms_are_refused_before_a_database_is_touched(terms):
    with pytest.raises(InvalidValueError, match=next(iter(terms))):
        Ledger.open().trials.start("t", **TERMS | terms)


def test_assignments_of_placeholders_or_of_subjects_spelt_otherwise_get_a_warning(ledger, trials, tmp_path):
    ledger.add(a_recommendation(subject_id="pump"))
    path = tmp_path / "arms.csv"
    path.write_text("subject_id,withheld,assigned_at\nPUMP,yes,2026-02-01\nundefined,no,2026-02-01\n")

    placeholder, near = trials.import_assignments("t", path).warnings

    assert ("'undefined' is what programs write" in placeholder, "'pump' and 'PUMP'" in near) == (True, True)


def test_a_column_that_marks_the_treated_is_not_read_as_withheld(trials, tmp_path):
    path, rename = tmp_path / "arms.csv", {"rename": {"Treated": "withheld"}}
    path.write_text("subject_id,Treated,assigned_at\na,1,2026-02-01\nb,0,2026-02-01\n")

    with pytest.raises(InvalidValueError, match="--map withheld:1=advised --map withheld:0=withheld"):
        trials.import_assignments("t", path, mapping=rename)
    trials.import_assignments(
        "t", path, mapping=rename | {"map": {"withheld": {"1": "advised", "0": "withheld"}}}
    )

    assert [trials.assign("t", each).arm for each in "ab"] == ["advised", "withheld"]


def test_an_assignment_in_a_mistyped_year_gets_a_warning(trials, tmp_path):
    path = tmp_path / "arms.csv"
    path.write_text("subject_id,withheld,assigned_at\na,yes,2026-02-01\nb,no,2062-02-01\n")

    [warning] = trials.import_assignments("t", path).warnings

    assert "in 1 record, assigned_at is over a year from now, such as 2062-02-01" in warning


def test_terms_and_first_assignments_never_change(trials):
    first = trials.assign("t", "s", at=AT, withheld=True)

    assert [trials.start("t", **TERMS)] == trials.list()
    assert trials.assign("t", "s") == first
    with pytest.raises(ConflictError, match="already in the withheld arm"):
        trials.assign("t", "s", withheld=False)
    with pytest.raises(ConflictError, match="other terms"):
        trials.start("t", **TERMS | {"withhold": 0.2})
    with pytest.raises(NotFoundError, match="did you mean 't'"):
        trials.assign("T", "s")


def test_withheld_advice_waits_for_nobody_until_the_trial_stops(ledger, trials):
    for subject_id in "ab":
        trials.assign("t", subject_id, withheld=subject_id == "a")
    ledger.add(
        *(a_recommendation(id=each, subject_id=each) for each in "ab"),
        a_recommendation(id="other", subject_id="a", check_key="other"),
    )
    assert [each.id for each in ledger.reviews.queue().items] == ["b", "other"]
    assert ledger.reviews.counts().recommendations == 2
    items = [ledger.reviews.item("recommendation", each) for each in ("a", "b", "other")]
    assert [each.state for each in items] == ["withheld", "waiting", "waiting"]
    assert [each.code for each in items[0].warnings] == ["withheld_by_trial"]

    assert trials.stop("t") == trials.stop("t")

    assert ledger.reviews.counts().recommendations == 3
    assert ledger.reviews.item("recommendation", "a").state == "waiting"
    told = [trials.assign("t", each) for each in ("a", "late")]
    assert [(each.withheld, each.arm) for each in told] == [(False, "withheld"), (False, None)]
    with pytest.raises(ConflictError, match="after the trial 't' stopped"):
        trials.assign("t", "late", withheld=True)


def test_an_import_records_the_earliest_of_each_subject_or_nothing(trials):
    header = "Subject ID;withheld;assigned_at\n"
    Path("good.csv").write_text(f"{header}a;yes;03/02/2025\nb;0;01/02/2025\na;TRUE;02/02/2025\n")
    Path("bad.csv").write_text(f"{header}c;no;2025-02-01\na;no;2025-02-01\n")

    imported = trials.import_assignments("t", "good.csv", date_order="dmy")
    with pytest.raises(BadRowsError, match=r"(?s)line 3.*already in the withheld arm"):
        trials.import_assignments("t", "bad.csv")

    assert (imported.added, imported.duplicates) == (2, 1)
    assert trials.assign("t", "a").assigned_at == datetime(2025, 2, 2, tzinfo=UTC)
    assert trials.result("t").advised.assigned == 1


def test_an_import_says_when_it_lists_only_some_of_the_bad_rows(trials):
    Path("bad.csv").write_text("subject_id,withheld,assigned_at\n" + "a,perhaps,2025-02-01\n" * 30)

    with pytest.raises(BadRowsError, match="the first 20 problems"):
        trials.import_assignments("t", "bad.csv")


def test_an_export_keeps_the_draw_and_an_erasure_removes_the_assignment(ledger, trials, new_ledger):
    enrol(ledger, {"kept": (True, "x"), "gone": (False, "")})

    assert ledger.erase("gone", reason="asked").counts["assignments"] == 1
    ledger.export("out")

    with new_ledger() as copy:
        copy.restore("out")
        assert copy.trials.result("t") == trials.result("t")
        assert copy.trials.list() == trials.list()
    assert trials.result("t").advised.assigned == 0


def test_a_trial_with_no_adoption_logged_does_not_count_adopting_as_free(ledger, trials):
    enrol(
        ledger, {f"s{n}": (n < 10, ("xxx.", "xxxx", "....", "x...")[n // 10 * 2 + n % 2]) for n in range(20)}
    )

    result = trials.result("t", cost_per_unit=10, cost_per_adoption=500)

    assert (result.finding, result.savings.net) == ("helps", pytest.approx(300 - 10 * 500))
    assert [each.code for each in result.warnings] == ["no_adoption_logged"]
    assert "among 10 advised subjects. That is a net loss" in result.describe()
    assert trials.result("t", cost_per_unit=10).savings.net == pytest.approx(300)


def test_a_mistyped_check_is_pointed_out_before_any_follow_up_ends(ledger, trials):
    ledger.add(*readings("s", [1]))
    trials.start("typo", **TERMS | {"check_key": "cc"})

    assert [each.code for each in trials.result("typo").warnings] == ["check_not_seen"]
    assert trials.result("t").warnings == ()


def test_postgresql_counts_the_queue_under_a_trial_without_reading_all_advice(postgres_url, tmp_path):
    advice = tmp_path / "recommendations.csv"
    advice.write_text("id,subject_id,check_key\n" + "".join(f"r{n},s{n},c\n" for n in range(5000)))
    engine = make_engine(postgres_url)
    with Ledger.open(engine) as ledger:
        ledger.import_files(advice)
        ledger.trials.start("t", **TERMS)
        enrol(ledger, {"s1": (True, ""), "s2": (False, "")})
        with engine.begin() as connection:
            connection.execute(text("ANALYZE"))
            before = rows_read(connection, "ledger_recommendations")
            counts = ledger.within(connection).reviews.counts()
            cost = rows_read(connection, "ledger_recommendations") - before
    engine.dispose()

    assert counts.recommendations == counts.cap
    assert cost < 100
