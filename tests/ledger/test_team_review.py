import json
import random
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from datetime import UTC, datetime, timedelta

import krippendorff
import pytest
from sqlalchemy import text

from advice_ledger import ConflictError, InvalidValueError, Ledger, NotFoundError
from tests.support.builders import a_recommendation
from tests.support.console import a_pair, add_hold


def say(ledger, name, id, action="judge", kind="pair", **said):
    reviews = ledger.acting_as(name).reviews
    return reviews.submit(kind, id, action, revision=reviews.item(kind, id).revision, **said)


def undo(ledger, event):
    reviews = ledger.acting_as(event.recorded_by).reviews
    return reviews.undo(event.id, revision=reviews.item(event.kind, event.item_id).revision)


def waiting(ledger, **filters):
    return [item.id for item in ledger.reviews.queue(**filters).items]


def test_each_reviewer_keeps_a_different_item_until_the_lease_ends(ledger):
    ledger.add(a_pair(), a_pair(id="p2"), a_recommendation())
    day, night = ledger.acting_as("day").reviews, ledger.acting_as("night").reviews
    later = Ledger(replace(ledger._context, now=lambda: datetime.now(UTC) + timedelta(seconds=121)))

    assert [each.next_item().id for each in (day, night, day)] == ["p1", "p2", "p1"]
    assert day.next_item(desk="phone").id == "r1"
    assert ledger.reviews.next_item(desk="spare") is None
    assert [each.leased_to for each in ledger.reviews.queue().items] == ["day", "night", "day"]
    assert (night.release("pair", "p1"), day.lease("pair", "p1"), day.release("pair", "p1")) == (
        False,
        True,
        True,
    )
    assert later.acting_as("late").reviews.next_item(after="pair:p1").id == "p2"
    assert not night.lease("pair", "p2")
    with pytest.raises(InvalidValueError, match="needs a reviewer"):
        ledger.reviews.next_item()


def test_reviewers_who_race_never_meet(ledger):
    ledger.add(*(a_pair(id=f"p{n}") for n in range(24)))

    def clear(name):
        reviews, done = ledger.acting_as(name).reviews, []
        while item := reviews.next_item():
            done.append(reviews.submit(item.kind, item.id, "affirm", revision=item.revision).id)
        return done

    with ThreadPoolExecutor(4) as pool:
        done = [id_ for each in pool.map(clear, "abcd") for id_ in each]

    assert sorted(done) == sorted(f"p{n}" for n in range(24))


def test_moving_on_and_back_follows_the_queue_through_every_part(ledger):
    ledger.add(*(a_pair(id=f"p{n}") for n in range(6)), a_recommendation(), a_recommendation(id="r2"))
    older, newer = ledger.reviews.sample(2, seed=1), ledger.reviews.sample(2, seed=2)
    hold = add_hold(ledger)
    reviews = ledger.acting_as("day").reviews
    keys = [f"{each.kind}:{each.id}" for each in reviews.queue().items]
    ids = waiting(ledger)

    assert ids[:5] == [*newer, *older, hold.id]
    assert [reviews.next_item(after=key).id for key in keys[:-1]] == ids[1:]
    assert [reviews.next_item(before=key).id for key in keys[1:]] == ids[:-1]
    assert reviews.next_item(before=keys[0]) is reviews.next_item(after=keys[-1]) is None
    assert reviews.next_item(after="pair:").id == ids[0]  # though another is open at this desk


