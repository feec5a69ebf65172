from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from datetime import UTC, datetime
from itertools import pairwise
from threading import Barrier

import pytest

from advice_ledger import ConflictError, InvalidValueError, JudgmentPair, Ledger, NotFoundError
from tests.gate.support import FRAUD, evidence, flawless
from tests.support.builders import a_decision, a_holding_log, a_recommendation, an_observation


def a_pair(**fields):
    return JudgmentPair(**{"id": "p1", "engine_judgment": "keep"} | fields)


def waiting(ledger):
    return [item.id for item in ledger.reviews.queue().items]


def review(ledger, kind, id, action, **said):
    return ledger.reviews.submit(kind, id, action, revision=ledger.reviews.item(kind, id).revision, **said)


def undo(ledger, event):
    return ledger.reviews.undo(event.id, revision=ledger.reviews.item(event.kind, event.item_id).revision)


def test_the_queue_holds_what_waits_once_and_nothing_else(ledger):
    records = [
        *(a_recommendation(id=id_) for id_ in ("r1", "open", "withdrawn")),
        a_decision(),
        a_pair(),
        a_pair(id="blank", human_judgment=""),
        a_pair(id="judged", human_judgment="keep"),
        a_pair(id="auto", auto_accepted=True),
        a_pair(id="unsure", resolution="could_not_confirm"),
    ]
    ledger.add(*records)
    ledger.add(*records)
    ledger.retract("recommendation", "withdrawn", reason="a mistake")
    ledger.fill_in("p1", later_outcome="keep")

    assert waiting(ledger) == ["blank", "p1", "open"]
    assert ledger.reviews.counts().to_dict() == {"pairs": 2, "recommendations": 1, "cap": 1000}
    assert ledger.reviews.counts(cap=1).pairs == 1
    assert [each.id for each in ledger.reviews.queue(kind="recommendation").items] == ["open"]


