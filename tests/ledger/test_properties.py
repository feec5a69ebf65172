"""The pure grader, `grade` and `regrade` agree, and every snapshot can be recomputed, whatever happens."""

import itertools
from dataclasses import replace
from datetime import UTC, datetime, timedelta, timezone

from hypothesis import given, settings
from hypothesis import strategies as st
from hypothesis.stateful import RuleBasedStateMachine, precondition, rule, run_state_machine_as_test

from advice_ledger import Decision, Observation, Recommendation, grade_decision

DECIDED_AT = datetime(2026, 4, 4, tzinfo=UTC)

# Whole days and a microsecond either side, so that readings often fall on a window's edge.
instants = st.builds(
    lambda days, ticks, minutes: (DECIDED_AT + timedelta(days=days, microseconds=ticks)).astimezone(
        timezone(timedelta(minutes=minutes))
    ),
    st.integers(-3, 3),
    st.sampled_from([0, 0, -1, 1]),
    st.sampled_from([0, 60, -570, 825]),
)
numbers = st.sampled_from([None, 0.1 + 0.2, 0.3, 1.0])
readings = st.fixed_dictionaries(
    {
        "observed_at": instants,
        "state": st.sampled_from(["good", "bad"]),
        "exposed": st.sampled_from([True, True, False, None]),
        "value": numbers,
        "check_key": st.sampled_from(["c", "c", "c", "C"]),
    }
)
grade_settings = st.fixed_dictionaries(
    {
        "min_baseline_observations": st.integers(1, 2),
        "min_result_observations": st.integers(1, 2),
        "min_exposed_result_observations": st.integers(1, 2),
        "min_baseline_bad_observations": st.integers(0, 1),
        "propose_threshold": st.integers(1, 3),
        "require_observed_basis": st.booleans(),
        "baseline_days": st.none() | st.integers(1, 3),
        "result_days": st.none() | st.integers(1, 3),
        "bad_above": numbers,
        "bad_below": st.sampled_from([None, 0.3]),
    }
)
advice = st.fixed_dictionaries(
    {
        "check_key": st.sampled_from(["c"] * 6 + ["C", None, " "]),
        "basis": st.sampled_from(["observed"] * 5 + ["model-proposed"]),
    }
)


def test_the_pure_grader_grade_and_regrade_agree(ledger):
    names = (f's"{n}\\é' for n in itertools.count())

    @settings(max_examples=60)
    @given(advice, st.lists(readings, min_size=4, max_size=25), grade_settings)
    def check(advice_fields, reading_fields, chosen):
        name = next(names)
        recommendation = Recommendation(id=name, subject_id=name, **advice_fields)
        decision = Decision(id=name, recommendation_id=name, status="adopted", decided_at=DECIDED_AT)
        log = [Observation(subject_id=name, **fields) for fields in reading_fields]
        ledger.add(recommendation, decision, *log)

        from_rows = ledger.grade(name, chosen, save=False)
        ledger.regrade(chosen)
        (from_sql,) = ledger.history(name)

        assert grade_decision(decision, recommendation, log, chosen) == from_rows.grade == from_sql.grade
        ledger.retract("decision", name, reason="keeps the next regrade small")

    check()


class LedgerMachine(RuleBasedStateMachine):
    """One subject's life, beside a model of the records that stand."""

    def __init__(self, ledger, names):
        super().__init__()
        self.ledger, self.names = ledger, names
        self.settings = {}
        self.recommendation = Recommendation(id=(name := next(names)), subject_id=name, check_key="c")
        self.decisions, self.readings = {}, {}
        ledger.add(self.recommendation)
        self.decide(DECIDED_AT, "adopted")

    @rule(decided_at=instants, status=st.sampled_from(["adopted", "dismissed"]))
    def decide(self, decided_at, status):
        fields = {"recommendation_id": self.recommendation.id, "status": status, "decided_at": decided_at}
        decision = Decision(id=next(self.names), **fields)
        self.ledger.add(decision)
        self.decisions[decision.id] = decision

    @rule(batch=st.lists(readings, min_size=1, max_size=8))
    def observe(self, batch):
        log = [
            Observation(id=next(self.names), subject_id=self.recommendation.id, **fields) for fields in batch
        ]
        self.ledger.add(*log, *list(self.readings.values())[:2])
        self.readings |= {reading.id: reading for reading in log}

    @precondition(lambda self: self.readings)
    @rule(data=st.data(), moved_to=st.none() | instants)
    def amend_a_reading(self, data, moved_to):
        self.amend(data, "observation", self.readings, "observed_at", moved_to)

    @precondition(lambda self: len(self.decisions) > 1)
    @rule(data=st.data(), moved_to=st.none() | instants)
    def amend_a_decision(self, data, moved_to):
        self.amend(data, "decision", self.decisions, "decided_at", moved_to)

    def amend(self, data, kind, model, field, moved_to):
        record = self.pick(data, model)
        if moved_to is None:
            self.ledger.retract(kind, model.pop(record.id).id, reason="wrong")
            assert self.ledger.add(record).added == 0
        else:
            model[record.id] = replace(record, **{field: moved_to})
            self.ledger.correct(model[record.id], reason="misdated")

    @rule(fields=advice)
    def correct_the_recommendation(self, fields):
        self.recommendation = replace(self.recommendation, **fields)
        self.ledger.correct(self.recommendation, reason="typo")

    @rule(chosen=grade_settings)
    def change_the_settings(self, chosen):
        self.settings = chosen

    @rule(data=st.data())
    def grade(self, data):
        decision = self.pick(data, self.decisions)
        assert self.ledger.grade(decision.id, self.settings).grade == self.expected(decision)

    @rule()
    def regrade(self):
        self.ledger.regrade(self.settings)
        latest = {
            each.decision_id: each.grade for each in self.ledger.grades(subject_id=self.recommendation.id)
        }
        assert latest == {decision.id: self.expected(decision) for decision in self.decisions.values()}

    def pick(self, data, model):
        return list(model.values())[data.draw(st.integers(0, len(model) - 1))]

    def expected(self, decision):
        later = [each.decided_at for each in self.decisions.values() if each.decided_at > decision.decided_at]
        log = self.readings.values()
        return grade_decision(
            decision, self.recommendation, log, self.settings, superseded_at=min(later, default=None)
        )

    def teardown(self):
        self.regrade()
        for decision_id in self.decisions:
            grades = [snapshot.grade for snapshot in self.ledger.history(decision_id)]
            assert all(old != new for old, new in itertools.pairwise(grades))
        assert self.ledger.verify().mismatches == ()
        self.ledger.erase(self.recommendation.id, reason="keeps the next run small")


def test_any_history_ends_with_verify_clean(ledger):
    names = map(str, itertools.count())

    run_state_machine_as_test(
        lambda: LedgerMachine(ledger, names), settings=settings(max_examples=15, stateful_step_count=25)
    )
