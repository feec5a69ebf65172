"""A model with only a call and a confidence earns the right to act alone."""

import itertools
from dataclasses import replace
from datetime import UTC, datetime, timedelta

import pytest

from advice_ledger import ConflictError, InvalidValueError, JudgmentPair, Ledger, NotFoundError
from tests.gate.support import FRAUD, evidence, flawless, on_sqlite
from tests.ledger.gate.test_rulings import at_once

RISK = 0.3  # 21 flawless labels certify it


class Judge:
    """A threshold policy, under a clock that a test can move."""

    def __init__(self, ledger):
        self.now, self._numbers = datetime(2026, 3, 1, tzinfo=UTC), itertools.count()
        self.ledger = Ledger(replace(ledger._context, now=self._tick))
        self.gate = self.ledger.gate
        self.gate.save_threshold("judge")

    def _tick(self):
        self.now += timedelta(seconds=1)
        return self.now

    def ask(self, confidence=0.9, source="v1", action="approve", **options):
        case = f"case-{next(self._numbers)}"
        return self.gate.propose("judge", case, action, confidence=confidence, source=source, **options)

    def label(self, count, word="approve", field="human_judgment", **proposal):
        return [self.gate.review(self.ask(**proposal).id, **{field: word}) for _ in range(count)]

    def log(self, count, *, labelled=None, source="v1", **fields):
        self.ledger.add(
            *(
                JudgmentPair(
                    id=f"pair-{next(self._numbers)}",
                    engine_judgment="approve",
                    source=source,
                    **{
                        "confidence": 0.9,
                        "human_judgment": "approve" * (n < (count if labelled is None else labelled)),
                    }
                    | fields,
                )
                for n in range(count)
            )
        )

    def learn(self, risk=RISK, **options):
        return self.gate.learn("judge", risk, **options)

    def certify(self, *, audit_rate=1, source="v1", **fields):
        self.log(30, source=source, **fields)
        self.gate.set_settings("judge", {"audit_rate": audit_rate})
        assert self.learn(source=source).certified

    @property
    def status(self):
        return self.gate.policy("judge")


@pytest.fixture
def judge(ledger):
    return Judge(ledger)


def codes(learned):
    return {each.code for each in learned.warnings}


def test_it_holds_and_audits_everything_until_peoples_calls_certify_a_threshold(judge):
    judge.gate.set_settings("judge", {"audit_rate": 0})
    first = judge.ask(1.0, metadata={"text": "a case"})
    judge.gate.review(first.id, human_judgment="approve")
    judge.label(24, confidence=0.8)
    judge.label(10, "reject", confidence=0.6)

    learned = judge.learn()
    act, hold = judge.ask(0.8), judge.ask(0.79)

    assert (first.outcome, first.cause, first.audited) == ("hold", "not_certified", True)
    assert judge.ledger.reviews.item("pair", first.id).pair.metadata["text"] == "a case"
    assert (learned.threshold, learned.certificate.sources) == (0.8, ("v1",))
    assert (act.outcome, act.pair_id, act.review_chance) == ("act", None, 0)
    assert (hold.failed, hold.pair_id, hold.review_chance) == (("confidence",), hold.id, 1)
    assert "0.79 is below the certified threshold of 0.80" in hold.explanation
    assert judge.gate.rulings(limit=2) == [hold, act] == [judge.gate.ruling(each.id) for each in (hold, act)]


@on_sqlite
def test_the_next_model_is_held_until_it_earns_its_own_threshold(judge):
    judge.certify(audit_rate=0)

    newcomer, new_action = judge.ask(source="v2"), judge.ask(action="delete_account")
    judge.label(3, source="v2", confidence=0.7)
    early = judge.learn(source="v2")
    assert judge.ask().outcome == "act"
    assert [(each.source, each.labelled, each.pending) for each in judge.status.progress] == [("v2", 3, 1)]
    judge.label(early.labels_needed, source="v2", confidence=0.7)

    assert {(each.cause, each.audited) for each in (newcomer, new_action)} == {("outside_certificate", True)}
    assert ("'v2'" in newcomer.reason, "not 'delete_account'" in new_action.reason) == (True, True)
    assert (judge.learn().certificate.attempt, judge.status.progress) == (1, ())
    assert [judge.ask(0.7, source).outcome for source in ("v1", "v2")] == ["hold", "act"]


