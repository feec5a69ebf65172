from urllib.parse import quote

import pytest

from advice_ledger import InvalidValueError, JudgmentPair, Ledger, Observation
from advice_ledger.batches import MAX_BATCH_RECORDS
from advice_ledger.results import to_plain
from tests.gate.support import FRAUD, evidence
from tests.support.builders import a_decision, a_holding_log, a_recommendation, an_observation
from tests.support.serving import as_batch, client_for, problem

NOW = "2026-06-01T00:00:00Z"


def pages(api, path, **parameters):
    found = [api.get(path, params=parameters).json()]
    while found[-1]["next"] is not None:
        found.append(api.get(path, params=parameters | {"after": found[-1]["next"]}).json())
    return [page["items"] for page in found]


def test_a_batch_is_stored_once_however_often_it_is_sent_and_then_graded(api, ledger):
    batch = as_batch(*a_holding_log())

    first, again = (api.post("/records", json=batch).json() for _ in range(2))
    graded = api.post("/grades/d1").json()

    assert first == {"added": 8, "duplicates": 0, "ids": ["r1", "d1", "o1", "o2", "o3", "o4", "o5", "o6"]}
    assert (again["added"], again["duplicates"]) == (0, 8)
    assert (graded["number"], graded["grade"]["verdict"]) == (1, "holding")
    assert api.get("/history/d1").json() == {"items": to_plain(ledger.history("d1")), "next": None}
    assert api.get("/grade-counts").json()["adopted"]["verdicts"]["holding"] == 1


def test_a_bad_record_is_named_as_python_names_it_and_nothing_is_stored(api):
    batch = as_batch(*a_holding_log())
    batch["observations"][4]["observed_at"] = "2026-02-11T10:00:00"
    with pytest.raises(InvalidValueError) as in_python:
        Observation(**batch["observations"][4])

    response = api.post("/records", json=batch)

    assert problem(response) == (422, in_python.value.code)
    assert response.json()["detail"] == f"observations[4]: {in_python.value}"
    assert response.json()["field"] == "observations[4].observed_at"
    assert problem(api.get("/records/recommendations/r1")) == (404, "not_found")


def test_a_conflict_rolls_the_whole_batch_back(api, ledger):
    ledger.add(a_recommendation())

    response = api.post("/records", json=as_batch(a_recommendation(text="other"), JudgmentPair(id="p")))

    assert problem(response) == (409, "conflict")
    assert api.get("/records/pairs/p").status_code == 404


def test_what_cannot_be_read_gets_a_problem_that_says_why(sqlite_ledger):
    api = client_for(sqlite_ledger, base_url="http://localhost/api/v1")
    bodies = {
        b"{": (400, "not JSON"),
        b"\xff\xfe\xfd": (400, "body"),
        b"[" * 100_000: (400, "body"),
        b"[]": (422, "must be a JSON object"),
        b'{"observation": []}': (422, "did you mean 'observations'"),
        b'{"pairs": {}}': (422, "pairs must be a list"),
        b'{"pairs": [1]}': (422, "pairs[0] must be a JSON object"),
        b'{"pairs": [{"confidence": NaN}]}': (422, "finite"),
        b'{"pairs": [{"confidence": "0.5"}]}': (422, "must be a number"),
        b'{"pairs": [{"id": "\\u0000"}]}': (422, "NUL"),
        b'{"pairs": [{"\\ud800": 1}]}': (422, "has no field"),
    }
    queries = {
        "/grades?verdct=holding": "did you mean 'verdict'",
        "/grades?verdict=holding&verdict=refused": "only once",
        "/grades?limit=1001": "limit",
        "/grades?changed_since=1700000000": "must look like 2026-02-01",
        "/divergence?min_divergent_rate=nan": "finite",
        "/records/things/1": "kind must be",
    }

    for body, (status, words) in bodies.items():
        response = api.post("/records", content=body, headers={"Content-Type": "application/json"})
        assert (problem(response)[0], words in response.json()["detail"]) == (status, True), response.text
    for path, words in queries.items():
        response = api.get(path)
        assert (problem(response)[0], words in response.json()["detail"]) == (422, True), response.text
    assert problem(api.post("/records", data={"pairs": "1"})) == (415, "unsupported_media_type")
    assert problem(api.get("/regrade")) == (405, "method_not_allowed")
    assert problem(api.get("/nothing")) == (404, "not_found")


