from itertools import cycle, islice

import pytest
from sqlalchemy import create_engine

from advice_ledger import Ledger
from advice_ledger.ledger.gate import proposals
from tests.gate.support import FRAUD, evidence
from tests.ledger.gate.test_limits import certify_posts
from tests.ledger.gate.test_thresholds import Judge
from tests.support.console import a_pair


def add_rulings(ledger, kinds):
    """Each `h` is a hold and each `a` an audited act. Return the kinds by id."""
    ledger.gate.save_policy("fraud", FRAUD)
    asked = {"h": ("suspicious", evidence(agreement=0)), "a": ("clean", evidence())}
    return {ledger.gate.decide("fraud", f"e{n}", *asked[kind]).id: kind for n, kind in enumerate(kinds)}


def answer(reviews, item):
    return reviews.submit("pair", item.id, "judge", value="block", revision=item.revision).id


@pytest.mark.parametrize("take", [lambda each: each.next_item(), lambda each: each.queue(limit=1).items[0]])
def test_holds_cannot_keep_one_reviewer_from_the_audits(ledger, take):
    kinds, reviews = add_rulings(ledger, "hhhhaa"), ledger.acting_as("day").reviews

    assert "".join(kinds[answer(reviews, take(reviews))] for _ in kinds) == "hahahh"


def test_every_second_item_is_an_audit_for_the_team_and_for_each_of_them(ledger):
    kinds = add_rulings(ledger, "h" * 5 + "a" * 8)
    team = {name: ledger.acting_as(name).reviews for name in "wxyz"}
    taken = [(name, reviews.next_item()) for name, reviews in team.items()]
    for number, name in enumerate(islice(cycle(team), 6)):
        answer(team[name], taken[number][1])
        taken.append((name, team[name].next_item()))

    for names in ("wxyz", *team):
        assert "hh" not in "".join(kinds[item.id] for name, item in taken if name in names)
    assert [kinds[item.id] for _, item in taken].count("h") >= 4


@pytest.mark.parametrize("blind", [False, True])
def test_pages_and_steps_either_way_follow_one_order(ledger, blind):
    add_rulings(ledger, "hhhhaa")
    ledger.add(a_pair())
    ledger.reviews.configure(blind=blind)
    reviews = ledger.acting_as("day").reviews
    ids = [each.id for each in reviews.queue().items]

    pages = [reviews.queue(limit=3)]
    while pages[-1].next:
        pages.append(reviews.queue(limit=3, after=pages[-1].next))

    assert [item.id for page in pages for item in page.items] == ids
    assert [reviews.next_item(after=f"pair:{each}").id for each in ids[:-1]] == ids[1:]
    assert [reviews.next_item(before=f"pair:{each}").id for each in ids[1:]] == ids[:-1]


def test_a_hold_that_the_watch_counts_takes_an_audits_turn(ledger, monkeypatch):
    certify_posts(judge := Judge(ledger))
    ids = []
    for lot in (0.99, 0.99, 0.01, 0.01):
        monkeypatch.setattr(proposals, "chance", lambda lot=lot: lot)
        ids.append(judge.ask(0.7, action="allow").id)
    reviews, by_turns = ledger.acting_as("day").reviews, [ids[n] for n in (0, 2, 1, 3)]

    assert [reviews.next_item(after=f"pair:{each}").id for each in by_turns[:-1]] == by_turns[1:]
    reviews.release("pair", by_turns[-1])
    for expected in by_turns:
        item = reviews.next_item()
        assert item.id == expected
        answer(reviews, item)


def test_a_page_skips_nothing_when_others_review_meanwhile(ledger):
    add_rulings(ledger, "hhhaaa")
    whole, page = ledger.reviews.queue().items, ledger.reviews.queue(limit=3)
    answer(ledger.reviews, whole[1])

    assert ledger.reviews.queue(after=page.next).items == whole[3:]


def test_a_blind_queue_has_no_pattern_and_its_audits_still_get_their_half(ledger):
    kinds = add_rulings(ledger, "h" * 24 + "a" * 2)
    ledger.reviews.configure(policy="fraud", blind=True)
    reviews, drawn = ledger.acting_as("day").reviews, []
    for _ in range(60):
        drawn.append(reviews.next_item().id)
        reviews.release("pair", drawn[-1])

    assert [each.id for each in reviews.queue().items] == sorted(kinds, key=lambda id_: id_[-12:])
    letters = "".join(map(kinds.get, drawn))
    assert 12 <= letters.count("a") <= 48  # outside this once in a million runs
    assert "hh" in letters or "aa" in letters
    assert len(set(drawn)) > 4


def test_nobody_waits_for_an_item_that_another_is_taking_or_answering(postgres_url):
    engine = create_engine(postgres_url.replace("postgresql:", "postgresql+psycopg:"))
    with Ledger.open(postgres_url, lock_timeout=1) as ledger, engine.connect() as connection:
        ledger.add(*(a_pair(id=f"p{n}") for n in range(4)))
        answered = ledger.acting_as("slow").reviews.next_item()
        connection.begin()
        slow = ledger.within(connection).acting_as("slow").reviews
        answer(slow, answered)

        assert slow.next_item().id == "p1"
        assert [ledger.acting_as(name).reviews.next_item().id for name in "ab"] == ["p2", "p3"]
        assert not ledger.acting_as("c").reviews.lease("pair", "p1")
    engine.dispose()