@on_sqlite
def test_a_rare_action_does_not_ride_on_the_others_record(judge):
    judge.log(40)
    judge.label(1, "delete_account", action="delete_account")

    learned = judge.learn(source="v1")

    assert (learned.certificate.actions, "too_few_of_a_kind" in codes(learned)) == (("approve",), True)


@on_sqlite
def test_an_action_that_is_over_the_risk_by_itself_is_named(judge):
    judge.log(100)
    judge.ledger.add(
        *(
            JudgmentPair(
                id=f"r{n}", engine_judgment="ban", human_judgment="approve", source="v1", confidence=0.9
            )
            for n in range(10)
        )
    )

    assert "'ban' alone was wrong in 10 of 10 acts" in judge.learn(source="v1").warnings[-1].message


def test_attempts_on_overlapping_cases_are_counted_whatever_the_policys_name(judge):
    def attempt(*arguments, **options):
        return judge.learn(*arguments, **{"source": "v1"} | options).provenance.attempt

    judge.log(5)
    assert attempt() == 1  # too few to be a try
    judge.log(55)
    assert [attempt(save=False), attempt(), attempt(0.25)] == [1, 1, 2]
    judge.log(1)
    renamed = judge.gate.certify("renamed", RISK, source="v1").certificate
    judge.log(30, source="v2")

    assert (renamed.attempt, renamed.confidence) == (3, pytest.approx(1 - 0.05 * (1 + 1 / 4 + 1 / 9)))
    assert attempt(source="v2") == 1


def test_after_a_break_learning_starts_afresh_and_the_break_stays_visible(judge):
    judge.certify()
    judge.certify(source="v2")
    for ruling in [judge.ask() for _ in range(8)]:
        judge.ledger.fill_in(ruling.id, human_judgment="reject")

    again = judge.learn(source="v1")

    assert (again.certified, again.provenance.testing_cases, codes(again)) == (False, 0, {"since_the_break"})
    assert [judge.ask(source=source).outcome for source in ("v1", "v2")] == ["hold", "act"]
    assert judge.learn(source="v1", since="2026-01-01", save=False).provenance.testing_cases == 38
    judge.label(21)
    assert (judge.learn(source="v1").certificate.attempt, judge.ask().outcome) == (1, "act")
    assert [each.source for each in judge.status.breaks] == ["v1"]


def test_the_watch_follows_corrections_retractions_erasures_and_a_restore(judge, tmp_path, new_ledger):
    judge.certify()
    _, _, corrected, retracted, erased = judge.label(1) + judge.label(2, "reject") + judge.label(2)
    judge.ask()
    pair = judge.ledger.revisions("pair", corrected.id)[-1].record
    judge.ledger.correct(replace(pair, human_judgment="approve"), reason="mistyped")
    judge.ledger.retract("pair", retracted.id, reason="a test")
    judge.ledger.erase(erased.entity_id, reason="asked to")
    judge.ledger.export(tmp_path / "export")

    (watched,) = judge.status.certificates

    assert (watched.watch.right, watched.watch.wrong, watched.pending) == (2, 1, 1)
    with new_ledger() as restored:
        restored.restore(tmp_path / "export")
        assert Ledger(replace(restored._context, now=lambda: judge.now)).gate.policy("judge") == judge.status
        assert restored.gate.learn("judge", RISK, source="v1").provenance.attempt == 2


def test_reviews_and_proposals_at_once_are_each_counted_once(judge):
    judge.certify()

    at_once(lambda _: judge.label(4))
    judge.ask()

    assert (judge.status.watch.right, judge.status.watch.wrong) == (32, 0)


@pytest.mark.parametrize(("good_news", "right", "wrong"), [(False, 0, 12), (True, 9, 3)])
def test_only_settled_audits_count_and_silence_counts_as_the_policy_says(judge, good_news, right, wrong):
    judge.gate.save_threshold("judge", truth="outcome", settle_days=30, no_news_is_good=good_news)
    judge.certify(later_outcome="approve", judged_at="2026-01-01")
    audits = [judge.ask() for _ in range(12)]
    for ruling in audits[-3:]:
        judge.gate.review(ruling.id, later_outcome="reject")
    assert (judge.ask().outcome, judge.status.watch.wrong, judge.status.certificates[0].pending) == (
        "act",
        0,
        13,
    )

    judge.now = audits[-1].recorded_at + timedelta(days=30, seconds=-1)

    watch = judge.status.watch
    assert (watch.right, watch.wrong, judge.ask().outcome) == (right, wrong, "act" if good_news else "hold")


