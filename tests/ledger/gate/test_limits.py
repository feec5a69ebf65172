"""Limits for each action, on what is missed and for each segment, and whose labels a certificate rests on."""

import hashlib
import itertools

import pytest
from scipy.stats import binom

from advice_ledger import InvalidValueError, JudgmentPair, NotFoundError
from advice_ledger.gate.sampling import Call, Sampling, fair_rows
from advice_ledger.ledger.gate import proposals
from advice_ledger.store.tables.base import metadata
from advice_ledger.store.tables.events import outbox
from advice_ledger.store.tables.gate import tried_cases
from tests.gate.support import FRAUD, on_sqlite
from tests.ledger.gate.test_thresholds import RISK, Judge, codes

NUMBERS = itertools.count()


@pytest.fixture
def judge(ledger):
    return Judge(ledger)


def log(judge, count, said, truth, confidence=0.9, **fields):
    pair = {"engine_judgment": said, "human_judgment": truth, "confidence": confidence, "source": "v1"}
    judge.ledger.add(*(JudgmentPair(id=f"p{next(NUMBERS)}", **pair, **fields) for _ in range(count)))


def log_posts(judge):
    """The model misses most of the rare class, though only when it is unsure, and its blocks are poor."""
    log(judge, 300, "allow", "allow", 0.95, judged_at="2026-01-01")
    log(judge, 200, "allow", "allow", 0.7, judged_at="2026-01-01")
    log(judge, 30, "allow", "block", 0.7, judged_at="2026-01-01")
    log(judge, 10, "block", "block", 0.8, judged_at="2026-01-01")
    log(judge, 10, "block", "allow", 0.8, judged_at="2026-01-01")


def certify_posts(judge):
    log_posts(judge)
    return judge.learn({"allow": 0.1, "block": 0.1}, max_missed={"block": 0.2}, source="v1")


@on_sqlite
def test_one_risk_warns_of_a_class_that_is_mostly_missed(judge):
    log_posts(judge)

    learned = judge.learn(0.15, source="v1")

    (warning,) = (each.message for each in learned.warnings if each.code == "class_mostly_missed")
    assert ("on 30 (75%)" in warning, "max_missed" in warning) == (True, True)
    assert "does not bound how much of a true class is missed" in learned.certificate.describe()


def test_each_action_earns_its_own_threshold_above_the_floor_of_what_is_missed(judge):
    learned = certify_posts(judge)

    asked = [("allow", 0.95), ("allow", 0.7), ("block", 1.0), ("delete", 1.0)]
    assert [judge.ask(sure, action=word).outcome for word, sure in asked] == ["act", "hold", "hold", "hold"]
    assert [each.summary for each in judge.status.certificates[0].certificate.limits] == [
        "At a confidence of 0.95 or more, at most 10% of 'allow' acts are wrong.",
        "Of the cases whose truth is 'block', the gate acts with another word on at most 20%.",
    ]
    assert "20 labelled cases of the action 'block'" in learned.warnings[-1].message
    assert judge.status.watch.breaks_at == 40


@on_sqlite
def test_misses_are_counted_in_ruling_order_against_holds_that_are_audited_alike(judge, monkeypatch):
    certify_posts(judge)
    monkeypatch.setattr(proposals, "chance", lambda: 0.01)
    rulings = [judge.ask(0.95 if n % 6 == 5 else 0.7, action="allow") for n in range(30)]
    acts = [each for each in rulings if each.outcome == "act"]
    for ruling in acts:
        judge.gate.review(ruling.id, human_judgment="allow" if ruling in acts[:3] else "block")
    before = judge.status.certificates[0].limits[1].watch

    for ruling in rulings:
        if ruling.outcome == "hold":
            judge.gate.review(ruling.id, human_judgment="block")

    after = judge.status.certificates[0].limits[1].watch
    assert [(each.right, each.wrong, each.broken) for each in (before, after)] == [
        (0, 0, False),
        (25, 2, False),
    ]


@on_sqlite
def test_missing_too_much_breaks_a_certificate_whose_acts_are_seldom_wrong(judge):
    log(judge, 200, "allow", "allow")
    log(judge, 100, "block", "block")
    judge.gate.set_settings("judge", {"audit_rate": 1})
    assert judge.learn(RISK, max_missed={"block": 0.05}, source="v1").certified

    for _ in range(4):
        judge.label(5, "allow", action="allow")
        judge.label(1, "block", action="allow")

    assert [each.watch.broken for each in judge.status.certificates[0].limits] == [False, True]
    assert "disproved this: Of the cases whose truth is 'block'" in judge.status.warnings[0].message


