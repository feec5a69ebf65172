import re

from fastapi import Request

from advice_ledger.web import access
from tests.support.builders import a_decision, a_recommendation, an_observation
from tests.support.console import a_pair, add_hold, words_of
from tests.support.serving import as_batch, bearer, client_for, problem, routes_of

PUBLIC = "GET /api/health, GET /api/v1/openapi.json, GET /sign-in, POST /sign-in, POST /sign-out, GET /static/{name}"
# Widening a narrow scope is a decision, so it takes a change here too.
NARROW = {
    "engine": """POST /records, POST /gate/rulings, POST /gate/proposals, POST /trials/assignments,
        GET /gate/rulings/{ruling_id:ledger_id}, GET /gate/policies, GET /trials""",
    "review": """GET /review, GET /review/move, POST /review, POST /review/undo, GET /reviews, GET /stream,
        GET /reviews/queue, GET /reviews/counts, GET /reviews/progress, GET /reviews/items/{kind}/{id:ledger_id},
        GET /reviews/events, POST /reviews/events, POST /reviews/undos, POST /reviews/next, POST /reviews/leases,
        POST /reviews/releases""",
}


def listed(routes):
    return {tuple(each.split()) for each in routes.split(",")}


def unstated(client):
    def takes(dependant, needed):
        return dependant.call is needed or any(takes(each, needed) for each in dependant.dependencies)

    return [
        (method, path)
        for (method, path), route in routes_of(client).items()
        if not hasattr(route.endpoint, "public")
        and not takes(route.dependant, access._reading if method == "GET" else access._writing)
    ]


def test_every_route_states_its_scope(sqlite_ledger):
    client = client_for(sqlite_ledger)
    assert unstated(client) == []
    assert {key for key, each in routes_of(client).items() if hasattr(each.endpoint, "public")} == listed(
        PUBLIC
    )

    @client.app.get("/new")
    def shows(request: Request): ...

    @client.app.post("/new")
    def writes(ledger: access.Reading): ...

    assert unstated(client) == [("GET", "/new"), ("POST", "/new")]


def test_each_scope_reaches_its_routes_and_no_other(sqlite_ledger):
    client = client_for(sqlite_ledger, needs_tokens=True)
    routes = routes_of(client).keys() - listed(PUBLIC)

    def reached(headers):
        def lets_in(method, path):
            address = re.sub(r"\{.*?\}", "x", path) + ("?seconds=0" if path.endswith("stream") else "")
            answer = client.request(method, address, headers=headers, json={})
            assert answer.status_code < 500, path
            return answer.status_code not in (401, 403) and "/sign-in" not in answer.headers.get(
                "location", ""
            )

        return {each for each in routes if lets_in(*each)}

    found = {each: reached(bearer(sqlite_ledger.create_token(each, scope=each))) for each in access.Scope}

    assert (reached({}), found.pop("write")) == (set(), routes)
    assert found.pop("read") == {each for each in routes if each[0] == "GET"}
    for scope, its_routes in found.items():
        assert {(method, path.removeprefix("/api/v1")) for method, path in its_routes} == listed(
            NARROW[scope]
        )


def test_an_engine_logs_and_asks_but_cannot_mark_its_own_work(ledger, api):
    api.headers.update(bearer(ledger.create_token("model", scope="engine")))
    ledger.trials.start("t", check_key="heat", withhold=0.5, follow_up_days=7)
    hold = add_hold(ledger)
    held = ledger.revisions("pair", hold.id)[0].record.to_dict()
    asked = {"policy": "parts", "entity_id": "e", "event": "worn", "evidence": hold.evidence.to_dict()}
    marks = {
        "human_judgment": "stop",
        "later_outcome": "stop",
        "judged_at": "2026-01-01T00:00:00Z",
        "resolution": "could_not_confirm",
        "auto_accepted": True,
    }

    assert (
        api.post("/records", json=as_batch(a_recommendation(), a_pair(), an_observation())).json()["added"]
        == 3
    )
    assert api.post("/trials/assignments", json={"trial": "t", "subject_id": "s"}).status_code == 200
    assert api.get(f"/gate/rulings/{api.post('/gate/rulings', json=asked).json()['id']}").status_code == 200
    before = ledger.reviews.change_token()
    batches = [
        {"recommendations": [a_recommendation(id="r2").to_dict()], "pairs": [pair | {name: value}]}
        for pair in (held, a_pair().to_dict(), {"id": "p1"}, {"id": "new"})
        for name, value in marks.items()
    ]
    for batch in (*batches, as_batch(a_decision())):
        assert problem(api.post("/records", json=batch)) == (403, "forbidden")
    assert ledger.reviews.change_token() == before