@on_sqlite
@pytest.mark.parametrize("in_the_queue", [False, True])
def test_outcomes_that_are_reported_on_the_day_they_settle_break_nothing(judge, in_the_queue):
    judge.gate.save_threshold("judge", truth="outcome", settle_days=30)
    judge.certify(later_outcome="approve", judged_at="2026-01-01")
    audits = [judge.ask() for _ in range(12)]
    judge.now += timedelta(days=30)

    for ruling in audits:
        if in_the_queue:
            revision = judge.ledger.reviews.item("pair", ruling.id).revision
            judge.ledger.reviews.submit("pair", ruling.id, "outcome", revision=revision, value="approve")
        else:
            judge.gate.review(ruling.id, later_outcome="approve")

    assert judge.ask().outcome == "act"


@on_sqlite
def test_learning_waits_for_rulings_to_settle(judge):
    judge.gate.save_threshold("judge", truth="outcome", settle_days=30)
    judge.label(25, field="later_outcome")
    young = judge.learn()
    judge.now += timedelta(days=30)
    settled = judge.learn()
    judge.gate.save_threshold("judge", truth="outcome", settle_days=20)

    assert (young.certified, codes(young), settled.certified) == (False, {"not_settled"}, True)
    assert "what counts as the truth was changed" in judge.ask().reason


def test_a_certificate_that_rests_on_pending_audits_says_so_unless_a_sample_passed_them_over(judge):
    for _ in range(45):
        judge.ask()
    drawn = judge.ledger.reviews.sample(22, seed=1)
    for ruling_id in drawn:
        judge.gate.review(ruling_id, human_judgment="approve")
    sampled = judge.learn(save=False)
    for _ in range(8):
        judge.ask()

    learned = judge.learn()

    assert (sampled.pending, codes(sampled)) == (0, set())
    assert (learned.certified, learned.pending, codes(learned)) == (True, 8, {"depends_on_pending"})


@on_sqlite
@pytest.mark.parametrize("sample_size", [0, 10])
def test_reviewing_the_surest_calls_certifies_nothing_for_the_doubtful_ones(judge, sample_size):
    rulings = [judge.ask(confidence=n * 37 % 100 / 100) for n in range(100)]
    drawn = judge.ledger.reviews.sample(sample_size, seed=1) if sample_size else []

    def review(chosen):
        for each in filter(chosen, rulings):
            judge.gate.review(each.id, human_judgment="approve" if each.confidence >= 0.5 else "reject")
        return judge.learn(save=False)

    picked = review(lambda each: each.id in drawn or not 0.02 < each.confidence < 0.6)
    judge.learn()
    (progress,) = judge.status.progress
    assert (progress.labelled, "took no part" in progress.summary) == (picked.provenance.testing_cases, True)
    vouched = judge.learn(save=False, random_sample=True)
    whole = review(lambda each: True)

    assert (picked.certified, codes(picked) - {"depends_on_pending"}) == (False, {"labels_picked"})
    assert vouched.provenance.testing_cases >= 43
    assert (whole.provenance.testing_cases, codes(whole), whole.threshold > 0.3) == (100, set(), True)


@on_sqlite
def test_labels_count_when_the_queue_is_worked_in_turn_or_only_its_surest_calls_would_act(judge):
    for source in ("v1", "v2"):
        for n in range(70):
            ruling = judge.ask(confidence=n * 37 % 70 / 70, source=source)
            if n < 30 if source == "v1" else ruling.confidence > 0.56:
                judge.gate.review(ruling.id, human_judgment="approve")
    for ruling_id in judge.ledger.reviews.sample(5, source="v1", seed=1):
        judge.gate.review(ruling_id, human_judgment="approve")

    assert [judge.learn(source=each).provenance.testing_cases for each in ("v1", "v2")] == [35, 30]


def test_two_versions_are_compared_on_the_cases_that_they_proposed_for(judge):
    judge.certify(audit_rate=1e-9)
    for case, metadata in (("a", {}), ("b", {}), ("c", {"case_id": "own"})):
        judge.gate.propose("judge", case, "approve", 0.95, source="v1", metadata=metadata)
    for case in ("a", "b", "own"):
        held = judge.gate.propose("judge", case, "reject", 0.95, source="v2")
        judge.gate.review(held.id, human_judgment="reject" if case == "a" else "approve")

    found = judge.ledger.compare("v1", "v2", on="metadata.case_id")

    assert (found.shared_cases, found.only_second_right) == (3, 1)
    assert [each.case for each in found.worse] == ["b", "own"]


