"""The months after a certificate is earned: its watch, its doubt, and what is said when nobody looks."""

import json
import random
from dataclasses import replace
from datetime import timedelta
from functools import partial

import pytest
from sqlalchemy import select

from advice_ledger import JudgmentPair, Ledger
from advice_ledger.cli.gate import views
from advice_ledger.gate import watch_certificate
from advice_ledger.ledger.gate import proposals, watching
from advice_ledger.store.gate.rulings import load_recent_acts
from advice_ledger.store.tables.events import outbox
from advice_ledger.store.tables.gate import rulings
from tests.gate.support import flawless, on_sqlite
from tests.ledger.gate.test_thresholds import RISK, Judge, codes


@pytest.fixture
def judge(ledger):
    return Judge(ledger)


@pytest.fixture
def told(judge, engine):
    """Returns the gate's events that have been queued, after a look such as `refresh` takes."""
    events = ["certificate.broken", "certificate.unwatched", "act_rate.moved"]
    judge.ledger.add_webhook("ops", "http://127.0.0.1:9/", events=events)

    def queued(*, look=False):
        context = judge.ledger._context
        if look:
            context.database.write(lambda each: watching.check_policy(each, "judge", context.stamp()))
        with engine.connect() as connection:
            messages = connection.scalars(select(outbox.c.message).order_by(outbox.c.item_id))
            return [json.loads(each)["type"] for each in messages]

    return queued


def test_the_ledger_agrees_with_the_pure_rule_through_late_labels_undoing_and_erasure(judge):
    judge.certify()
    dice, labels = random.Random(1), {}
    waiting = [judge.ask() for _ in range(24)]
    dice.shuffle(waiting)

    for turn, ruling in enumerate(waiting):
        labels[ruling.id] = turn % 5 != 2
        judge.gate.review(ruling.id, human_judgment="approve" if labels[ruling.id] else "reject")
        if turn in (9, 20):
            item = judge.ledger.reviews.item("pair", waiting[turn - 7].id)
            judge.ledger.reviews.undo(item.events[0].id, revision=item.revision)
            del labels[item.id]
        if turn == 15:
            judge.ledger.erase(waiting[3].entity_id, reason="asked to")
            del labels[waiting[3].id]
        if turn % 3 == 0:
            assert judge.status.watch == watch_certificate(labels.values(), RISK)

    (watched,) = judge.status.certificates
    history = watched.limits[0].history
    assert (watched.watch, watched.pending) == (watch_certificate(labels.values(), RISK), 2)
    assert [point.audits for point in history] == list(range(1, 22))
    assert history[-1].level == watched.watch.level


def test_a_long_transaction_of_the_callers_sees_its_own_labels(judge, engine):
    judge.certify()

    with engine.begin() as connection:
        gate = judge.ledger.within(connection).gate
        outcomes = []
        for number, label in enumerate(["approve"] * 15 + ["reject"] * 16):
            ruling = gate.propose("judge", f"in-{number}", "approve", 0.9, source="v1")
            if ruling.outcome == "act":
                gate.review(ruling.id, human_judgment=label)
                outcomes.append(label == "approve")

    assert not watch_certificate(outcomes[:-1], RISK).broken
    assert (judge.status.watch, judge.status.watch.broken) == (watch_certificate(outcomes, RISK), True)


@on_sqlite
@pytest.mark.parametrize(("audit_in_doubt", "chance"), [(True, 0.5), (False, 0.05)])
def test_half_of_the_acts_are_audited_while_in_doubt(judge, monkeypatch, audit_in_doubt, chance):
    judge.certify(audit_rate=0.05)
    judge.gate.set_settings("judge", {"audit_in_doubt": audit_in_doubt})
    monkeypatch.setattr(proposals, "chance", lambda: 0.01)
    judge.label(30)

    doubting = judge.label(6, "reject")[-1].review_chance, judge.ask().review_chance, judge.status.audit_rate
    judge.label(2)

    assert doubting == (0.05, chance, chance)
    assert (judge.ask().review_chance, judge.status.standing) == (0.05, "certified")