def test_the_queue_and_its_progress_can_be_filtered(ledger):
    ledger.add(
        *(a_pair(id=f"a{n}", source="m", group="g") for n in range(3)),
        a_pair(id="b", source="other", group="parts"),
        a_recommendation(source="m"),
        a_recommendation(id="r2"),
    )
    hold = add_hold(ledger)
    first, second = ledger.reviews.sample(2, group="g", name="s")
    say(ledger, "day", first, "affirm")
    say(ledger, "day", "r1", "adopt", kind="recommendation")
    (rest,) = {"a0", "a1", "a2"} - {first, second}

    for filters, ids, reviewed in [
        ({}, [second, hold.id, rest, "b", "r2"], 2),
        ({"source": "m"}, [second, rest], 2),
        ({"group": "parts"}, [hold.id, "b"], 0),
        ({"policy": "parts"}, [hold.id], 0),
        ({"sample": "s"}, [second], 1),
        ({"kind": "recommendation"}, ["r2"], 1),
    ]:
        progress = ledger.reviews.progress(**filters)
        assert (waiting(ledger, **filters), progress.waiting, progress.reviewed) == (ids, len(ids), reviewed)
    assert ledger.reviews.progress(cap=2).capped
    for filters in ({"sample": "S"}, {"policy": "part"}):
        with pytest.raises(NotFoundError, match="did you mean"):
            waiting(ledger, **filters)
    with pytest.raises(InvalidValueError, match="did you mean 'source'"):
        waiting(ledger, sorce="m")


def test_a_pair_with_its_outcome_need_not_wait_unless_a_sample_drew_it(ledger):
    known = {"later_outcome": "run"}
    ledger.add(*(a_pair(id=name, group=name, **known) for name in ("drawn", "kept", "skipped")), a_pair())
    ledger.reviews.sample(1, group="drawn", name="s")
    ledger.reviews.configure(skip_with_outcome=True)
    ledger.reviews.configure(group="kept", skip_with_outcome=False)

    assert waiting(ledger) == ["drawn", "kept", "p1"]
    assert [ledger.reviews.item("pair", id_).state for id_ in ("drawn", "skipped")] == ["waiting", "settled"]
    ledger.reviews.configure(sample="s", skip_with_outcome=True)
    assert (waiting(ledger), ledger.reviews.counts().pairs) == (["kept", "p1"], 2)
    assert say(ledger, "day", "skipped", value="run").pair.human_judgment == "run"


def test_the_choices_are_the_words_that_stand_in_the_group(ledger):
    ledger.add(
        a_pair(group="g"),
        a_pair(id="p2", group="g", engine_judgment="run", human_judgment="Inspect", later_outcome="wait"),
        a_pair(id="p3", group="g"),
        a_pair(id="alone", engine_judgment="other"),
    )
    undo(ledger, say(ledger, "day", "p3", value="typo").events[-1])

    assert ledger.reviews.item("pair", "p1").choices == ("Inspect", "run", "stop", "wait")
    assert ledger.reviews.item("pair", "alone").choices == ("other",)
    for action, word in (("override", "Stop"), ("judge", "inspect"), ("outcome", " run")):
        with pytest.raises(InvalidValueError, match="known word") as caught:
            say(ledger, "day", "p1", action, value=word)
        assert caught.value.code == "misspelt_word"


def test_a_groups_only_word_does_not_give_a_blind_call_away(ledger):
    ledger.add(a_pair())
    ledger.reviews.configure(blind=True)
    assert ledger.reviews.item("pair", "p1").choices == ()

    ledger.add(a_pair(id="p2", engine_judgment="run", human_judgment="run"), a_pair(id="p3"), a_pair(id="p4"))
    ledger.add(a_pair(id="p5", engine_judgment="rare"))
    assert ledger.reviews.item("pair", "p1").choices == ("run", "stop")
    assert say(ledger, "day", "p1", value="run").choices == ("run", "stop")


@pytest.mark.parametrize("rule", [{"blind": True}, {"words": ["Approve", "Reject"]}])
def test_a_word_in_another_case_than_a_hidden_or_later_call_agrees_with_it(ledger, rule):
    ledger.reviews.configure(**rule)
    ledger.add(a_pair(engine_judgment="approve"), a_pair(id="p2", engine_judgment="reject"))

    events = [say(ledger, "day", id_, value="Approve").events[-1] for id_ in ("p1", "p2")]

    assert [(each.action, each.value) for each in events] == [("affirm", "approve"), ("override", "approve")]