@pytest.mark.parametrize(("by", "key"), [("group", "group"), ("metadata.team", "team")])
def test_each_segment_earns_its_own_and_a_bad_thin_or_new_one_is_held(judge, by, key):
    for name, count, truth in (("good", 300, "approve"), ("bad", 40, "reject"), ("thin", 10, "approve")):
        log(judge, count, "approve", truth, group=name, metadata={"team": name})
    together = judge.learn(source="v1", save=False)

    learned = judge.learn(source="v1", by=by)

    rulings = [
        judge.ask(metadata=case) for case in ({key: "good"}, {key: "bad"}, {key: "thin"}, {key: "new"}, {})
    ]
    assert (together.certified, "group_over_risk" in codes(together)) == (True, True)
    assert [each.outcome for each in rulings] == ["act", "hold", "hold", "hold", "hold"]
    assert (rulings[0].segment, f"send '{key}' in its metadata" in rulings[-1].reason) == ("good", True)
    assert {"thin_segment", "limit_not_certified"} < codes(learned)


@on_sqlite
def test_a_segments_errors_count_against_its_own_limit(judge):
    for name in "ab":
        log(judge, 60, "approve", "approve", group=name)
    judge.gate.set_settings("judge", {"audit_rate": 1})
    judge.learn(source="v1", by="group")

    judge.label(2, metadata={"group": "a"})
    judge.label(1, "reject", metadata={"group": "b"})

    limits = judge.status.certificates[0].limits
    assert [(each.limit.segment, each.watch.right, each.watch.wrong) for each in limits] == [
        ("a", 2, 0),
        ("b", 0, 1),
    ]


def test_an_erased_subject_leaves_no_segment_of_its_name(judge, engine):
    def call(customer, entity=None):
        case = {"customer": customer}
        return judge.gate.propose("judge", entity or customer, "approve", 0.9, source="v1", metadata=case)

    def tables_naming(name):
        with engine.connect() as connection:
            tables = metadata.tables.values()
            return {
                each.name for each in tables if name in repr([*map(tuple, connection.execute(each.select()))])
            }

    judge.ledger.add_webhook("ops", "http://127.0.0.1:9/", events=["certificate.broken"])
    judge.gate.set_settings("judge", {"audit_rate": 1})
    for customer in ("acme", "zenith") * 16:
        judge.gate.review(call(customer).id, human_judgment="approve")
    judge.gate.learn("judge", 0.4, source="v1", by="metadata.customer")
    call("newcomer"), call("zenith", "a-branch")
    while (ruling := call("acme")).outcome == "act":
        judge.gate.review(ruling.id, human_judgment="reject")
    assert {"ledger_gate_settings", outbox.name} < tables_naming("acme")

    erased = [judge.ledger.erase(each, reason="asked").counts.get("segments") for each in ("acme", "zenith")]

    (certificate,) = judge.status.certificates
    assert (erased, tables_naming("acme")) == ([1, None], set())
    assert [each.limit.segment[:6] for each in certificate.limits] == ["erased", "zenith"]
    assert (certificate.standing, len(judge.status.breaks)) == ("broken", 1)


@on_sqlite
def test_too_few_of_a_rare_class_says_how_many_more_it_takes(judge):
    log(judge, 200, "allow", "allow")
    log(judge, 4, "block", "block")
    needed = next(cases for cases in itertools.count(1) if binom.cdf(0, cases, 0.2) <= 0.05 / 2)

    learned = judge.learn({"allow": 0.1}, max_missed={"block": 0.2}, source="v1")

    assert not learned.certified
    assert "4 labelled cases whose truth is 'block'" in learned.summary
    assert f"at least {needed - 4} more of those" in learned.summary


@on_sqlite
def test_a_limit_that_cannot_be_meant_is_refused_and_saves_nothing(judge):
    log_posts(judge)
    judge.gate.save_policy("fraud", FRAUD)

    for limits, message in [
        ({"max_risk": {"alow": 0.1}}, "known actions are 'allow' and 'block'; did you mean 'allow'"),
        ({"max_missed": {"hate": 0.1}}, "known words are 'allow' and 'block'"),
        ({"max_missed": 0.1}, "a share for each word"),
        ({"max_risk": {"allow": 5}}, "must be a share"),
        ({"by": "team"}, "'metadata.segment'"),
    ]:
        with pytest.raises(InvalidValueError, match=message):
            judge.gate.certify("posts", source="v1", **{"max_risk": 0.1} | limits)
    with pytest.raises(InvalidValueError, match="are for a threshold policy"):
        judge.gate.learn("fraud", {"block": 0.1})
    assert [each.name for each in judge.gate.policies()] == ["fraud", "judge"]


