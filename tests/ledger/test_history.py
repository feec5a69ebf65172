from datetime import UTC, datetime, timedelta

from advice_ledger.analysis.grading.snapshot import describe_change
from tests.support.builders import a_decision, a_holding_log, a_recommendation, an_observation

DECIDED_AT = datetime(2026, 2, 1, tzinfo=UTC)


def test_pages_of_a_history_add_up_to_the_whole(ledger):
    ledger.add(*a_holding_log())
    for day in range(30):
        ledger.add(*[an_observation(observed_at=DECIDED_AT + timedelta(days=day + 1))] * (1 + day % 3))
        ledger.grade("d1")
    whole = [each.to_dict() for each in ledger.history("d1")]

    pages = [ledger.history("d1", after=after, limit=12) for after in (0, 12, 24, 36)]
    newest, oldest = (ledger.decision_detail("d1", history_page=page) for page in (0, 1))

    assert [each["change"]["added_unexposed"] for each in whole[1:5]] == [2, 3, 1, 2]
    assert [each.to_dict() for page in pages for each in page] == whole
    assert [each.to_dict() for each in oldest.history + newest.history] == whole
    assert (len(newest.history), oldest.snapshot.number) == (25, 30)


def test_a_history_tells_a_correction_from_a_retraction_and_gives_the_reasons(ledger):
    ledger.add(*a_holding_log())
    ledger.grade("d1")
    ledger.correct(
        an_observation(id="o6", observed_at="2026-02-12", state="good", exposed=True), reason="misread"
    )
    ledger.grade("d1")
    ledger.retract("observation", "o1", reason="unplugged")
    ledger.correct(a_decision(status="dismissed"), reason="wrong button")
    ledger.grade("d1")

    assert [describe_change(each.change) for each in ledger.history("d1")[1:]] == [
        ["1 reading corrected", "because: 'misread'"],
        [
            "1 reading retracted",
            "corrected: status from 'adopted' to 'dismissed'",
            "because: 'unplugged', 'wrong button'",
        ],
    ]


def test_many_decisions_on_one_series_are_counted_as_one_alone_is(ledger):
    readings = [
        an_observation(
            id=f"o{hour}",
            observed_at=DECIDED_AT + timedelta(hours=6 * (hour // 2)),
            state="bad" if hour % 3 else "good",
            exposed=(True, False, None)[hour % 5 % 3],
            value=hour % 7 or None,
        )
        for hour in range(500)
    ]
    ledger.add(*readings)
    for day in range(60):
        advice = f"r{day // 2}"
        decision = a_decision(
            id=f"d{day}", recommendation_id=advice, decided_at=DECIDED_AT + timedelta(days=day)
        )
        ledger.add(a_recommendation(id=advice), decision)

    for step, settings in enumerate(({}, {"baseline_days": 3, "result_days": 2, "bad_above": 4}, {})):
        ledger.retract("observation", f"o{40 * step + 9}", reason="unplugged")
        alone = {f"d{day}": ledger.grade(f"d{day}", settings, save=False).grade for day in range(60)}
        ledger.regrade(settings)
        assert {each.decision_id: each.grade for each in ledger.grades()} == alone

    assert ledger.verify().ok