@pytest.mark.parametrize("rule", [{"blind": True}, {"second_opinions": 1}])
def test_notes_are_hidden_from_others_like_calls_and_no_search_finds_them(ledger, rule):
    ledger.add(a_pair(metadata={"amount": 1234.5}), a_pair(id="p2", group="open"))
    ledger.reviews.configure(**rule)
    ledger.reviews.configure(group="open", blind=False, second_opinions=0)
    say(ledger, "day", "p2", "note", note="fraud elsewhere")
    for _ in range(3):
        say(ledger, "day", "p1", "note", note="surely fraud")
    day, night = ledger.acting_as("day").reviews, ledger.acting_as("night").reviews

    assert [each.events[0].note for each in (day.item("pair", "p1"), night.item("pair", "p1"))] == [
        "surely fraud",
        None,
    ]
    assert [each.item.id for each in night.recent(search="fraud", limit=1)] == ["p2"]
    assert (len(day.recent(search='"surely fraud"')), len(night.recent(search="1234.5 added"))) == (3, 3)


def test_a_name_in_another_case_is_the_same_reviewer(ledger):
    ledger.add(a_pair())
    ledger.reviews.configure(second_opinions=1)
    say(ledger, "Änn", "p1", "affirm")

    assert (waiting(ledger.acting_as("änn")), waiting(ledger.acting_as("bo"))) == ([], ["p1"])
    assert len(ledger.reviews.recent(reviewer="ÄNN")) == 1
    with pytest.raises(ConflictError, match="has your call already"):
        say(ledger, "änn", "p1", "affirm")


def test_a_rule_for_a_mistyped_group_is_pointed_out(ledger, cli):
    ledger.add(a_pair(group="refunds"))

    for group, warned in (("Refunds", True), ("refunds", False)):
        assert ("No pair waits" in cli("review", "configure", "--group", group, "--blind").output) is warned


def test_where_words_are_fixed_another_takes_a_deliberate_step(ledger):
    hold = add_hold(ledger)
    ledger.reviews.configure(policy="parts", words=["wait", "order_part"])

    assert ledger.reviews.item("pair", hold.id).choices == ("wait", "order_part")
    with pytest.raises(InvalidValueError, match="is not 'wait' or 'order_part'"):
        say(ledger, "day", hold.id, value="scrap")
    assert say(ledger, "day", hold.id, value="scrap", new_word=True).pair.human_judgment == "scrap"


def test_rules_are_changed_one_at_a_time_and_survive_a_restore(ledger, new_ledger):
    ledger.add(a_pair(group="g"))
    configure = ledger.reviews.configure
    configure(group="g", blind=True)
    configure(second_opinions=0.5)
    rules = configure(group="g", words=["stop", "run"])
    configure(reset=True)
    ledger.acting_as("day").reviews.next_item()

    assert (rules.blind, rules.words) == (True, ("stop", "run"))
    ledger.export("export")
    with new_ledger() as copy:
        copy.restore("export")
        assert copy.reviews.rules() == ledger.reviews.rules() == [rules]
        assert copy.reviews.item("pair", "p1").leased_to is None
    for bad, message in [
        ({"group": "g", "sample": "s"}, "only one"),
        ({"words": "stop"}, "must be a list"),
        ({"words": ["a", "A"]}, "keep one"),
        ({"group": "g", "words": ["Stop"]}, "would never agree"),
        ({"second_opinions": 20}, "from 0 to 1"),
    ]:
        with pytest.raises(InvalidValueError, match=message):
            configure(**bad)


def test_a_blind_item_tells_nothing_of_the_engines_call_until_it_is_answered(ledger):
    hold = add_hold(ledger, confidence=0.4321987654)  # too long to occur in a time or an id
    ledger.reviews.configure(policy="parts", blind=True)
    say(ledger, "night", hold.id, "outcome", value="order_part")
    reviews = ledger.acting_as("day").reviews

    for item in (reviews.next_item(), *reviews.queue().items, reviews.recent()[0].item):
        shown = json.dumps(item.to_dict() | {"choices": None})
        assert [each for each in ("order_part", "4321987654", "hold", "support") if each in shown] == []
        assert (item.blind, item.subject_id) == (True, "order-1")
    assert reviews.recent()[0].event.value is None
    assert reviews.recent(search="order_part") == []
    with pytest.raises(ConflictError, match="reviewed blind"):
        say(ledger, "day", hold.id, "affirm")

    item = say(ledger, "day", hold.id, "override", value="order_part")

    assert (item.proposed, item.events[-1].action, item.events[-1].blind) == ("order_part", "affirm", True)
    undo(ledger, item.events[-1])
    assert "order_part" not in [each.value for each in ledger.reviews.item("pair", hold.id).events]
    assert not say(ledger, "day", hold.id, value="wait").events[-1].blind


