import asyncio
import json
import os
import sys

import pytest
from mcp import Client, StdioServerParameters

from advice_ledger import JudgmentPair, Ledger
from advice_ledger.mcp.server import LedgerServer
from tests.gate.support import FRAUD, evidence
from tests.support.builders import a_decision, a_holding_log, a_recommendation, an_observation

WRITING = {
    "log",
    "save_grade",
    "regrade",
    "draw_sample",
    "queue_disagreements",
    "ask_gate",
    "propose",
    "assign_to_trial",
}
REVIEWING = {"review", "review_ruling", "undo_review"}


@pytest.fixture
def url(sqlite_url):
    """The tools hold no SQL. The test over standard input and output runs on PostgreSQL."""
    return sqlite_url


def talk(server, *calls):
    """Return each call's result, as the SDK's client receives it."""

    async def converse():
        async with Client(server) as client:
            return [await client.call_tool(name, arguments) for name, arguments in calls]

    results = asyncio.run(converse())
    for each in results:
        assert json.loads(each.content[0].text) == each.structured_content
        assert each.is_error == ("error" in each.structured_content)
    return [each.structured_content for each in results]


def codes(results):
    return [each.get("error", {}).get("code") for each in results]


def offered(server):
    return {tool.name: tool for tool in asyncio.run(server.list_tools())}


def test_an_agent_logs_grades_and_asks_the_gate_through_the_command(postgres_url):
    arguments = ["-m", "advice_ledger", "--db", postgres_url, "--actor", "helpdesk", "mcp", "--allow-writes"]
    advice, decision, *readings = a_holding_log()
    question = {"policy": "fraud", "entity_id": "e", "event": "suspicious", "idempotency_key": "k"}
    question["evidence"] = evidence(agreement=0)
    with Ledger.open(postgres_url) as ledger:
        ledger.add(advice, decision)
        ledger.gate.save_policy("fraud", FRAUD)

        logged, saved, history, held, again, queue, refused = talk(
            StdioServerParameters(command=sys.executable, args=arguments, env=dict(os.environ)),
            (
                "log",
                {
                    "recommendations": [advice.to_dict()],
                    "observations": [each.to_dict() for each in readings],
                },
            ),
            ("save_grade", {"decision_id": "d1"}),
            ("history", {"decision_id": "d1"}),
            ("ask_gate", question),
            ("ask_gate", question),
            ("review_queue", {}),
            ("review", {}),
        )

        assert (logged["added"], logged["duplicates"]) == (6, 1)
        assert (saved["grade"]["verdict"], saved["number"]) == ("holding", 1)
        assert history["items"] == [each.to_dict() for each in ledger.history("d1")]
        assert (held["outcome"], held["recorded_by"], again) == ("hold", "mcp:helpdesk", held)
        assert [item["id"] for item in queue["items"]] == [held["id"]]
        assert "--allow-reviews" in refused["error"]["message"]
        assert ledger.revisions("observation", "o1")[0].recorded_by == "mcp:helpdesk"


def test_without_a_flag_every_tool_only_reads(ledger):
    ledger.add(*a_holding_log(), JudgmentPair(id="p1", engine_judgment="keep", human_judgment="drop"))
    ledger.add(*(JudgmentPair(engine_judgment="keep", source=each) for each in ("v1", "v2")))
    ledger.gate.save_policy("fraud", FRAUD)
    ruling = ledger.gate.decide("fraud", "e", "suspicious", evidence())
    server, token = LedgerServer(ledger), ledger.reviews.change_token()
    calls = {
        "grade": {"decision_id": "d1", "as_of": None},
        "list_grades": {},
        "history": {"decision_id": "d1"},
        "get_record": {"kind": "decisions", "id": "d1"},
        "divergence": {"thresholds": {"min_comparable_pairs": 1}},
        "answers": {"cost_per_unit": 5},
        "list_trials": {},
        "status": {},
        "accuracy": {"every": "week"},
        "calibration": {},
        "compare": {"first": "v1", "second": "v2"},
        "list_policies": {},
        "get_ruling": {"ruling_id": ruling.id},
        "review_queue": {"kind": "pair"},
        "get_review_item": {"kind": "pair", "id": "p1"},
    }

    found = dict(zip(calls, talk(server, *calls.items()), strict=True))

    assert {name for name, tool in offered(server).items() if tool.annotations.read_only_hint} == set(calls)
    assert offered(server).keys() == calls.keys()
    assert set(codes(found.values())) == {None}
    assert "is holding" in found["grade"]["description"]
    assert found["divergence"].items() > ledger.divergence({"min_comparable_pairs": 1}).to_dict().items()
    assert set(codes(talk(server, *((name, {}) for name in WRITING | REVIEWING)))) == {"forbidden"}
    assert (ledger.history("d1"), ledger.reviews.change_token()) == ([], token)


