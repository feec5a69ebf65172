import json
from pathlib import Path

import pytest

from tests.gate.support import FRAUD, evidence

IMPLIES = ("--implies", "block=fraud", "--implies", "approve=honest")
BY_DEVICE = ("--nodes", "accounts.csv", "--link-by", "device")
COLUMNS = "n,density,density_cutoff,degree,agreement,action,correct\n"


@pytest.fixture(autouse=True)
def accounts(_away_from_real_ledgers):
    """Two rings of 70 accounts, each with one exception, and a new account in the first."""
    rows = [f"a{n},{'fraud' if (n < 70) != (n % 70 == 0) else 'honest'},d{n // 70}" for n in range(140)]
    Path("accounts.csv").write_text("\n".join(["ID,Label,Device", *rows, "new,,d0"]))


def test_try_reports_acts_errors_and_holds_and_saves_nothing(plain_cli):
    trial = plain_cli.json("gate", "try", FRAUD, *BY_DEVICE, *IMPLIES)
    strict = plain_cli("gate", "try", FRAUD, *BY_DEVICE, *IMPLIES, "--min-support", 1).stdout

    assert (trial["acts"], trial["judged_acts"], trial["wrong_acts"]) == (141, 140, 2)
    assert "acts on 2 of 141 proposals (1.42%)" in strict
    assert ["support", "139"] in [line.split() for line in strict.splitlines()]
    assert [path.name for path in Path().iterdir()] == ["accounts.csv"]


def test_try_reads_a_policy_edges_and_proposals_from_files(plain_cli):
    Path("fraud.policy").write_text(FRAUD)
    Path("edges.csv").write_text("weight,Source,Target\n1,a1,a2\n1,a2,a3\n")
    Path("proposals.jsonl").write_text('{"id": "a2", "event": "clean", "score": 0.1}')

    files = ("--nodes", "accounts.csv", "--edges", "edges.csv", "--proposals", "proposals.jsonl")
    trial = plain_cli.json("gate", "try", "fraud.policy", *files, *IMPLIES)

    assert (trial["proposals"], trial["error_among_acts"], trial["holds_by_check"]["support"]) == (1, None, 1)


def test_a_trials_history_can_be_learned_from_and_the_settings_tried(plain_cli):
    plain_cli("gate", "try", FRAUD, *BY_DEVICE, *IMPLIES, "--write-history", "past.jsonl")
    learned = plain_cli.json("gate", "learn", "--history", "past.jsonl", "--max-risk", 0.001)
    Path("learned.json").write_text(json.dumps(learned))

    trial = plain_cli.json("gate", "try", FRAUD, *BY_DEVICE, *IMPLIES, "--settings", "learned.json")

    assert (learned["provenance"]["testing_cases"], trial["holds_by_cause"]) == (
        70,
        {"holding_everything": 141},
    )
    assert not Path("advice-ledger.db").exists()


def test_the_whole_loop_from_the_command_line(cli):
    Path("past.csv").write_text(COLUMNS + "40,0.6,0.08,23.4,0.8,block,yes\n" * 120)
    cli("gate", "save", "fraud", FRAUD)

    hold = cli.json(
        "gate", "decide", "fraud", "new", "clean", *BY_DEVICE, "--implied-label", "honest", "--key", "k"
    )
    reviewed = cli(
        "gate", "review", hold["id"], "--human-judgment", "block", "--later-outcome", "block"
    ).stdout
    assert "proposing 'approve' was wrong" in reviewed
    assert "The gate held 'approve' for a person" in cli("gate", "explain", hold["id"]).stdout
    assert "needs 59 acted-on cases" in cli("gate", "learn", "fraud", "--max-risk", 0.05, "--dry-run").stdout
    assert "not certified" in cli("gate", "show").stdout

    cli("gate", "learn", "fraud", "--max-risk", 0.05, "--history", "past.csv")
    assert "at most 5% of acts are wrong, stands" in cli("gate", "show", "fraud").stdout
    assert cli.json("gate", "reset", "fraud", "new") == {"reset": 1}
    assert (
        "ACT block"
        in cli("gate", "decide", "fraud", "new", "suspicious", "--evidence", json.dumps(evidence())).stdout
    )
    assert [each["outcome"] for each in cli.json("gate", "rulings", "--entity", "new")] == ["act", "hold"]
    assert cli.json("gate", "set", "fraud", "--hold", "an incident")["hold_reason"] == "an incident"
    assert cli.json("gate", "set", "fraud", "--release")["hold_reason"] is None