def test_a_reviewer_signs_in_to_the_queue_with_no_link_that_is_closed_to_them(sqlite_ledger):
    hold, client = add_hold(sqlite_ledger), client_for(sqlite_ledger, needs_tokens=True)
    sqlite_ledger.add(a_recommendation(), a_decision())

    def sign_in(scope):
        return client.post("/sign-in", data={"typed": sqlite_ledger.create_token(scope, scope=scope).secret})

    assert "cannot use the console" in words_of(sign_in("engine"), 422)
    assert sign_in("review").headers["location"] == "/review"
    sqlite_ledger.acting_as("review").reviews.submit("recommendation", "r1", "note", revision=2, note="seen")
    pages = client.get("/review").text + client.get("/review?item=recommendation:r1").text
    assert "Decided" in pages
    for link in set(re.findall(r'href="(/[^"]*)"', pages)):
        assert client.get(link.replace("&amp;", "&"), follow_redirects=True).status_code == 200, link
    client.post(f"/review?item=pair:{hold.id}&revision=1", data={"action": "affirm"})
    assert sqlite_ledger.reviews.recent()[0].event.recorded_by == "review"


def test_a_reviewer_reaches_only_what_waits_and_their_own_reviews(ledger, api):
    secret = {"metadata": {"case": "okapi"}}
    ledger.add(a_pair(), a_pair(id="theirs", **secret), a_pair(id="gone", **secret))
    ledger.add(a_recommendation(**secret), a_decision())
    ledger.retract("pair", "gone", reason="wrong")
    bo = ledger.acting_as("bo").reviews
    bo.submit("pair", "theirs", "affirm", revision=1)
    (noted,) = bo.submit("pair", "p1", "note", revision=1, note="hm").events
    ann = client_for(ledger, needs_tokens=True)
    ann.headers.update(bearer(ledger.create_token("ann", scope="review")))
    api.headers.update(ann.headers)
    before = ledger.reviews.change_token()

    for kind, id_ in (("pair", "theirs"), ("pair", "gone"), ("recommendation", "r1")):
        note = {"action": "note", "note": "hm", "revision": bo.item(kind, id_).revision}
        here = f"/review?item={kind}:{id_}&revision={note['revision']}"
        for answer in (
            api.get(f"/reviews/items/{kind}/{id_}"),
            api.post("/reviews/events", json={"kind": kind, "id": id_, **note}),
            ann.get(here),
            ann.post(here, data=note),
        ):
            assert (answer.status_code, "okapi" in answer.text) == (404, False)
    assert problem(api.post("/reviews/undos", json={"event_id": noted.id, "revision": 2})) == (
        403,
        "forbidden",
    )
    assert "someone else's" in words_of(
        ann.post(f"/review/undo?item=pair:p1&revision=2&undoes={noted.id}"), 403
    )
    assert "/review/undo" not in ann.get("/review?item=pair:p1").text
    assert "theirs" not in words_of(ann.get("/reviews"))
    assert ledger.reviews.change_token() == before

    api.post("/reviews/events", json={"kind": "pair", "id": "p1", "action": "affirm", "revision": 2})
    assert api.get("/reviews/events?reviewer=bo").json()["items"] == []
    (own,) = api.get("/reviews/events").json()["items"]
    undo = {"event_id": own["event"]["id"], "revision": api.get("/reviews/items/pair/p1").json()["revision"]}
    assert api.post("/reviews/undos", json=undo).json()["state"] == "waiting"


def test_an_engine_cannot_put_another_call_behind_its_ruling(ledger, api, monkeypatch):
    monkeypatch.setattr("advice_ledger.ledger.gate.proposals.chance", lambda: 0.99)
    labelled = {"source": "v1", "confidence": 0.9, "human_judgment": "stop"}
    ledger.add(*(a_pair(id=f"p{n}", **labelled) for n in range(60)))
    ledger.gate.certify("judge", source="v1", max_risk=0.2)
    engine = bearer(ledger.create_token("model", scope="engine"))
    call = {"source": "v1", "confidence": 0.95}
    asked = {"policy": "judge", "entity_id": "case", "action": "stop", "idempotency_key": "k", **call}
    act = ledger.gate.ruling(api.post("/gate/proposals", json=asked, headers=engine).json()["id"])

    def log(headers, **changed):
        pair = a_pair(id=act.id, **{"group": "judge", **call, **changed})
        return problem(api.post("/records", json=as_batch(pair), headers=headers))

    for changed in ({"engine_judgment": "run"}, {"confidence": 0.1}, {"source": "v2"}, {"group": "other"}):
        assert log(engine, **changed) == (403, "forbidden")
    again = api.post("/gate/proposals", json=asked | {"action": "run"}, headers=engine)
    assert problem(again) == log({}, engine_judgment="run") == (409, "conflict")
    assert (act.outcome, act.pair_id, ledger.gate.ruling(act.id)) == ("act", None, act)