def test_another_groups_labels_count_only_if_named_and_never_against_the_policys_own(judge):
    log(judge, 400, "approve", "approve", group="theirs")
    judge.label(12)
    judge.label(8, "reject")

    own, named = judge.learn(0.15, source="v1"), judge.learn(0.15, source="v1", group=["theirs"])

    assert (own.certified, own.provenance.testing_cases, "other_groups" in codes(own)) == (False, 20, True)
    assert (named.certified, "own audits contradict" in named.summary) == (False, True)
    assert "20 of the policy's audits and 400 logged pairs of the group 'theirs'" in named.summary
    with pytest.raises(NotFoundError, match="did you mean 'theirs'"):
        judge.learn(source="v1", group="their")


@on_sqlite
def test_a_failed_attempt_that_ends_a_certificate_says_so_first(judge):
    judge.certify()

    assert judge.learn(0.01, source="v1").summary.startswith("The earlier certificate no longer applies")


@on_sqlite
def test_progress_counts_what_learning_would_use(judge):
    judge.log(20)
    judge.learn(0.15, source="v1")
    judge.log(500)

    (progress,) = judge.status.progress

    assert (progress.labelled, progress.labels_needed) == (520, 0)
    assert judge.learn(0.15, source="v1").provenance.testing_cases == 520


@on_sqlite
def test_a_sample_by_word_serves_each_actions_risk_and_is_thinned_for_one_risk(judge):
    log(judge, 600, "allow", None)
    log(judge, 60, "block", None)
    for pair_id in judge.ledger.reviews.sample(100, source="v1", seed=0, by="engine_judgment"):
        judge.ledger.fill_in(pair_id, human_judgment=judge.ledger.reviews.item("pair", pair_id).proposed)

    each = judge.learn({"allow": RISK, "block": RISK}, source="v1", save=False)
    together = judge.learn(source="v1", save=False)

    assert (each.provenance.testing_cases, len(each.limits)) == (100, 2)
    assert (together.provenance.testing_cases < 62, "sample_by_word" in codes(together)) == (True, True)


@on_sqlite
def test_calls_that_were_all_audited_do_not_outweigh_those_that_seldom_were(judge, monkeypatch):
    judge.certify(audit_rate=0.05)
    monkeypatch.setattr(proposals, "chance", iter([0.01] * 6 + [0.9] * 24).__next__)
    judge.label(5)
    judge.label(25, "ban", action="ban")

    together = judge.learn(source="v1", save=False)
    each = judge.learn({"approve": 0.4, "ban": 0.4}, source="v1", save=False)

    assert (together.provenance.testing_cases, "audited_more_often" in codes(together)) == (35, True)
    assert each.provenance.testing_cases == 60


def test_cases_that_an_earlier_release_tried_still_count(judge, engine):
    judge.log(60)
    with engine.begin() as connection:
        known = hashlib.sha256(b"pair-7").hexdigest()[:16]
        connection.execute(tried_cases.insert(), {"hash": known, "attempts": 2})

    attempts = [judge.learn(risk, source="v1").provenance.attempt for risk in (0.3, 0.3, 0.4)]

    assert attempts == [3, 3, 4]


@on_sqlite
@pytest.mark.parametrize("sampled", [False, True])
@pytest.mark.parametrize(
    ("chosen", "limits", "counts"),
    [
        ("flagged", {"risk": RISK}, False),
        ("flagged", {"risk": {"allow": RISK, "block": RISK}}, True),
        ("flagged", {"risk": {"allow": RISK, "block": RISK}, "max_missed": {"block": 0.3}}, False),
        ("unsure", {"risk": RISK}, True),
        ("unsure", {"risk": RISK, "max_missed": {"block": 0.3}}, False),
    ],
)
def test_labels_that_were_picked_count_only_for_limits_that_they_cannot_flatter(
    judge, sampled, chosen, limits, counts
):
    rulings = [judge.ask(n * 37 % 48 / 48, action="block" if n % 3 == 2 else "allow") for n in range(48)]
    if sampled:
        judge.ledger.reviews.sample(48, seed=1)
    for n, each in enumerate(rulings):
        if (each.proposed_action == "block" or n == 21) if chosen == "flagged" else each.confidence < 0.4:
            judge.gate.review(each.id, human_judgment=each.proposed_action)

    learned = judge.learn(**limits)

    assert (learned.provenance.testing_cases > 10, "labels_picked" in codes(learned)) == (counts, not counts)


def test_a_sample_by_word_that_is_under_way_is_evened_out_by_its_labels():
    def calls(word, count, label, drawn):
        return [Call(f"p{next(NUMBERS)}", word, 0.9, label, drawn=drawn) for _ in range(count)]

    done = calls("allow", 900, "allow", True) + calls("block", 100, "block", True)
    rest = (
        calls("block", 800, None, True) + calls("allow", 8100, None, False) + calls("block", 100, None, False)
    )

    kept, _ = fair_rows(done + rest, "v1", Sampling(by_word=True))

    assert [each for each in kept if each.label] == done
