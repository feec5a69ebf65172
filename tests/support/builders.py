"""Records with sensible defaults, so that a test shows only the values that matter."""

from advice_ledger import Decision, Observation, Recommendation


def a_recommendation(**fields):
    return Recommendation(**{"id": "r1", "subject_id": "s", "check_key": "c"} | fields)


def a_decision(**fields):
    return Decision(
        **{"id": "d1", "recommendation_id": "r1", "status": "adopted", "decided_at": "2026-02-01"} | fields
    )


def an_observation(**fields):
    return Observation(
        **{"subject_id": "s", "check_key": "c", "observed_at": "2026-01-15", "state": "bad"} | fields
    )


def a_holding_log():
    """Recommendation r1, decision d1 and readings o1 to o6: 3 of 3 bad before, then 1 of 3."""
    before = [("2026-01-10", "bad", None), ("2026-01-11", "bad", None), ("2026-01-12", "bad", None)]
    after = [("2026-02-10", "good", True), ("2026-02-11", "good", True), ("2026-02-12", "bad", True)]
    readings = [
        an_observation(id=f"o{number}", observed_at=day, state=state, exposed=exposed)
        for number, (day, state, exposed) in enumerate(before + after, start=1)
    ]
    return [a_recommendation(), a_decision(), *readings]


def counts_of(snapshot):
    """Return (verdict, bad before, readings before, bad after, exposed readings after)."""
    grade = snapshot.grade
    return (
        grade.verdict,
        grade.baseline.bad,
        grade.baseline.observations,
        grade.result.bad,
        grade.result.observations,
    )