def test_logged_pairs_count_only_if_they_speak_for_all_the_calls(judge):
    judge.log(300, labelled=60)

    with pytest.raises(InvalidValueError, match="only 60 of the 300 pairs of 'v1' have a label"):
        judge.gate.certify("other", RISK, source="v1")
    assert [each.name for each in judge.gate.policies()] == ["judge"]
    assert judge.learn(source="v1", random_sample=True, save=False).provenance.testing_cases == 60
    for pair_id in judge.ledger.reviews.sample(24, source="v1", seed=0):
        judge.ledger.fill_in(pair_id, human_judgment="reject")

    learned = judge.learn(source="v1")

    assert (learned.certified, 24 < learned.provenance.testing_cases < 40) == (False, True)


@on_sqlite
def test_a_few_blank_labels_count_as_wrong(judge):
    judge.log(40, labelled=38)

    assert "and 2 of those were wrong" in judge.learn(source="v1").summary


@on_sqlite
def test_labels_in_other_words_are_not_blamed_on_the_model(judge):
    judge.log(30, human_judgment="correct")

    assert "labels_use_other_words" in codes(judge.learn(source="v1"))


@on_sqlite
def test_what_is_missing_is_named_with_the_next_step(judge):
    gate = judge.gate
    gate.save_policy("fraud", FRAUD)
    judge.log(3, source="unsure", confidence=None)
    judge.log(3, source="unlabelled", labelled=0)
    judge.log(3, source="shouting", human_judgment="APPROVE")
    ruling = judge.ask()

    for call, error, message in [
        (lambda: judge.ask(None), InvalidValueError, "needs a confidence: how sure"),
        (lambda: judge.ask(93), InvalidValueError, "confidence must be from 0 to 1"),
        (lambda: judge.ask(source=" "), InvalidValueError, "needs a source: the model's name"),
        (lambda: judge.ask(metadata={"text": "x" * 65_520}), InvalidValueError, "metadata is 65,5"),
        (lambda: gate.propose("nope", "a", "b", 1, source="v"), NotFoundError, "save it with save_threshold"),
        (lambda: gate.propose("fraud", "a", "b", 1, source="v"), InvalidValueError, "ask it with decide"),
        (lambda: gate.decide("judge", "a", "e", evidence()), InvalidValueError, "ask it with propose"),
        (lambda: gate.save_threshold("fraud"), ConflictError, "under a new name"),
        (lambda: gate.save_threshold("x", truth="people"), InvalidValueError, "'human' or 'outcome'"),
        (lambda: gate.save_threshold("x", no_news_is_good=True), InvalidValueError, "needs settle_days"),
        (lambda: gate.set_settings("judge", {"alpha": 0.2}), InvalidValueError, "takes only audit_rate"),
        (lambda: judge.learn(source="V1"), NotFoundError, "did you mean 'v1'"),
        (lambda: judge.learn(source="unsure"), InvalidValueError, "no pair of 'unsure' has a confidence"),
        (lambda: judge.learn(source="unlabelled"), InvalidValueError, "draw at least 21"),
        (lambda: judge.learn(source="shouting"), InvalidValueError, "known word 'approve'"),
        (lambda: judge.learn(history=flawless(3)), InvalidValueError, "import its history as pairs"),
        (
            lambda: gate.review(ruling.id, human_judgment="Approve "),
            InvalidValueError,
            "known word 'approve'",
        ),
    ]:
        with pytest.raises(error, match=message):
            call()
    assert gate.rulings() == [ruling]


def test_a_proposal_is_safe_to_repeat_under_its_key(judge):
    def send(action="approve", key="k"):
        return judge.gate.propose("judge", "a", action, confidence=0.5, source="v1", idempotency_key=key)

    assert at_once(lambda _: send(), callers=4) == judge.gate.rulings() * 4
    with pytest.raises(ConflictError, match="idempotency key"):
        send("reject")
    assert send(key=None) != send(key=None)


@on_sqlite
def test_learning_a_threshold_does_not_lift_a_hold(judge):
    judge.gate.set_settings("judge", {"hold_reason": "an incident"})
    judge.certify()

    assert "an incident" in judge.ask().reason