def test_pages_of_any_size_give_each_item_once(ledger):
    ids = ["a:1", "b", "c"]
    ledger.add(*(a_pair(id=id_) for id_ in ids), *(a_recommendation(id=id_) for id_ in ids))

    for limit in range(1, 8):
        pages = [ledger.reviews.queue(limit=limit)]
        while pages[-1].next:
            pages.append(ledger.reviews.queue(limit=limit, after=pages[-1].next))

        assert [item.id for page in pages for item in page.items] == ids + ids
        assert len(pages) == -(-6 // limit)
    with pytest.raises(InvalidValueError, match="earlier page"):
        ledger.reviews.queue(after="b")


@pytest.mark.parametrize(("action", "status"), [("adopt", "adopted"), ("dismiss", "dismissed")])
def test_deciding_adds_the_reviewers_decision_and_undoing_retracts_it(ledger, action, status):
    ledger.add(a_recommendation())

    item = review(ledger.acting_as("reviewer"), "recommendation", "r1", action, note="why not")

    (decision,) = item.decisions
    assert (decision.status, decision.decided_by, decision.note) == (status, "reviewer", "why not")
    assert (item.state, waiting(ledger)) == ("settled", [])
    assert ledger.grade(decision.id).grade.status == status

    item = undo(ledger, item.events[0])

    assert [(each.action, each.undone) for each in item.events] == [(action, True), ("undo", False)]
    assert (waiting(ledger), ledger.grades()) == (["r1"], [])
    assert review(ledger, "recommendation", "r1", action).state == "settled"


@pytest.mark.parametrize(
    ("action", "said", "expected"),
    [
        ("affirm", {"value": " "}, ("keep", None)),
        ("override", {"value": "drop"}, ("drop", None)),
        ("could_not_confirm", {"note": "the file is gone"}, (None, "could_not_confirm")),
    ],
)
def test_undoing_a_call_requeues_the_pair_and_keeps_its_outcome(ledger, action, said, expected):
    ledger.add(a_pair())

    item = review(ledger, "pair", "p1", action, **said)

    assert (item.pair.human_judgment, item.pair.resolution) == expected
    assert (item.pair.judged_at, waiting(ledger)) == (item.events[0].recorded_at, [])

    review(ledger, "pair", "p1", "outcome", value="drop")

    assert undo(ledger, item.events[0]).pair == a_pair(later_outcome="drop")
    assert waiting(ledger) == ["p1"]
    assert review(ledger, "pair", "p1", action, **said).state == "settled"


def test_the_outcome_of_advice_is_an_exposed_reading_until_it_is_undone(ledger):
    ledger.add(*a_holding_log())

    item = review(ledger, "recommendation", "r1", "outcome", value="bad")

    assert ledger.grade("d1").grade.verdict == "not-holding"
    ledger.correct(a_recommendation(check_key="other"), reason="moved")
    undo(ledger, item.events[0])
    ledger.correct(a_recommendation(), reason="moved back")
    assert ledger.grade("d1").grade.verdict == "holding"


@pytest.mark.parametrize(
    ("kind", "id", "meanwhile"),
    [
        ("recommendation", "r1", lambda ledger: ledger.add(a_decision())),
        ("recommendation", "r1", lambda ledger: ledger.correct(a_recommendation(text="new"), reason="typo")),
        ("recommendation", "r1", lambda ledger: ledger.retract("recommendation", "r1", reason="wrong")),
        ("pair", "p1", lambda ledger: ledger.add(a_pair(human_judgment="drop"))),
        ("pair", "p1", lambda ledger: review(ledger, "pair", "p1", "note", note="wait")),
    ],
)
def test_a_review_of_an_item_that_changed_is_stale_and_saves_nothing(ledger, kind, id, meanwhile):
    ledger.add(a_recommendation(), a_pair())
    read = ledger.reviews.item(kind, id)
    meanwhile(ledger)
    before = ledger.reviews.item(kind, id)

    with pytest.raises(ConflictError) as caught:
        ledger.reviews.submit(kind, id, read.actions[0], revision=read.revision)

    assert caught.value.code == "stale_review"
    assert ledger.reviews.item(kind, id) == before


@pytest.mark.parametrize(
    ("kind", "id", "action"), [("recommendation", "r1", "adopt"), ("pair", "p1", "affirm")]
)
def test_of_reviewers_who_race_exactly_one_wins(ledger, kind, id, action):
    ledger.add(a_recommendation(), a_pair())
    start = Barrier(4)

    def race(name):
        start.wait()
        try:
            return ledger.acting_as(name).reviews.submit(kind, id, action, revision=1).state
        except ConflictError as error:
            return error.code

    with ThreadPoolExecutor(4) as pool:
        results = sorted(pool.map(race, "abcd"))

    assert results == ["settled", "stale_review", "stale_review", "stale_review"]
    assert len(ledger.reviews.item(kind, id).events) == 1


def test_a_review_that_cannot_apply_says_why_and_saves_nothing(ledger):
    ledger.add(
        a_recommendation(),
        a_recommendation(id="open"),
        a_decision(),
        a_pair(),
        a_pair(id="mute", engine_judgment=None, later_outcome="keep"),
    )
    refusals = [
        ("pair", "p1", "adopt", {}, InvalidValueError, "a pair takes 'affirm'"),
        ("pair", "p1", "override", {}, InvalidValueError, "needs a value"),
        ("pair", "p1", "override", {"value": "keep"}, InvalidValueError, "affirm it instead"),
        ("pair", "p1", "affirm", {"value": "drop"}, InvalidValueError, "takes no value"),
        ("pair", "p1", "could_not_confirm", {"note": " "}, InvalidValueError, "the reason"),
        ("pair", "p1", "note", {"note": "a\0"}, InvalidValueError, "NUL"),
        ("pair", "p2", "affirm", {}, NotFoundError, "no pair 'p2'"),
        ("pair", "mute", "affirm", {}, ConflictError, "no engine judgment"),
        ("pair", "mute", "outcome", {"value": "drop"}, ConflictError, "already has the outcome 'keep'"),
        ("recommendation", "r1", "dismiss", {}, ConflictError, "settled already"),
        ("recommendation", "r1", "outcome", {"value": "fine"}, InvalidValueError, "'good' or 'bad'"),
        ("recommendation", "open", "outcome", {"value": "good"}, ConflictError, "until it is decided"),
    ]

    for kind, id_, action, said, error, message in refusals:
        with pytest.raises(error, match=message):
            review(ledger, kind, id_, action, **said)

    assert ledger.reviews.recent() == []


def test_an_undo_never_takes_back_someone_elses_work(ledger):
    ledger.add(a_pair(), a_recommendation())
    affirmed = review(ledger, "pair", "p1", "affirm").events[-1]
    ledger.correct(a_pair(), reason="look again")
    again = review(ledger, "pair", "p1", "affirm").events[-1]
    adopted = review(ledger, "recommendation", "r1", "adopt")
    ledger.correct(replace(adopted.decisions[0], status="dismissed"), reason="changed our minds")

    for event in (affirmed, adopted.events[0]):
        with pytest.raises(ConflictError, match="corrected or retracted since"):
            undo(ledger, event)
    undone = undo(ledger, again).events[-1]
    with pytest.raises(ConflictError, match="undone already"):
        undo(ledger, again)
    with pytest.raises(ConflictError, match="itself an undo"):
        undo(ledger, undone)


def test_recent_reviews_come_newest_first_with_the_revision_to_act_on(ledger):
    ledger.add(a_pair(), a_recommendation())
    review(ledger.acting_as("first"), "pair", "p1", "affirm")
    review(ledger.acting_as("second"), "recommendation", "r1", "note", note="later")

    newest, oldest = ledger.reviews.recent()

    assert (newest.event.note, oldest.event.value) == ("later", "keep")
    assert ledger.reviews.recent(after=newest.event.id) == ledger.reviews.recent(reviewer="first") == [oldest]
    assert ledger.reviews.undo(oldest.event.id, revision=oldest.item.revision).state == "waiting"


def test_erasing_a_subject_erases_what_reviewers_wrote_about_it(ledger):
    ledger.add(a_recommendation(), a_pair())
    review(ledger, "recommendation", "r1", "adopt", note="private")
    review(ledger, "pair", "p1", "affirm")

    assert ledger.erase("s", reason="asked").counts["reviews"] == 1
    assert [each.item.id for each in ledger.reviews.recent()] == ["p1"]


def test_the_change_token_moves_with_the_queue_and_the_grades_only(ledger, url):
    writes = [
        lambda: ledger.add(a_recommendation()),
        lambda: ledger.add(a_pair()),
        lambda: review(ledger, "pair", "p1", "note", note="hm"),
        lambda: ledger.fill_in("p1", human_judgment="drop"),
        lambda: ledger.add(a_decision()),
        ledger.regrade,
        lambda: ledger.erase("s", reason="asked"),
    ]
    with Ledger.open(url) as other:
        tokens = [other.reviews.change_token()]
        for write in writes:
            write()
            tokens.append(other.reviews.change_token())
        ledger.add(an_observation())

        assert len(set(tokens)) == len(writes) + 1
        assert other.reviews.change_token() == tokens[-1]


def test_the_change_token_notices_a_write_that_began_before_the_latest(ledger):
    ledger.add(a_recommendation())
    token = ledger.reviews.change_token()

    slow = Ledger(replace(ledger._context, now=lambda: datetime(2020, 1, 1, tzinfo=UTC)))
    slow.add(a_recommendation(id="r2"))

    assert ledger.reviews.change_token() != token


def test_holds_and_audits_carry_their_ruling_and_are_queued_once(ledger):
    ledger.gate.save_policy("fraud", FRAUD)  # every ruling is audited until settings are learned
    held = ledger.gate.decide("fraud", "e1", "suspicious", evidence(agreement=0))
    acted = ledger.gate.decide("fraud", "e2", "clean", evidence())

    hold, audit = ledger.reviews.queue().items

    assert (hold.origin, hold.current, hold.proposed) == ("hold", held.state_before, "block")
    assert (hold.reason, audit.origin, audit.ruling) == (held.reason, "audit", acted)
    assert review(ledger, "pair", held.id, "override", value="approve").ruling.human_judgment == "approve"
    ledger.gate.review(acted.id, human_judgment="approve")
    with pytest.raises(ConflictError, match="has changed"):
        ledger.reviews.submit("pair", acted.id, "affirm", revision=audit.revision)
    assert ledger.erase("e1", reason="asked").counts["reviews"] == 1


def test_holds_come_first_on_every_page_and_after_a_restore(ledger, new_ledger):
    ledger.gate.save_policy("fraud", FRAUD)
    ledger.add(a_pair(id="a"), a_pair(id="judged"), a_pair(id="z"), a_recommendation())
    review(ledger, "pair", "judged", "affirm")
    audit = ledger.gate.decide("fraud", "e1", "clean", evidence()).id
    hold = ledger.gate.decide("fraud", "e2", "suspicious", evidence(agreement=0)).id
    order = [hold, audit, "a", "z", "r1"]

    ledger.export("export")
    with new_ledger() as copy:
        copy.restore("export")
        assert waiting(ledger) == waiting(copy) == order
    for id_, following in pairwise(order):
        review(ledger, "pair", id_, "affirm")
        assert ledger.reviews.queue(after=f"pair:{id_}", limit=1).items[0].id == following


def test_an_erased_hold_leaves_the_queue_and_its_cursor_skips_nothing(ledger):
    ledger.gate.save_policy("fraud", FRAUD)
    erased, kept = (ledger.gate.decide("fraud", each, "suspicious", evidence(agreement=0)) for each in "ab")

    ledger.erase("a", reason="asked")

    assert ledger.reviews.counts().pairs == 1
    assert [each.id for each in ledger.reviews.queue(after=f"pair:{erased.id}").items] == [kept.id]


def test_a_certificate_that_reported_outcomes_broke_stays_broken_when_they_are_undone(ledger):
    ledger.gate.save_policy("fraud", FRAUD)
    ledger.gate.set_settings("fraud", {"audit_rate": 1})
    ledger.gate.learn("fraud", 0.05, history=flawless(120))
    acts = [ledger.gate.decide("fraud", name, "suspicious", evidence()) for name in "abc"]

    reported = [review(ledger, "pair", each.id, "outcome", value="approve") for each in acts]
    for item in reported:
        undo(ledger, item.events[0])

    assert ledger.gate.policy("fraud").watch.broken
