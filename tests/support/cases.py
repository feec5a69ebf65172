"""Whole decisions, with their advice and readings, from a short picture of each."""

from datetime import timedelta

from tests.support.builders import a_decision, a_recommendation, an_observation
from tests.support.runs import NOW

_AFTER = {"s": "...", "f": "xxx", "r": "."}


def a_case(id, before="xxx", after="...", *, status="adopted", days_ago=30, exposed=True, **advice):
    """An x is a bad reading and a dot a good one. They are an hour apart, either side of the decision."""
    recommendation = a_recommendation(**{"id": f"advice-{id}", "subject_id": id} | advice)
    decided_at = NOW - timedelta(days=days_ago)
    marks = [*enumerate(before, start=-len(before)), *enumerate(after, start=1)]
    readings = [
        an_observation(
            subject_id=recommendation.subject_id,
            check_key=recommendation.check_key or "",
            observed_at=decided_at + timedelta(hours=hour),
            state="bad" if mark == "x" else "good",
            exposed=exposed and hour > 0,
        )
        for hour, mark in marks
    ]
    decision = a_decision(id=id, recommendation_id=recommendation.id, status=status, decided_at=decided_at)
    return [recommendation, decision, *readings]


def a_record(source, verdicts, *, check_key="c"):
    """Adopted decisions that succeed (s), fail (f) or are refused (r), a day apart and ending now."""
    return [
        record
        for index, letter in enumerate(verdicts)
        for record in a_case(
            f"{source}-{check_key}-{index}",
            after=_AFTER[letter],
            days_ago=len(verdicts) - 1 - index,
            source=source,
            check_key=check_key,
        )
    ]


def an_arm(status, afters, *, before="xxx.", **fields):
    prefix = "-".join(map(str, [status, *fields.values()]))
    return [
        record
        for index, after in enumerate(afters)
        for record in a_case(f"{prefix}-{index}", before, after, status=status, **fields)
    ]
