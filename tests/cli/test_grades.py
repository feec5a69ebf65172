import json
import re
import shutil
from pathlib import Path

import click
import pytest

from advice_ledger import JudgmentPair
from advice_ledger.cli import main
from tests.support.builders import a_decision, a_holding_log, a_recommendation, an_observation
from tests.support.postgres import free_port
from tests.support.tampering import tamper


@pytest.fixture
def graded(ledger):
    ledger.add(*a_holding_log())
    ledger.regrade()
    return ledger


def every_command(command=main, path=()):
    yield path, command
    for name, child in getattr(command, "commands", {}).items():
        yield from every_command(child, (*path, name))


@pytest.mark.parametrize(
    "path", [path for path, each in every_command() if not isinstance(each, click.Group)], ids=" ".join
)
def test_each_commands_help_shows_an_example(plain_cli, path):
    example = plain_cli(*path, "--help").stdout.partition("Example")[2]

    assert " ".join(path) in example


def test_a_snapshot_has_one_shape_in_every_command(graded, cli):
    snapshot = cli.json("grade", "d1")

    assert list(snapshot) == ["decision_id", "number", "graded_at", "grade", "evidence"]
    assert cli.json("history", "d1") == [snapshot]
    assert cli.json("grades") == [snapshot | {"stale": False}]
    assert cli.json("grades", "--verdict", "refused") == []


def test_a_verdict_is_never_listed_alone(graded, cli):
    graded.add(
        an_observation(observed_at="2026-03-01", exposed=True), a_decision(id="d2", decided_at="2026-05-01")
    )
    what_if = cli("regrade", "--dry-run").stdout
    cli("regrade")

    for listing in (what_if, cli("grades").stdout, cli("history", "d1").stdout):
        line = next(line for line in listing.splitlines() if "not-holding" in line)
        assert all(part in line for part in ("3 of 3", "2 of 4", "2+ bad after", "not known yet"))
        assert "The bad rate fell" in listing
    assert "adopted, superseded" in cli("grades").stdout
    assert "1 exposed reading added after the decision; superseded by" in cli("history", "d1").stdout


def test_users_text_cannot_drive_the_terminal(ledger, cli):
    nasty = "[red]x\x1b[2J\nnext"
    ledger.add(a_recommendation(subject_id=nasty, text=nasty), a_decision(id=nasty))

    for arguments in (["grade", nasty], ["grades"], ["show", "recommendation", "r1"]):
        shown = cli(*arguments).stdout
        assert r"[red]x\x1b[2J\nnext" in shown
        assert "\x1b" not in shown


def test_flags_win_over_a_checks_settings_which_win_over_the_files(graded, cli):
    Path("advice-ledger.toml").write_text(
        "[grade]\nresult_days = 50\nbaseline_days = 60\npropose_threshold = 3\n"
        "[grade.checks.c]\nresult_days = 70\nbaseline_days = 80\n"
    )

    used = cli.json("grade", "d1", "--baseline-days", 90)["grade"]["thresholds"]

    assert (used["baseline_days"], used["result_days"], used["refute_threshold"]) == (90, 70, 3)


@pytest.mark.parametrize(
    ("content", "words"),
    [
        (
            "[grade]\nresult_day = 1",
            "advice-ledger.toml, [grade]: settings has no field 'result_day'; did you mean",
        ),
        (
            "[grade.checks.c]\nresult_days = 0",
            "advice-ledger.toml, check 'c': result_days must be at least 1",
        ),
        ("[grades]", "unknown section 'grades'"),
        ("grade = 1", "must be a table"),
        ("[grade", "not valid TOML"),
    ],
)
def test_a_mistake_in_the_settings_file_is_placed(plain_cli, content, words):
    Path("advice-ledger.toml").write_text(content)

    assert words in plain_cli("grades", exit_code=1).stderr