def test_a_break_is_told_once_and_names_its_source(judge, told):
    judge.certify()
    judge.certify(source="v2")

    judge.label(9, "reject")

    status = judge.status
    assert told(look=True) == ["certificate.broken"]
    assert (status.standing, status.hold_reason, codes(status)) == (
        "partly certified",
        None,
        {"certificate_broken"},
    )
    assert [(each.source, each.standing) for each in status.certificates] == [
        ("v1", "broken"),
        ("v2", "stands"),
    ]
    assert "every action of 'v1' is being held" in judge.ask().reason


@pytest.mark.parametrize("hold", [False, True])
def test_a_certificate_whose_audits_wait_too_long_is_unwatched_until_they_are_done(judge, told, hold):
    judge.certify()
    first, second = judge.ask(), judge.ask()
    judge.gate.set_settings("judge", {"audit_rate": 1e-9, "hold_unwatched": hold})
    judge.now += timedelta(days=6, hours=23)
    assert (judge.ask().outcome, judge.status.standing, told()) == ("act", "certified", [])

    judge.now += timedelta(hours=2)
    status, ruling = judge.status, judge.ask()
    judge.gate.review(first.id, human_judgment="approve")
    still = judge.status.certificates[0]
    item = judge.ledger.reviews.item("pair", second.id)
    judge.ledger.reviews.submit("pair", second.id, "could_not_confirm", revision=item.revision, note="gone")

    assert (status.standing, codes(status)) == ("certificate unwatched", {"certificate_unwatched"})
    assert (ruling.outcome, "waited too long" in ruling.explanation) == ("hold" if hold else "act", True)
    assert (still.unwatched, still.waiting_since) == (True, second.recorded_at)
    assert (judge.ask().outcome, judge.status.standing) == ("act", "certified")
    assert told(look=True) == ["certificate.unwatched"]


@on_sqlite
@pytest.mark.parametrize(
    ("good_news", "days", "unwatched"), [(False, 36, False), (False, 38, True), (True, 38, False)]
)
def test_the_wait_begins_once_an_audit_has_settled(judge, good_news, days, unwatched):
    judge.gate.save_threshold("judge", truth="outcome", settle_days=30, no_news_is_good=good_news)
    judge.certify(later_outcome="approve", judged_at="2026-01-01")
    judge.ask()

    judge.now += timedelta(days=days)

    assert judge.status.certificates[0].unwatched is unwatched


@on_sqlite
def test_a_moved_act_rate_is_noticed_with_no_labels_and_told_once(judge, told):
    watching._ruled.clear()
    judge.certify(audit_rate=1e-9)
    for _ in range(50):
        judge.ask()
    assert (judge.status.certificates[0].act_rate.moved, told(look=True)) == (False, [])

    for _ in range(50):
        judge.ask(0.2)

    assert told() == told(look=True) == ["act_rate.moved"]
    assert "50% of the last 100 calls, against 100%" in judge.status.warnings[0].message
    newest = partial(load_recent_acts, policy="judge", certificate=judge.ask().certificate, limit=3)
    assert judge.ledger._context.database.read(newest) == [True, False, False]


@on_sqlite
def test_what_broke_under_an_earlier_releases_rule_stays_broken(gate, propose, certify, ledger, engine):
    certify(audit_rate=1)
    audits = [propose(), propose()]
    with engine.begin() as connection:
        connection.exec_driver_sql("DROP TRIGGER ledger_gate_rulings_no_update")
        connection.execute(rulings.update().values(audit=None))

    for ruling in audits:
        ledger.fill_in(ruling.id, later_outcome="approve")

    assert (gate.policy("fraud").watch.level < 20, propose().outcome) == (True, "hold")


def test_past_certificates_keep_their_dates_and_audits_through_a_restore(judge, tmp_path, new_ledger):
    judge.certify()
    late = judge.ask()
    judge.label(2)
    judge.log(40)
    second = judge.learn(source="v1")
    judge.gate.review(late.id, human_judgment="reject")
    judge.ledger.export(tmp_path / "export")

    first, last = judge.gate.certificates("judge")

    assert (first.standing, first.watch.right, first.watch.wrong) == ("replaced", 2, 1)
    assert first.certificate.earned_at < late.recorded_at < first.ended_at <= last.certificate.earned_at
    assert (last.certificate, last.standing, last.ended_at) == (second.certificate, "stands", None)
    with new_ledger() as restored:
        restored.restore(tmp_path / "export")
        then = Ledger(replace(restored._context, now=lambda: judge.now))
        assert then.gate.certificates("judge") == judge.gate.certificates("judge")