def test_a_batch_may_reach_its_limit_but_not_pass_it(sqlite_ledger):
    api = client_for(sqlite_ledger, base_url="http://localhost/api/v1")
    full = {"observations": [an_observation().to_dict()] * MAX_BATCH_RECORDS}

    assert problem(api.post("/records", json=full | {"pairs": [{}]})) == (413, "too_large")
    assert api.post("/records", json=full).json()["added"] == MAX_BATCH_RECORDS


def test_any_id_can_be_asked_for(api, ledger):
    ids = ["a/b", "/a//", "50% ?#", "é\n", "<b>"]
    ledger.add(a_recommendation(), *(a_decision(id=id_) for id_ in ids))

    assert [api.get(f"/grades/{quote(id_, safe='')}").json()["decision_id"] for id_ in ids] == ids


def test_pages_hold_each_grade_once_and_the_last_says_so(api, ledger):
    for number in range(4):
        ledger.add(
            a_recommendation(id=f"r{number}"), a_decision(id=f"d{number}", recommendation_id=f"r{number}")
        )
    assert api.post("/regrade").json() == {"graded": 4, "changed": 4, "verdicts_changed": 0}

    found = pages(api, "/grades", limit=2, verdict="refused")

    assert [[each["decision_id"] for each in page] for page in found] == [["d0", "d1"], ["d2", "d3"]]
    assert pages(api, "/grades", verdict="holding") == [[]]


def test_looking_at_a_grade_takes_settings_and_saves_nothing(api, ledger):
    ledger.add(*a_holding_log())

    plain, strict = api.get("/grades/d1").json(), api.get("/grades/d1?min_baseline_observations=4").json()

    assert (plain["number"], plain["grade"]["verdict"], strict["grade"]["verdict"]) == (
        None,
        "holding",
        "refused",
    )
    assert ledger.history("d1") == []
    assert problem(api.get("/grades/d1?as_of=2000-01-01")) == (404, "not_found")


def test_a_record_can_be_corrected_and_retracted_and_stays_on_record(api, ledger):
    ledger.add(an_observation(id="o1"))
    record = an_observation(id="o1", state="good").to_dict()

    corrected = api.post("/corrections", json={"kind": "observations", "record": record, "reason": "typo"})
    retraction = {"kind": "observations", "id": "o1", "reason": "wrong pump"}
    retracted = [api.post("/retractions", json=retraction).json()["changed"] for _ in range(2)]

    assert (corrected.json(), retracted) == ({"changed": True}, [True, False])
    versions = api.get("/records/observations/o1").json()["items"]
    assert [(each["record"]["state"], each["reason"]) for each in versions] == [
        ("bad", "typo"),
        ("good", "wrong pump"),
    ]


def test_each_analysis_is_the_ledgers_own(api, ledger):
    ledger.add(*a_holding_log())
    for number, human in enumerate("aab"):
        ledger.add(
            JudgmentPair(engine_judgment="a", human_judgment=human, confidence=0.8, source=f"m{number % 2}")
        )
    expected = {
        "/divergence?min_comparable_pairs=2&source=m0": ledger.divergence(
            {"min_comparable_pairs": 2}, source="m0"
        ),
        "/calibration?bin_count=2&label=outcome": ledger.calibration({"bin_count": 2}, label="outcome"),
        "/effect?groups=c&alpha=0.1": {"items": ledger.effect(groups=["c"], alpha=0.1)},
        f"/track-record?by=check_key&min_runs=1&now={NOW}": {
            "items": ledger.track_record({"min_runs": 1}, by="check_key", now=NOW)
        },
        f"/rank?by=check_key&min_runs=1&strategy=ratio&now={NOW}": ledger.rank(
            {"strategy": "ratio"}, by="check_key", now=NOW, track_record_settings={"min_runs": 1}
        ),
    }

    assert {path: api.get(path).json() for path in expected} == to_plain(expected)