def test_a_sample_can_be_blind_by_itself(ledger):
    ledger.add(a_pair(), a_pair(id="p2"))
    ledger.reviews.sample(1, name="s")
    ledger.reviews.configure(sample="s", blind=True)

    assert [each.proposed for each in ledger.reviews.queue().items] == [None, "stop"]


@pytest.mark.parametrize(
    ("calls", "settled"),
    [
        (["run", "run"], "run"),
        (["run", "stop", "run"], "run"),
        (["run", "stop", "wait"], "wait"),
        ([None, "stop", "stop"], "stop"),
        ([None, None], None),
    ],
)
def test_two_who_agree_settle_a_pair_and_otherwise_a_third(ledger, calls, settled):
    ledger.add(a_pair())
    ledger.reviews.configure(second_opinions=1)

    for number, (name, call) in enumerate(zip("abc", calls, strict=False)):
        item = ledger.acting_as(name).reviews.next_item()
        assert (item.opinions, item.pair.human_judgment) == (number, None)
        assert [(each.action, each.value, each.note) for each in item.events] == [
            ("judge", None, None)
        ] * number
        assert ledger.reviews.progress().awaiting_opinion == min(number, 1)
        item = say(ledger, name, "p1", "judge" if call else "could_not_confirm", value=call, note="why")
        assert waiting(ledger.acting_as(name)) == []

    assert (item.state, item.pair.human_judgment) == ("settled", settled)
    assert [each.value for each in item.events] == calls


def test_a_second_opinion_is_another_persons_and_can_be_undone(ledger):
    ledger.add(a_pair())
    ledger.reviews.configure(second_opinions=1)
    with pytest.raises(InvalidValueError, match="say who you are"):
        ledger.reviews.submit("pair", "p1", "affirm", revision=1)
    say(ledger, "a", "p1", "affirm")
    with pytest.raises(ConflictError, match="your call already"):
        say(ledger, "a", "p1", "affirm")
    first, second = say(ledger, "b", "p1", "affirm").events

    with pytest.raises(ConflictError, match="first undo the later call"):
        undo(ledger, first)
    assert undo(ledger, second).opinions == 1
    assert [waiting(ledger.acting_as(name)) for name in "ab"] == [[], ["p1"]]
    say(ledger, "b", "p1", "affirm")
    ledger.correct(a_pair(), reason="look again")
    assert ledger.acting_as("a").reviews.next_item().opinions == 0


def test_the_share_asked_for_gets_second_opinions_and_alpha_comes_from_them(ledger):
    ledger.add(*(a_pair(id=f"p{n}", group="g") for n in range(30)))
    ledger.reviews.configure(group="g", second_opinions=0.5, blind=True)
    draw, calls = random.Random(3), {}

    for name in "abc":
        reviews = ledger.acting_as(name).reviews
        for item in reviews.queue().items:
            calls.setdefault(item.id, []).append(draw.choice([0, 0, 1]))
            reviews.submit(
                "pair", item.id, "judge", revision=item.revision, value=("stop", "run")[calls[item.id][-1]]
            )

    twice = [each[:2] for each in calls.values() if len(each) > 1]
    found = ledger.reviews.agreement(group="g")
    assert 10 <= len(twice) == found.people.items <= 20
    assert found.people.alpha == pytest.approx(
        krippendorff.alpha(list(zip(*twice, strict=True)), level_of_measurement="nominal")
    )
    assert found.engine.agreed == sum(first == 0 for first, _ in twice)
    assert ([each.code for each in found.warnings], waiting(ledger)) == (["few_items"], [])
    assert ledger.reviews.agreement(group="other").people is None


