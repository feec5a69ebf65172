"""`accuracy`, `compare` and `review sample` give the same answers at every front door."""

from pathlib import Path

import anyio
import pytest

from advice_ledger import JudgmentPair
from advice_ledger.mcp.server import LedgerServer
from tests.support.serving import client_for


@pytest.fixture
def url(sqlite_url):
    """The front doors hold no SQL."""
    return sqlite_url


def log(ledger):
    ledger.add(
        *(
            JudgmentPair(
                id=f"{source}-{case}",
                source=source,
                engine_judgment="no" if source == "new" and case < 3 else "yes",
                human_judgment="yes" if source == "old" else None,
                confidence=0.9,
                judged_at=f"2026-0{1 + case % 2}-10T00:00:00Z",
                metadata={"case_id": case},
            )
            for source in ("old", "new")
            for case in range(20)
        )
    )


def test_the_commands_lead_with_the_answer_and_say_what_is_missing(cli, ledger):
    assert "no judgment pairs yet" in cli("accuracy").stdout
    log(ledger)

    assert "No random label speaks for the other 20" in cli("accuracy").stdout
    assert (
        "right about 100.0% of the time (95% interval 83.9% to 100.0%)"
        in cli("accuracy", "--source", "old").stdout
    )
    assert "only 'old' was right on 3, and only 'new' on 0" in cli("compare", "old", "new").stdout
    assert "Drew 5 of 20 waiting pairs as 'sample-1'" in cli("review", "sample", 5, "--source", "new").stdout
    assert [each["waiting"] for each in cli.json("review", "samples")] == [5]
    cli("accuracy", "--every", "month", "--plot", "trend.svg")
    assert "Accuracy by month" in Path("trend.svg").read_text()
    for command in ("accuracy", "calibration", "divergence"):
        chart = cli(command, "--source", "old", "--every", "month").stdout.partition("Trend of")[2]
        assert "2026-02" in chart
        assert "---o" in chart or "o---" in chart


def test_the_command_the_route_and_the_tool_agree_with_python(cli, ledger):
    with client_for(ledger) as client:
        log(ledger)
        server = LedgerServer(ledger, allow_writes=True)

        def tool(name, **arguments):
            return anyio.run(server.call_tool, name, arguments).structured_content

        for name in ("accuracy", "calibration", "divergence"):
            expected = getattr(ledger, name)(every="month", group_by="source").to_dict()
            assert cli.json(name, "--every", "month", "--group-by", "source") == expected
            assert client.get(f"/api/v1/{name}?every=month&group_by=source").json() == expected
            assert tool(name, every="month", group_by="source")["overall"] == expected["overall"]
        expected = ledger.compare("old", "new").to_dict()
        assert (
            cli.json("compare", "old", "new")
            == client.get("/api/v1/compare?first=old&second=new").json()
            == expected
        )
        assert tool("compare", first="old", second="new")["worse"] == expected["worse"]

        drawn = client.post("/api/v1/reviews/samples", json={"size": 4, "seed": 1}).json()
        assert (len(drawn["ids"]), drawn["sample"]["chance"], tool("draw_sample", size=8)["chance"]) == (
            4,
            0.2,
            0.5,
        )
        assert [each["size"] for each in client.get("/api/v1/reviews/samples").json()["items"]] == [8, 4]


def test_every_front_door_draws_by_word_and_queues_a_comparison(cli, ledger):
    with client_for(ledger) as client:
        ledger.add(
            *(
                JudgmentPair(source=source, engine_judgment=word, metadata={"case_id": case})
                for source, word in (("old", "yes"), ("new", "no"))
                for case in range(9)
            )
        )
        server, both = LedgerServer(ledger, allow_writes=True), {"first": "old", "second": "new", "queue": 1}
        by_word = {"size": 2, "by": "engine_judgment"}

        assert "add: --queue 9" in cli("compare", "old", "new").stdout
        assert "Queued 1 disagreement." in cli("compare", "old", "new", "--queue", 1).stdout
        assert client.post("/api/v1/compare/queue", json=both).json()["can_queue"] == 7
        assert len(anyio.run(server.call_tool, "queue_disagreements", both).structured_content["queued"]) == 1
        assert "from 2 words" in cli("review", "sample", 2, "--by", "engine_judgment").stdout
        assert (
            client.post("/api/v1/reviews/samples", json=by_word).json()["sample"]["by"] == "engine_judgment"
        )
        assert len(anyio.run(server.call_tool, "draw_sample", by_word).structured_content["words"]) == 2


@pytest.mark.parametrize("name", ["accuracy", "calibration", "divergence"])
def test_every_door_splits_with_by_or_its_old_name_and_warns_of_an_unknown_source(cli, ledger, name):
    log(ledger)
    analyse, server = getattr(ledger, name), LedgerServer(ledger)
    wanted = analyse(by="metadata.case_id").to_dict()
    (unknown,) = analyse(source="olde").warnings

    assert len(wanted["groups"]) == 20
    assert analyse(group_by="metadata.case_id").to_dict() == wanted
    assert unknown.message == "No call has the source 'olde'; did you mean 'old'?"
    assert analyse(source="old", group="none").warnings == ()
    assert unknown.message in cli(name, "--source", "olde").stdout
    assert "--group-by" not in cli(name, "--help").stdout
    assert analyse().describe().endswith(".")
    with client_for(ledger) as client:
        for key in ("by", "group_by"):
            assert cli.json(name, f"--{key.replace('_', '-')}", "metadata.case_id") == wanted
            assert client.get(f"/api/v1/{name}?{key}=metadata.case_id").json() == wanted
            told = anyio.run(server.call_tool, name, {key: "metadata.case_id"}).structured_content
            assert len(told["groups"]) == 20
        assert "unknown_source" in client.get(f"/api/v1/{name}?source=olde").raise_for_status().text
        assert "did you mean" in client.get(f"/{name}?source=olde").raise_for_status().text
        assert client.get(f"/api/v1/{name}?by=source&group_by=group").status_code == 422