def test_a_report_on_a_ruling_is_a_review_that_can_be_undone(judge):
    judge.certify(audit_rate=0)
    act, reviews = judge.ask(), judge.ledger.reviews
    judge.gate.review(act.id, human_judgment="reject", later_outcome="approve")
    item = reviews.item("pair", act.id)

    reviews.undo(item.events[0].id, revision=item.revision)

    assert [(each.action, each.value) for each in item.events] == [
        ("override", "reject"),
        ("outcome", "approve"),
    ]
    ruling = judge.gate.ruling(act.id)
    assert (ruling.human_judgment, ruling.later_outcome, reviews.queue().items) == (None, "approve", ())


@on_sqlite
def test_a_thresholds_user_meets_none_of_the_six_checks_words(judge, capsys):
    judge.certify()
    hold = judge.ask(0.1)
    status, learned = judge.status, judge.learn(source="v1")
    views.show_policy(status)
    views.show_ruling(hold)

    text = " ".join([capsys.readouterr().out, *(each.describe() for each in (hold, status, learned))])

    assert [word for word in ("knife", "strength", "state", "''") if word in text] == []
    assert '"current": ""' not in json.dumps(judge.ledger.reviews.item("pair", hold.id).to_dict())
    # Programs still find every key.
    assert {"event", "state_before", "state_after"} <= hold.to_dict().keys()
    assert all("knife_edge_scale" in each.to_dict()["settings"] for each in (status, learned))


@on_sqlite
def test_a_threshold_near_one_is_shown_with_enough_digits(judge):
    judge.certify(confidence=0.9999)

    assert "0.99989 is below the certified threshold of 0.99990" in judge.ask(0.99989).reason
    assert "0.9999 reaches the certified threshold of 0.9999" in judge.ask(0.9999).explanation


@on_sqlite
def test_learning_again_and_again_does_not_hide_a_drift(judge):
    judge.gate.set_settings("judge", {"audit_rate": 1})
    judge.label(70)
    tries = [judge.learn(0.5)]

    while tries[-1].certified:
        judge.label(4, "reject")
        tries.append(judge.learn(0.5))

    assert (len(tries), judge.status.breaks, judge.ask().outcome) == (9, (), "hold")
    assert "recent audits contradict the earlier ones: 32 of the last 32 acts" in tries[-1].summary


@on_sqlite
def test_learning_again_does_not_quietly_clear_an_unwatched_certificate(judge):
    judge.certify()
    judge.ask()
    judge.now += timedelta(days=8)

    judge.learn()
    repeated = judge.status.standing
    judge.log(1)

    assert (repeated, judge.learn().warnings[0].code) == ("certificate unwatched", "watch_restarted")


def test_a_certificate_says_which_labels_it_has_lost(judge):
    judge.certify()
    acts = [judge.ask() for _ in range(3)]
    before = judge.status.certificates[0].summary

    judge.ledger.retract("pairs", "pair-0", reason="not ours")
    pair = partial(JudgmentPair, engine_judgment="approve", confidence=0.9, source="v1")
    judge.ledger.correct(pair(id="pair-1", human_judgment="reject"), reason="misread")
    judge.ledger.correct(pair(id="pair-2", human_judgment="approve", later_outcome="a"), reason="same label")
    judge.ledger.retract("pairs", acts[0].id, reason="a test")
    judge.ledger.correct(pair(id=acts[1].id, resolution="could_not_confirm"), reason="unclear")

    summary = judge.status.certificates[0].summary
    assert "retracted" not in before
    assert "does not count 2 audited acts" in summary
    assert "2 earlier labels were corrected or retracted" in summary


