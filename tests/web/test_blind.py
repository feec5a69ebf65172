"""A blind item's call, confidence and outcome appear nowhere else, and its reviewer looks everywhere."""

import inspect
import re

import anyio
import pytest

from advice_ledger.mcp.server import LedgerServer
from tests.support.console import a_pair, words_of
from tests.support.serving import bearer, client_for, routes_of

HIDDEN = re.compile(r"zebra|striped|quagga|0\.7319|73\.2 ?%", re.IGNORECASE)


@pytest.fixture
def ids(ledger):
    """A blind ruling and a blind pair, among settled pairs on the same cases."""
    ledger.gate.save_policy("posts", "test(striped) ; act(zebra)")
    evidence = {
        "n": 30,
        "density": 0.5,
        "density_cutoff": 0.08,
        "degree": 14,
        "agreement": 0.8,
        "support": 0.1,
    }
    ruling = ledger.gate.decide("posts", "c0", "striped", evidence, source="new", confidence=0.7319)
    hidden = {"engine_judgment": "zebra", "confidence": 0.7319, "later_outcome": "quagga"}
    ledger.add(
        a_pair(id="blind", group="g", source="new", metadata={"case_id": "c1"}, **hidden),
        *(
            a_pair(id=f"p{n}", group="g", source="old", human_judgment="run", metadata={"case_id": f"c{n}"})
            for n in range(3)
        ),
    )
    ledger.reviews.configure(blind=True, second_opinions=1)
    for id_ in (ruling.id, "blind"):
        first = ledger.acting_as("first").reviews
        noted = first.submit("pair", id_, "note", revision=1, note="a zebra, I think")
        first.submit("pair", id_, "judge", revision=noted.revision, value="Zebra", note="stripes: zebra")
    return [ruling.id, "blind", "p0"]


def arguments_for(id_):
    return {
        **dict.fromkeys(("id", "ruling_id"), id_),
        **dict.fromkeys(("by", "group_by"), "engine_judgment"),
        "item": f"pair:{id_}",
        "kind": "pair",
        "first": "old",
        "second": "new",
        "seconds": 0,
        "revision": 3,
        "action": "affirm",
        "later_outcome": "stop",
    }


def crawl(client, ids, *, wanted=lambda path: True):
    """Return what every route answers, bare and when asked about each item."""
    answers = {}
    for (method, path), route in routes_of(client).items():
        if not wanted(path) or path in ("/sign-out", "/review/look", "/static/{name}"):
            continue
        for given in ({"seconds": 0}, *map(arguments_for, ids)):
            address = re.sub(r"\{(\w+).*?\}", lambda found, given=given: given.get(found[1], "x"), path)
            if not path.startswith("/api/"):
                sent = {"params": given, "data": given if method == "POST" else None}
            elif method == "GET":
                sent = {
                    "params": {
                        each.name: given[each.name]
                        for each in route.dependant.query_params
                        if each.name in given
                    }
                }
            else:
                sent = {
                    "json": {
                        name: given[name] for name in ("kind", "id", "action", "revision") if name in given
                    }
                }
            answer = client.request(method, address, follow_redirects=True, **sent)
            assert answer.status_code < 500, answer.url
            answers[f"{method} {answer.url}"] = answer.text
            if answer.status_code == 403:
                break
    return answers


def use_tools(server, ids):
    async def use():
        answers = {}
        for name, tool in server._offered.items():
            for id_ in ids:
                given = {
                    key: value
                    for key, value in arguments_for(id_).items()
                    if key in inspect.signature(tool).parameters
                }
                answers[f"{name} {id_}"] = (await server.call_tool(name, given)).content[0].text
        return answers

    return anyio.run(use)


def leaks(answers):
    return [place for place, text in answers.items() if HIDDEN.search(text)]


def test_no_page_route_or_tool_shows_a_reviewer_a_blind_call(ledger, ids):
    narrow, named = client_for(ledger, needs_tokens=True), client_for(ledger)
    narrow.post("/sign-in", data={"typed": ledger.create_token("ann", scope="review").secret})
    named.post("/sign-in", data={"typed": "bo"})

    seen = crawl(narrow, ids)
    assert leaks(seen) == []
    assert "Blind review" in seen["GET http://localhost/review?seconds=0"]
    # Without a token, the API gives raw records to anyone.
    assert leaks(crawl(named, ids, wanted=lambda path: not path.startswith("/api/"))) == []
    assert leaks(use_tools(LedgerServer(ledger, allow_reviews=True), ids)) == []

    # The same search does find them for someone who only reads.
    found = leaks(use_tools(LedgerServer(ledger), ids))
    assert {"get_ruling", "get_record", "accuracy"} <= {each.split()[0] for each in found}
    assert HIDDEN.search(client_for(ledger).get(f"/ruling?id={ids[0]}").text)