def test_each_flag_adds_only_its_own_tools(ledger):
    reading = offered(LedgerServer(ledger)).keys()
    writing = offered(LedgerServer(ledger, allow_writes=True))

    assert writing.keys() - reading == WRITING
    assert offered(LedgerServer(ledger, allow_reviews=True)).keys() - reading == REVIEWING
    assert writing["log"].input_schema["$defs"]["Recommendation"]["required"] == ["id", "subject_id"]


def test_an_agent_that_may_write_cannot_pass_as_the_judge(ledger):
    pair = {"id": "p1", "engine_judgment": "keep"}
    judgments = [
        {"human_judgment": "keep"},
        {"later_outcome": "keep"},
        {"resolution": "could_not_confirm"},
        {"judged_at": "2026-02-01"},
        {"id": "p2", "auto_accepted": True},
    ]

    logged, *refused = talk(
        LedgerServer(ledger, allow_writes=True),
        ("log", {"recommendations": [a_recommendation().to_dict()], "pairs": [pair]}),
        (
            "log",
            {"recommendations": [a_recommendation(id="r2").to_dict()], "decisions": [a_decision().to_dict()]},
        ),
        *(("log", {"pairs": [pair | said]}) for said in judgments),
    )

    assert (logged["added"], set(codes(refused))) == (2, {"forbidden"})
    assert [(item.id, item.revision) for item in ledger.reviews.queue().items] == [("p1", 1), ("r1", 1)]


def test_allowed_reviews_are_recorded_as_the_agents(ledger):
    server = LedgerServer(ledger, allow_writes=True, allow_reviews=True)
    adopt = ("review", {"kind": "recommendation", "id": "r1", "action": "adopt", "revision": 1})
    batch = {"recommendations": [a_recommendation().to_dict()], "pairs": [{"human_judgment": "keep"}]}

    logged, adopted, stale = talk(server, ("log", batch), adopt, adopt)
    (undone,) = talk(
        server, ("undo_review", {"event_id": adopted["events"][0]["id"], "revision": adopted["revision"]})
    )

    assert (logged["added"], adopted["decisions"][0]["decided_by"]) == (2, "mcp:agent")
    assert (stale["error"]["code"], undone["state"]) == ("stale_review", "waiting")


def test_grades_come_in_pages(ledger):
    ledger.add(a_recommendation(), a_decision(), a_decision(id="d2", decided_at="2026-03-01"))

    _, first, second = talk(
        LedgerServer(ledger, allow_writes=True),
        ("regrade", {}),
        ("list_grades", {"limit": 1}),
        ("list_grades", {"limit": 1, "after": "d1"}),
    )

    assert (len(first["items"]), first["next"]) == (1, "d1")
    assert (second["items"][0]["decision_id"], second["next"]) == ("d2", None)