def test_undoing_a_decision_warns_of_the_readings_that_become_its_baseline(ledger):
    ledger.add(a_recommendation())
    assert say(ledger, "day", "r1", "adopt", kind="recommendation").warnings == ()
    for state in ("good", "bad"):
        item = say(ledger, "day", "r1", "outcome", kind="recommendation", value=state)

    assert [each.code for each in item.warnings] == ["undo_moves_readings"]
    assert "The 2 readings since" in undo(ledger, item.events[0]).warnings[0].message


def test_the_log_is_searched_by_any_words(ledger):
    ledger.add(a_pair(), a_recommendation(subject_id="Ölpumpe", text="Replace the seal"))
    hold = add_hold(ledger)
    say(ledger, "day", "p1", value="run", note="100% sure")
    say(ledger, "night", "r1", "adopt", kind="recommendation")
    say(ledger, "night", hold.id, "affirm")
    searches = {
        "ölpumpe SEAL ": ["r1"],
        "0%": ["p1"],
        "night order-1": [hold.id],
        "RUN": ["p1"],
        "day seal": [],
    }

    assert {
        words: [each.item.id for each in ledger.reviews.recent(search=words)] for words in searches
    } == searches


def test_erasing_a_subject_ends_its_lease(ledger, engine):
    ledger.add(a_recommendation())
    ledger.acting_as("day").reviews.next_item()

    ledger.erase("s", reason="asked")

    with engine.connect() as connection:
        assert connection.scalar(text("SELECT count(*) FROM ledger_review_leases")) == 0


def test_views_show_rulings_and_reviews(ledger, engine):
    hold = add_hold(ledger)
    undo(ledger, say(ledger, "day", hold.id, "affirm").events[-1])
    say(ledger, "night", hold.id, value="wait")

    with engine.connect() as connection:
        rulings = connection.execute(
            text("SELECT id, outcome, human_judgment FROM ledger_ruling_history")
        ).all()
        reviews = connection.execute(
            text("SELECT action, undone FROM ledger_review_history ORDER BY id")
        ).all()

    assert rulings == [(hold.id, "hold", "wait")]
    assert reviews == [("affirm", True), ("undo", False), ("override", False)]


def test_words_are_spelt_as_their_policy_spells_them_before_its_first_ruling(ledger):
    ledger.gate.save_policy("parts", "test(worn) ; act(order_part)")

    with pytest.raises(InvalidValueError, match="'Order_part' as 'order_part'"):
        ledger.reviews.configure(policy="parts", words=["Order_part", "wait"])


def test_reviews_are_found_by_their_badge_source_and_check(ledger):
    ledger.add(a_pair(source="model-v7"), a_recommendation(check_key="gasket"))
    hold = add_hold(ledger)
    for kind, id_ in (("pair", "p1"), ("pair", hold.id), ("recommendation", "r1")):
        say(ledger, "day", id_, "note", kind, note="x")

    def found(search):
        return [each.item.id for each in ledger.reviews.recent(search=search)]

    searches = ("Advice", "gasket", "model-v7", "Hold", "Audit")
    assert [found(each) for each in searches] == [["r1"], ["r1"], ["p1"], [hold.id], []]
    ledger.reviews.configure(blind=True)
    assert [found(each) for each in ("model-v7", "Hold")] == [["p1"], []]


def test_a_late_renewal_of_an_answered_item_leaves_the_desk_its_next_one(ledger):
    ledger.add(*(a_pair(id=f"p{n}") for n in range(3)))
    day, night = (ledger.acting_as(name).reviews for name in ("day", "night"))
    answered = day.next_item()
    say(ledger, "day", answered.id, "affirm")
    following = day.next_item()

    assert not day.lease("pair", answered.id)

    assert ledger.reviews.item("pair", following.id).leased_to == "day"
    assert night.next_item().id != following.id
