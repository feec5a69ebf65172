import json
from pathlib import Path

from tests.support.shared import DATA, needs_shared

CERTIFY = ("gate", "certify", "judge", "--max-risk", 0.15)


def write_calls(count):
    rows = [f"{n},yes,{'yes' if n >= count // 4 else 'no'},{n / count}" for n in range(count)]
    Path("calls.csv").write_text("\n".join(["id,engine_judgment,human_judgment,confidence", *rows]))


def test_two_commands_lead_from_a_csv_to_a_threshold_that_acts(cli):
    def propose(confidence, source="v1"):
        case = ("--metadata", '{"text": "Is it so?"}')
        return cli(
            "gate", "propose", "judge", "a", "yes", "--confidence", confidence, "--source", source, *case
        ).stdout

    write_calls(100)
    cli("import", "calls.csv")

    said = cli(*CERTIFY, "--source", "v1").stdout

    assert "at a confidence of 0.2 or more, at most 15% of acts are wrong" in said
    assert "were taken to be the calls of 'v1'" in said
    assert [propose(0.2)[:4], propose(0.19)[:4]] == ["ACT ", "HOLD"]
    assert "text: Is it so?" in propose(1, "v2")
    assert "no calls from the source 'v3'" in cli(*CERTIFY, "--source", "v3", exit_code=1).stderr
    shown = cli("gate", "show", "judge").stdout
    assert "It covers 'yes' from 'v1'" in shown
    assert "'v2': 0 labelled and 1 pending. Certifying a risk of 15% takes at least 44 more labels" in shown


def test_what_is_missing_is_named(plain_cli):
    write_calls(20)
    plain_cli("import", "calls.csv")

    assert "give the source (--source)" in plain_cli(*CERTIFY, exit_code=1).stderr
    assert "Label at least 24 more" in plain_cli(*CERTIFY, "--source", "v1").stdout
    assert "needs a confidence" in plain_cli("gate", "propose", "judge", "a", "yes", exit_code=1).stderr
    terms = plain_cli.json("gate", "save-threshold", "t", "--truth", "outcome", "--settle-days", 30)["terms"]
    assert terms == {"truth": "outcome", "settle_days": 30, "no_news_is_good": False}
    assert plain_cli.json("gate", "save-threshold", "t")["terms"] == terms


@needs_shared
def test_a_real_judge_earns_a_threshold(plain_cli):
    plain_cli("import", next((DATA / "llm-judges").glob("*.csv")))

    learned = plain_cli.json(*CERTIFY, "--source", "gpt-4-turbo")

    assert learned["certificate"]["act_rate"] == 0.68


def test_limits_are_typed_as_word_and_share_and_a_break_is_shown_first(plain_cli):
    write_calls(300)
    plain_cli("import", "calls.csv")
    certify = ("gate", "certify", "judge", "--source", "v1", "--max-risk")
    for mistake, message in [
        (("5%",), "such as 0.05"),
        (("yes=0.1", "--max-risk", "0.2"), "with its word"),
        (("yes=0.1", "--max-risk", "yes=0.2"), "only once"),
        (("0.1", "--max-missed", "0.2"), "with its word"),
    ]:
        assert message in plain_cli(*certify, *mistake, exit_code=2).stderr

    said = plain_cli(*certify, "yes=0.1", "--max-missed", "no=0.3").stdout
    plain_cli("gate", "set", "judge", "--audit-rate", 1, "--unwatched-days", 3, "--hold-unwatched")
    for _ in range(4):
        asked = plain_cli(
            "gate", "propose", "judge", "a", "yes", "--confidence", 1, "--source", "v1", "--json"
        )
        ruling = json.loads(asked.stdout)
        plain_cli("gate", "review", ruling["id"], "--human-judgment", "no")

    assert "at most 10% of 'yes' acts are wrong. Of the cases whose truth is 'no'" in said
    assert plain_cli("gate", "show", "judge").stdout.splitlines()[1].startswith("CERTIFICATE BROKEN")
    assert "is broken" in plain_cli("gate", "show").stderr
    explained = plain_cli("gate", "explain", ruling["id"]).stdout
    assert f"made at {ruling['recorded_at']}" in explained
    assert "was in force, and is now broken" in explained
    assert "at most 10% of 'yes' acts are wrong" in explained