def test_users_text_cannot_drive_the_terminal(plain_cli):
    plain_cli("gate", "save", "p\x1b[2J", FRAUD)

    decided = plain_cli(
        "gate", "decide", "p\x1b[2J", "[red]a\x1b", "e\x07", "--evidence", json.dumps(evidence())
    )

    for output in (decided.stdout, plain_cli("gate", "rulings").stdout):
        assert r"[red]a\x1b" in output
        assert not {"\x1b", "\x07"} & set(output)


def test_saving_a_policy_that_can_never_act_warns(plain_cli):
    assert "can loop forever" in plain_cli("gate", "save", "p", "(test(ping))*").stderr


LEARN = ("learn", "--max-risk", 0.05, "--history", "bad.csv")
EDGES = ("try", FRAUD, "--nodes", "accounts.csv", "--edges", "bad.csv")
NODES = ("try", FRAUD, "--nodes", "bad.csv", "--link-by", "device")


@pytest.mark.parametrize(
    ("arguments", "content", "message"),
    [
        (
            LEARN,
            COLUMNS + "4,0.6,0.1,2,1,x,yes\n4,7,0.1,2,1,x,yes",
            "line 3, column 'density': density must be from 0",
        ),
        (LEARN, COLUMNS + "4,0.6,0.1,2,NaN,x,yes", "line 2, column 'agreement'"),
        (LEARN, COLUMNS + "4,0.6,0.1,2,1,x,maybe", "line 2, column 'correct'"),
        (LEARN, COLUMNS + "4,0.6,0.1,2,1,x,NA", "line 2, column 'correct'"),
        (LEARN, "action,correct\nx,yes", "line 2: evidence needs n"),
        (EDGES, "a,b\na1,a2\na1,zz", "line 3, column 'b': the case 'zz' is not among the nodes"),
        (EDGES, "x,y\na1,a2", "it needs the columns 'a' and 'b'"),
        (NODES, "id,label,device\na,x,1\na,y,2", "line 3, column 'id': the case 'a' is listed twice"),
        (NODES, "id,label,phone\na,x,1", "it has no column 'device'"),
        (("save", "p", "bad.csv"), "test(a) ;\n act x", "line 2, column 6: expected '('"),
        (("save", "p", "missing.policy"), "", "there is no such file"),
        (("decide", "p", "a", "e", "--evidence", "{n: 1}"), "", "evidence is not valid JSON"),
        (("try", FRAUD, *BY_DEVICE, *IMPLIES, "--write-history", "bad.csv"), "mine", "File exists"),
    ],
)
def test_bad_input_is_named_and_nothing_is_written(plain_cli, arguments, content, message):
    Path("bad.csv").write_text(content)

    assert message in plain_cli("gate", *arguments, exit_code=1).stderr
    assert (Path("bad.csv").read_text(), Path("advice-ledger.db").exists()) == (content, False)


@pytest.mark.parametrize(
    "arguments",
    [
        ("try", FRAUD, "--nodes", "accounts.csv"),
        ("try", FRAUD, *BY_DEVICE, "--implies", "block"),
        ("learn", "--max-risk", 0.05),
        ("decide", "p", "a", "e"),
        ("decide", "p", "a", "e", "--evidence", "{}", "--score", 0),
        ("reset", "p"),
        ("set", "p"),
        ("review", "id"),
    ],
)
def test_an_incomplete_command_is_bad_usage(plain_cli, arguments):
    assert "Usage:" in plain_cli("gate", *arguments, exit_code=2).stderr


def test_a_guess_about_a_files_encoding_is_reported(plain_cli):
    files = {
        "nodes.csv": "id,label\nZoë,fraud\nb,honest\n",
        "edges.csv": "a,b\nZoë,b\n",
        "proposals.csv": "id,event\nZoë,clean\n",
        "scores.csv": "id,score\nZoë,1\n",
    }
    for name, content in files.items():
        Path(name).write_text(content, encoding="cp1252")

    graph = ("--nodes", "nodes.csv", "--edges", "edges.csv", "--proposals", "proposals.csv")
    said = plain_cli("gate", "try", FRAUD, *graph, *IMPLIES).stderr + plain_cli("rank", "scores.csv").stderr

    assert [name for name in files if f"Warning: {name}: it is not UTF-8" in said] == list(files)