def test_bad_calls_get_the_ledgers_own_errors(ledger):
    ledger.add(a_recommendation())
    reading = {"subject_id": "s", "check_key": "c", "observed_at": "2026-02-01", "state": "bad"}
    cases = [
        (
            "log",
            {"observations": [reading | {"exposed": "yes"}]},
            "invalid_value",
            "observations[0]: exposed",
        ),
        (
            "log",
            {"observations": [reading | {"observed_at": "2026-02-01T10:00:00"}]},
            "invalid_value",
            "time zone",
        ),
        (
            "log",
            {"observations": json.dumps([reading | {"state": "ok"}])},
            "invalid_value",
            "'good' or 'bad'",
        ),
        ("log", {"observations": reading}, "invalid_value", "must be a list"),
        ("log", {}, "invalid_value", "at least one record"),
        ("log", {"pairs": [{}] * 10_001}, "too_large", "the limit is 10,000"),
        ("log", {"recommendations": [{"id": "r1", "subject_id": "other"}]}, "conflict", "subject_id"),
        ("grade", {"decision_id": "d9"}, "not_found", "no decision 'd9'"),
        ("grade", {}, "invalid_value", "needs decision_id"),
        ("list_grades", {"verdikt": "holding"}, "invalid_value", "did you mean 'verdict'"),
        ("review_queue", {"limit": 201}, "invalid_value", "from 1 to 200"),
        ("grades", {}, "not_found", "did you mean 'grade'"),
        ("grade", {"k" * 100_000: 1}, "invalid_value", "has no argument"),
    ]

    results = talk(LedgerServer(ledger, allow_writes=True), *(case[:2] for case in cases))

    for (*_, code, words), result in zip(cases, results, strict=True):
        assert (result["error"]["code"], words in result["error"]["message"]) == (code, True), result
    assert results[0]["error"]["field"] == "observations[0].exposed"
    assert len(json.dumps(results[-1])) < 1000


def test_no_argument_of_the_wrong_type_crashes_a_tool(ledger):
    ledger.add(*a_holding_log())
    server = LedgerServer(ledger, allow_writes=True, allow_reviews=True)
    calls = [
        (name, dict.fromkeys(tool.input_schema.get("required", ()), "d1") | {argument: wrong})
        for name, tool in offered(server).items()
        for argument in tool.input_schema["properties"]
        for wrong in ([[1]], {"a": ["\0"]}, -1.5, "\0")
    ]

    assert set(codes(talk(server, *calls))) == {"invalid_value"}


def test_replies_fit_a_clients_context_and_say_how_to_get_the_rest(ledger):
    ledger.add(*a_holding_log(), a_recommendation(id="long", metadata={"text": "x" * 60_000}))
    for _ in range(22):
        ledger.add(an_observation())
        ledger.grade("d1")

    first, rest, logged, record = talk(
        LedgerServer(ledger, allow_writes=True),
        ("history", {"decision_id": "d1"}),
        ("history", {"decision_id": "d1", "after": 20}),
        ("log", {"observations": [an_observation().to_dict()] * 300}),
        ("get_record", {"kind": "recommendation", "id": "long"}),
    )

    assert (len(first["items"]), first["next"], len(rest["items"]), rest["next"]) == (20, 20, 2, None)
    assert (logged["added"], len(logged["ids"]), "first 200 ids" in logged["note"]) == (300, 200, True)
    assert len(json.dumps(record)) < 50_000
    assert "The command line and the HTTP API give all of it" in record["shortened"]


def test_an_agent_proposes_a_call_and_passes_on_a_persons(ledger):
    ledger.gate.save_threshold("judge")
    server = LedgerServer(ledger, allow_writes=True, allow_reviews=True)
    call = {"policy": "judge", "entity_id": "a", "action": "yes", "source": "v1", "metadata": {"text": "t"}}

    hold, unsure = talk(server, ("propose", call | {"confidence": 0.9}), ("propose", call))
    _, listed = talk(
        server, ("review_ruling", {"ruling_id": hold["id"], "human_judgment": "yes"}), ("list_policies", {})
    )

    assert (hold["cause"], hold["metadata"]) == ("not_certified", {"text": "t"})
    assert unsure["error"]["field"] == "confidence"
    assert listed["items"][0]["progress"][0]["labelled"] == 1
