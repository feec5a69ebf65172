from advice_ledger.analysis.agreement import TwoOpinions, compare_reviewers
from tests.support.console import a_pair, words_of
from tests.support.serving import bearer, client_for, problem


def test_a_team_reviews_blind_with_second_opinions(api, ledger):
    ledger.add(a_pair(group="g", confidence=0.9), a_pair(id="p2"))
    day, night = (bearer(ledger.create_token(name, scope="write")) for name in ("day", "night"))
    rules = {"group": "g", "words": ["run", "stop"], "blind": True, "second_opinions": 1}
    call = {"kind": "pair", "id": "p1", "action": "judge", "value": "stop"}

    def post(path, who, **body):
        return api.post(f"/reviews/{path}", headers=who, json=body)

    assert [post("rules", day, **rules).json()] == api.get("/reviews/rules").json()["items"]
    assert [post("next", who).json()["item"]["id"] for who in (day, night)] == ["p1", "p2"]
    assert post("releases", night, kind="pair", id="p2").json() == {"done": True}
    assert post("leases", night, kind="pair", id="p1").json() == {"done": False}
    assert problem(post("events", day, **call | {"value": "wait"}, revision=1)) == (422, "unknown_word")
    assert post("events", day, **call, revision=1).json()["proposed"] == "stop"
    assert api.get("/reviews/queue?group=g", headers=day).json()["items"] == []
    (item,) = api.get("/reviews/queue?group=g", headers=night).json()["items"]
    assert (item["proposed"], item["pair"]["confidence"], item["events"][0]["value"]) == (None, None, None)
    assert post("events", night, **call, revision=item["revision"]).json()["state"] == "settled"
    assert api.get("/reviews/progress").json()["reviewed"] == 1
    assert api.get("/reviews/agreement?group=g").json()["people"]["agreed"] == 1
    assert len(api.get("/reviews/events?search=night").json()["items"]) == 1


def test_a_share_near_none_or_all_is_not_rounded_to_it(sqlite_ledger, plain_cli, sqlite_url):
    sqlite_ledger.add(a_pair(confidence=0.9999), a_pair(id="p2", confidence=1))
    client = client_for(sqlite_ledger)
    agreement = compare_reviewers(TwoOpinions("a", "a", "a" if n else "b", True) for n in range(300))

    assert "99.99% confident" in words_of(client.get("/review?item=pair:p1"))
    assert "100.0% confident" in words_of(client.get("/review?item=pair:p2"))
    assert "299 of 300 items (99.7%" in agreement.summary
    assert "0.4%" in plain_cli("--db", sqlite_url, "review", "configure", "--second-opinions", "0.004").stdout


def test_a_near_miss_shows_apart_from_its_bar(sqlite_ledger):
    labelled = {"source": "v1", "confidence": 0.99995, "human_judgment": "stop"}
    sqlite_ledger.add(*(a_pair(id=f"p{n}", **labelled) for n in range(60)))
    sqlite_ledger.gate.certify("judge", source="v1", max_risk=0.2)
    hold = sqlite_ledger.gate.propose("judge", "case", "stop", 0.999949, source="v1")

    assert "Failed 0.999949 0.99995" in words_of(
        client_for(sqlite_ledger).get(f"/review?item=pair:{hold.id}")
    )


def test_a_message_about_two_fields_has_both_labels(sqlite_ledger):
    sqlite_ledger.add(a_pair())
    refused = client_for(sqlite_ledger).get("/accuracy?since=2027-01-01&until=2026-01-01")

    assert "must be later than “From”" in words_of(refused, 422)