@pytest.mark.parametrize("named_first", [True, False])
def test_an_answer_is_not_stored_as_blind_once_its_reviewer_has_looked(ledger, named_first):
    def answer(id_):
        client.post(f"/review?item=pair:{id_}&revision=1&choice=run", data={"action": "judge"})
        return ledger.reviews.item("pair", id_).events[0].blind

    ledger.add(a_pair(group="g"), a_pair(id="p2", group="g"))
    ledger.reviews.configure(group="g", blind=True)
    client = client_for(ledger)
    if named_first:
        client.post("/sign-in", data={"typed": "ann"})
        assert "Hidden while you review blind" in words_of(client.get("/accuracy"))
        assert answer("p2")
        assert client.post("/review/look?next=/accuracy").headers["location"] == "/accuracy"
    assert "Hidden while" not in words_of(client.get("/accuracy"))
    client.post("/sign-in", data={"typed": "ann"})

    assert "not recorded as blind" in words_of(client.get("/review?item=pair:p1"))
    assert not answer("p1")
    ledger.add(a_pair(id="later", group="g"))
    assert answer("later") is not named_first


@pytest.mark.parametrize("scope", [{}, {"group": "g"}, {"sample": "s"}])
def test_pages_are_hidden_only_while_a_blind_item_waits_for_that_reviewer(ledger, scope):
    ledger.add(a_pair(group="g"), a_pair(id="p2", group="open"))
    ledger.reviews.sample(1, group="g", name="s")
    ledger.reviews.configure(blind=True, second_opinions=1, **scope)
    ledger.reviews.configure(group="open", blind=False)
    ledger.acting_as("Ann").reviews.submit("pair", "p1", "judge", value="run", revision=1)

    pages = [client_for(ledger.acting_as(name)).get("/gate").text for name in ("ann", "bo")]

    assert ["Hidden while" in each for each in pages] == [False, True]


def call_tool(server, name, **given):
    return anyio.run(server.call_tool, name, given).content[0].text


def test_an_answer_is_stored_as_blind_only_from_a_door_that_keeps_the_call(ledger, api, cli):
    doors = ("review", "write", "open", "mcp", "command")
    ledger.add(*(a_pair(id=each) for each in doors))
    ledger.reviews.configure(blind=True)
    said = {"kind": "pair", "action": "judge", "value": "run", "revision": 1}

    for door in doors[:3]:
        headers = {} if door == "open" else bearer(ledger.create_token(door, scope=door))
        api.post("/reviews/events", json=said | {"id": door}, headers=headers)
    call_tool(LedgerServer(ledger, allow_reviews=True), "review", id="mcp", **said)
    cli("review", "submit", "pair", "command", "judge", "run")

    stored = {each.item.id: each.event.blind for each in ledger.reviews.recent()}
    assert stored == {each: each == "review" for each in doors}


def test_whoever_reopens_anothers_answer_has_seen_the_call(ledger):
    ledger.add(a_pair(), a_pair(id="p2"))
    ledger.reviews.configure(blind=True)
    ann, bo, cy = (ledger.acting_as(name).reviews for name in ("ann", "bo", "cy"))

    def answered_again(id_, reviews):
        settled = ann.submit("pair", id_, "judge", value="run", revision=1)
        reopened = bo.undo(settled.events[-1].id, revision=settled.revision)
        return reviews.submit("pair", id_, "judge", value="stop", revision=reopened.revision).events[-1]

    assert [answered_again("p1", bo).blind, answered_again("p2", cy).blind] == [False, True]


def test_a_conflict_does_not_tell_a_reviewing_agent_the_call(ledger, ids):
    def log(**flags):
        sent = {"id": "blind", "engine_judgment": "run", "group": "g", "source": "new"}
        return call_tool(LedgerServer(ledger, allow_writes=True, **flags), "log", pairs=[sent])

    assert "'blind' conflicts" in log(allow_reviews=True)
    assert not HIDDEN.search(log(allow_reviews=True))
    assert HIDDEN.search(log())


def test_the_demo_hides_no_page_from_a_visitor_with_a_name(demo_ledger):
    assert demo_ledger.reviews.agreement(group="blind-check").people.items == 32
    assert "Hidden while" not in words_of(client_for(demo_ledger.acting_as("ann")).get("/gate"))
