"""The document against the server. For a long run, set ADVICE_LEDGER_FUZZ to the examples for each route."""

import os
import re

import pytest
import schemathesis
from hypothesis import Phase, given, settings
from hypothesis import strategies as st
from schemathesis import GenerationMode
from schemathesis.checks import not_a_server_error
from schemathesis.specs.openapi.checks import (
    content_type_conformance,
    response_schema_conformance,
    status_code_conformance,
)
from sqlalchemy import event

from advice_ledger import JudgmentPair, Ledger
from tests.gate.support import FRAUD, evidence
from tests.support.builders import a_decision, a_holding_log, a_recommendation, an_observation
from tests.support.serving import client_for

EXAMPLES = int(os.environ.get("ADVICE_LEDGER_FUZZ", "3"))
CHECKS = [not_a_server_error, status_code_conformance, content_type_conformance, response_schema_conformance]


@pytest.fixture(scope="module")
def document():
    with Ledger.open("sqlite://") as unused:
        return client_for(unused).get("/api/v1/openapi.json").json()


@pytest.fixture(scope="module")
def operations(document):
    return [each.ok() for each in schemathesis.openapi.from_dict(document).get_all_operations()]


@pytest.fixture
def known(ledger):
    """Fill the ledger with a little of everything, and return values that name what is there."""
    ledger.add(*a_holding_log(), a_recommendation(id="r2", source="m"), a_recommendation(id="open"))
    ledger.add(a_decision(id="d2", recommendation_id="r2", status="dismissed"))
    for number in range(12):
        said = {"engine_judgment": "a", "human_judgment": "ab"[number % 2], "later_outcome": "a"}
        ledger.add(JudgmentPair(**said, confidence=number / 12, source="m", group="g"))
    ledger.add(JudgmentPair(engine_judgment="b", source="m2"))
    ledger.regrade()
    ledger.add(an_observation(observed_at="2026-03-01", exposed=True))
    ledger.regrade()
    ledger.add(an_observation())  # so that a read which graded what is stale would write
    ledger.gate.save_policy("fraud", FRAUD)
    ruling = ledger.gate.decide("fraud", "e", "suspicious", evidence(agreement=0))
    item = ledger.reviews.submit("recommendation", "open", "note", revision=1, note="later")
    names = {"decision_id": "d1", "recommendation_id": "r1", "id": "r1", "policy": "fraud", "event": "clean"}
    names["name"] = names["trial"] = "t"
    ledger.trials.start("t", check_key="c", withhold=0.5, follow_up_days=30)
    ledger.trials.assign("t", "s", at="2026-02-01")
    return names | {"ruling_id": ruling.id, "event_id": item.events[0].id, "revision": item.revision}


def call(client, case):
    sent = case.as_transport_kwargs(base_url="http://localhost")
    return client.request(
        sent["method"],
        sent["url"],
        params=sent["params"],
        headers={name: str(value).encode() for name, value in sent["headers"].items()},
        json=sent.get("json"),
        content=sent.get("data") or None,
    )


def test_the_routes_are_those_that_were_published(document):
    published = """
        get /api/health
        post /records, get /records/{kind}/{id}, post /retractions, post /corrections
        get /grades, get /grade-counts, get /grades/{decision_id}, post /grades/{decision_id}, post /regrade
        get /history/{decision_id}, get /divergence, get /calibration, get /effect, get /track-record, get /rank
        get /gate/policies, post /gate/rulings, get /gate/rulings, get /gate/rulings/{ruling_id}
        post /gate/proposals, post /gate/reviews
        get /reviews/queue, get /reviews/counts, get /reviews/items/{kind}/{id}
        get /reviews/events, post /reviews/events, post /reviews/undos
        post /reviews/next, post /reviews/leases, post /reviews/releases, get /reviews/progress
        get /reviews/rules, post /reviews/rules, get /reviews/agreement, get /stream
    """
    paths = document["paths"]

    routes = [(method, path.removeprefix("/api/v1")) for path in paths for method in paths[path]]

    assert set(routes) >= set(re.findall(r"(get|post) ([^,\s]+)", published))
    assert [name for name in document["components"]["schemas"] if not name.isalpha()] == []
    assert document["components"]["schemas"].keys().isdisjoint(["Design", "ValidationError"])
    assert paths["/api/v1/reviews/queue"]["get"]["parameters"][0]["name"] == "kind"


def test_every_get_answers_as_documented_on_a_database_that_refuses_writes(known, engine, operations):
    refusal = {"sqlite": "PRAGMA query_only = ON", "postgresql": "SET TRANSACTION READ ONLY"}[engine.name]
    event.listen(engine, "begin", lambda each: each.connection.driver_connection.execute(refusal))
    client = client_for(Ledger.open(engine))
    assert client.post("/api/v1/regrade").status_code == 503

    for operation in (each for each in operations if each.method == "get"):
        values = known | {"kind": "recommendation"}
        path = {each.name: values[each.name] for each in operation.path_parameters}
        case = operation.Case(
            path_parameters=path, query={"seconds": 0} if "stream" in operation.path else {}
        )
        if "compare" in operation.path:
            case.query = {"first": "m", "second": "m2"}
        response = call(client, case)
        assert response.status_code == 200, response.text
        case.validate_response(response, checks=CHECKS)


def test_schemathesis_finds_no_server_error_and_nothing_undocumented(ledger, known, operations):
    client = client_for(ledger)

    def check(case, real_names):
        if "stream" in case.path:
            case.query = {**(case.query or {}), "seconds": 0}
        for part in (case.path_parameters, case.body):
            if real_names and isinstance(part, dict):  # or nearly every request would end at a 404
                part.update({name: known[name] for name in part.keys() & known.keys()})
        case.validate_response(call(client, case), checks=CHECKS)

    seeded = settings(max_examples=EXAMPLES, phases=[Phase.generate])
    with client:
        for operation in operations:
            cases = st.one_of(operation.as_strategy(generation_mode=mode) for mode in GenerationMode)
            seeded(given(case=cases, real_names=st.booleans())(check))()