def test_records_are_retracted_corrected_and_filled_in(graded, cli):
    graded.add(JudgmentPair(id="p", engine_judgment="keep"))

    cli("--actor", "ops", "retract", "observation", "o1", "--reason", "unplugged")
    cli("correct", "observation", "o6", "--set", "state=good", "--set", "value=2.5", "--reason", "misread")
    cli("fill-in", "p", "--later-outcome", "drop")

    assert cli.json("show", "observation", "o1")[0]["retracted_by"] == "ops"
    assert [each["record"]["value"] for each in cli.json("show", "observation", "o6")] == [None, 2.5]
    assert cli.json("show", "pair", "p")[-1]["record"]["later_outcome"] == "drop"
    for change, words in [
        ("id=o2", "identifies"),
        ("value=high", "must be a number"),
        ("stat=x", "did you mean"),
    ]:
        assert (
            words in cli("correct", "observation", "o6", "--set", change, "--reason", "r", exit_code=1).stderr
        )


def test_erase_asks_first(graded, cli):
    cli("erase", "s", "--reason", "asked", input="n\n", exit_code=1)
    cli("erase", "s", "--reason", "asked", input="", exit_code=1)
    assert len(graded.grades()) == 1

    cli("erase", "s", "--reason", "asked", input="y\n")

    assert graded.grades() == []
    assert "observations: 6" in cli("erasures").stdout
    assert cli.json("verify")["ok"]


def test_verify_exits_1_and_names_the_snapshot(graded, cli, engine):
    tamper(engine, "ledger_observations", "UPDATE {} SET state = 'good'")

    assert "d1" in cli("verify", exit_code=1).stdout


def test_an_unknown_id_is_one_line_on_standard_error(graded, cli):
    result = cli("grade", "d11", exit_code=1)

    assert (result.stdout, result.stderr) == ("", "Error: there is no decision 'd11'; did you mean 'd1'?\n")


@pytest.mark.parametrize(
    ("url", "words"),
    [
        ("postgres://me:hunter2@127.0.0.1:{port}/db", "cannot connect to postgresql://me:***@127.0.0.1"),
        ("postgresql://127.0.0.1:{port}/db?password=hunter2", "cannot connect"),
        ("postgresql://me:x@hunter2@127.0.0.1:{port}/db", "%40"),
        ("postgresql://me:hunter2@127.0.0.1:port/db", "cannot be read"),
        ("hunter2", "cannot be read"),
        ("mysql://me:hunter2@127.0.0.1/db", "not supported"),
        ("sqlite:///no/such/folder/x.db", "cannot connect"),
        ("sqlite:///notes.txt", "not a database"),
    ],
)
def test_an_unusable_database_is_one_line_without_the_password(plain_cli, url, words):
    Path("notes.txt").write_text("These are somebody's notes, and must stay as they are. " * 5)

    message = plain_cli("--db", url.format(port=free_port()), "db", "upgrade", exit_code=1).stderr

    assert words in message
    assert ("hunter2" in message, message.count("\n")) == (False, 1)


def test_db_status_follows_db_upgrade(plain_cli):
    assert plain_cli.json("db", "status", exit_code=1)["state"] == "missing"
    plain_cli("db", "upgrade")
    assert "up to date" in plain_cli("db", "status").stdout


def test_help_shows_the_everyday_commands_and_says_how_to_see_the_rest(plain_cli):
    def listed(flag):
        return set(re.findall(r"^  ([a-z][a-z-]+)  +[A-Z]", plain_cli(flag).stdout, re.MULTILINE))

    assert {"import", "answers", "gate"} <= listed("--help")
    assert len(listed("--help")) <= 13
    assert "advice-ledger --help-all" in plain_cli("--help").stdout
    assert listed("--help-all") == set(main.commands)


def test_the_demo_shows_every_verdict_and_a_change_in_a_ledger_of_its_own(plain_cli, demo_file):
    shown = demo_file.with_suffix(".txt").read_text()
    story = ["--db", f"sqlite:///{shutil.copy(demo_file, 'story.db')}"]

    assert "made-up" in shown
    verdicts = {each["grade"]["verdict"] for each in json.loads(plain_cli(*story, "grades", "--json").stdout)}
    assert verdicts == {"holding", "not-holding", "refused"}
    history = plain_cli.json(*story, "history", "dec-pump-7")
    assert [each["grade"]["verdict"] for each in history] == ["holding", "holding", "not-holding"]
    plain_cli(*story, "verify")
    assert "exists" in plain_cli("demo", "--file", "story.db", exit_code=1).stderr