def test_the_gate_rules_once_for_a_key_and_a_hold_waits_for_review(api, ledger):
    ledger.gate.save_policy("fraud", FRAUD)
    asked = {"policy": "fraud", "entity_id": "e", "event": "suspicious", "evidence": evidence(agreement=0)}

    first, again = (api.post("/gate/rulings", json=asked | {"idempotency_key": "k"}).json() for _ in range(2))
    second = api.post("/gate/rulings", json=asked | {"entity_id": "f"}).json()

    assert first == again == api.get(f"/gate/rulings/{first['id']}").json()
    assert pages(api, "/gate/rulings", outcome="hold", limit=1) == [[second], [first]]
    assert [page[0]["id"] for page in pages(api, "/reviews/queue", limit=1)] == [first["id"], second["id"]]
    assert [each["name"] for each in api.get("/gate/policies").json()["items"]] == ["fraud"]


def test_the_second_of_two_reviewers_is_told_to_read_again_and_the_first_can_undo(api, ledger):
    ledger.add(a_recommendation())
    read = {
        "kind": "recommendation",
        "id": "r1",
        "revision": api.get("/reviews/items/recommendation/r1").json()["revision"],
    }

    item = api.post("/reviews/events", json=read | {"action": "adopt"}).json()
    late = api.post("/reviews/events", json=read | {"action": "dismiss"})

    assert (item["state"], problem(late)) == ("settled", (409, "stale_review"))
    assert api.get("/reviews/counts").json()["recommendations"] == 0
    undone = api.post(
        "/reviews/undos", json={"event_id": item["events"][0]["id"], "revision": item["revision"]}
    )
    assert undone.json()["state"] == "waiting"
    assert [page[0]["event"]["action"] for page in pages(api, "/reviews/events", limit=1)] == [
        "undo",
        "adopt",
    ]


def test_health_waits_for_a_ledger_and_does_not_name_the_database(blank_url):
    with Ledger.open(blank_url) as ledger:
        client = client_for(ledger)
        health, grades = client.get("/api/health"), client.get("/api/v1/grades")
        database = ledger.upgrade().database

        assert (problem(health), problem(grades)) == ((503, "schema_mismatch"), (503, "no_ledger"))
        assert database not in health.text + grades.text
        assert client.get("/api/health").json() == {"status": "ok"}
        assert client.head("/api/health").status_code == 200


def test_a_database_that_fails_is_a_503_that_does_not_name_it(tmp_path):
    (tmp_path / "private.db").write_text("this is no database, though it is long enough to be taken for one")
    with Ledger.open(f"sqlite:///{tmp_path / 'private.db'}") as ledger:
        response = client_for(ledger).get("/api/v1/grades")

    assert (problem(response), response.headers["retry-after"]) == ((503, "database_error"), "1")
    assert "private.db" not in response.text


def test_a_body_of_countless_objects_is_refused_unparsed_and_a_long_key_is_echoed_short(api):
    countless = api.post("/records", content=b'{"pairs": [' + b"{}," * 600_000 + b"not even JSON")
    in_text = api.post("/records", json={"pairs": [{"metadata": {"a": '"{[' * 15_000}}] * 20})
    long_key = api.post("/records", json={"pairs": [{"k" * 100_000: 1}]})

    assert (problem(countless), in_text.json()["added"]) == ((413, "too_large"), 20)
    assert (long_key.status_code, len(long_key.content) < 1000) == (422, True)
