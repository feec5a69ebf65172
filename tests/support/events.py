"""Logs of events, with days counted from the start of 2025."""

from datetime import UTC, datetime, timedelta

from tests.support.builders import a_decision, a_recommendation, an_observation


def day(number):
    return datetime(2025, 1, 1, tzinfo=UTC) + timedelta(days=number)


def events(subject_id, days, **fields):
    return [an_observation(subject_id=subject_id, observed_at=day(each), **fields) for each in days]


def advice(subject_id, number, adopted, *, decided=None, **fields):
    """Advice on that day, and its decision unless `adopted` is `None`."""
    id = f"{subject_id}-{number}-{fields.get('check_key')}"
    proposed = a_recommendation(id=id, subject_id=subject_id, proposed_at=day(number), **fields)
    if adopted is None:
        return [proposed]
    status, at = "adopted" if adopted else "dismissed", day(number if decided is None else decided)
    return [proposed, a_decision(id=id, recommendation_id=id, status=status, decided_at=at)]


def codes_of(result):
    return [each.code for each in result.warnings]