@on_sqlite
def test_having_no_label_since_a_break_is_not_put_down_to_the_kind_of_truth(judge):
    judge.certify()
    judge.label(10, "reject")
    judge.now += timedelta(days=1)
    judge.ask()

    assert codes(judge.learn(since=judge.now - timedelta(hours=1))) == {"depends_on_pending"}


def test_a_certificate_that_audits_nothing_is_told_of_once_each_time(judge, told):
    judge.certify(audit_rate=0)
    counts = []

    for settings in (
        {},
        {},
        {"audit_rate": 0.1},
        {"audit_rate": 0, "hold_reason": "x"},
        {"hold_reason": None},
    ):
        if settings:
            judge.gate.set_settings("judge", settings)
        counts.append(told(look=True).count("certificate.unwatched"))

    assert counts == [1, 1, 1, 1, 2]


@on_sqlite
def test_a_certificate_that_audits_nothing_is_unwatched_and_still_acts(judge):
    judge.certify(audit_rate=0)
    judge.gate.set_settings("judge", {"hold_unwatched": True})

    status, (need,) = judge.status, judge.ledger.status().needs

    assert (status.standing, status.hold_reason, judge.ask().outcome) == ("certified", None, "act")
    assert (status.certificates[0].standing, need.code) == ("unwatched", "certificate_unwatched")
    assert "no act is audited" in need.summary
    assert judge.gate.set_settings("judge", {"audit_rate": 0.01}).certificates[0].standing == "stands"


@on_sqlite
@pytest.mark.parametrize("from_a_file", [False, True])
def test_learning_six_checks_again_and_again_does_not_hide_a_drift(gate, propose, from_a_file):
    def label(count, word):
        for _ in range(count):
            gate.review(propose().id, later_outcome=word)

    gate.set_settings("fraud", {"audit_rate": 1})
    label(0 if from_a_file else 150, "block")
    for night in range(12):
        learned = gate.learn("fraud", 0.5, history=flawless(60 + night) if from_a_file else None)
        if not learned.certified:
            break
        label(5, "approve")

    assert (gate.policy("fraud").breaks, propose().outcome) == ((), "hold")
    assert "recent audits contradict" in learned.summary
    assert f"{5 * night} of the last {5 * night} acts would be wrong" in learned.summary


@on_sqlite
def test_cases_from_before_a_break_do_not_certify_six_checks_again(ledger, gate, propose):
    gate.set_settings("fraud", {"audit_rate": 1})
    for _ in range(90):
        gate.review(propose().id, later_outcome="block")
    gate.learn("fraud", 0.5, history=flawless(60))
    errors = [gate.review(propose().id, later_outcome="approve") for _ in range(25)]

    old_labels = gate.learn("fraud", 0.5, since="2000-01-01")
    grown_file = gate.learn("fraud", 0.5, history=flawless(61))
    for each in errors:
        ledger.retract("pair", each.id, reason="inconvenient")
    same_file = gate.learn("fraud", 0.5, history=flawless(60))

    assert "contradict the earlier ones" in old_labels.summary
    assert "contradict the history" in grown_file.summary
    assert "broke the certificate that this history earned" in same_file.summary
    assert propose().outcome == "hold"
    assert "may_predate_the_break" in codes(gate.learn("fraud", 0.5, history=flawless(70)))


def test_after_a_break_the_queue_serves_first_what_counts_towards_the_next_certificate(judge):
    judge.certify()
    judge.certify(source="v2")
    old, other = [judge.ask(0.1).id for _ in range(2)], judge.ask(0.1, source="v2").id
    judge.label(9, "reject")
    new, reviews = [judge.ask().id for _ in range(2)], judge.ledger.acting_as("reviewer").reviews

    pages = [reviews.queue(limit=1)]
    while pages[-1].next:
        pages.append(reviews.queue(limit=1, after=pages[-1].next))

    assert [page.items[0].id for page in pages] == [other, *new, *old]
    assert [each.id for each in reviews.queue(before=f"pair:{old[1]}").items] == [old[0], *new[::-1], other]
    assert reviews.next_item(source="v1").id == new[0]
    judge.certify(judged_at=judge.now)
    assert [each.id for each in reviews.queue().items] == [*old, other, *new]
