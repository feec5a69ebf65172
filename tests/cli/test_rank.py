from pathlib import Path

import pytest

from advice_ledger import ranking_confidence
from tests.support.cases import a_record


def test_sources_are_ranked_by_their_track_records(ledger, cli):
    ledger.add(*a_record("a", "ssfs"), *a_record("b", "ssss"), *a_record("thin", "s"), *a_record(None, "ss"))
    scores = [{"id": "a", "score": 0.75}, {"id": "b", "score": 1}, {"id": "thin", "score": None}]
    flags = ("--half-life-days", 0, "--saturation-runs", 4)

    text = cli("rank", *flags).stdout

    assert ranking_confidence(scores).to_dict().items() <= cli.json("rank", *flags).items()
    assert text.startswith("Clear winner: b\n")
    assert "thin: No score: it needs 2 more" in text
    assert "Not ranked: 2 verdicts with no source." in text
    assert cli("rank", *flags, "--threshold", 0.3).stdout.startswith("No clear winner. Shortlist: b and a\n")


def test_an_empty_ledger_has_no_winner(cli):
    assert cli("rank").stdout.startswith("No winner\n")


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("scores.csv", "id,score\na,0.5\nb,0.52\nc,\nd,NaN\ne,-inf\n"),
        ("scores.csv", "ID;Score;Note\na;0,5;\nb;0,52;\nc;NA;\nd;;x\ne;Infinity;\n"),
        (
            "scores.json",
            '[{"id": "a", "score": 0.5}, {"id": "b", "score": 0.52}, {"id": "c", "score": null}, '
            '{"id": "d"}, {"id": "e", "score": NaN}]',
        ),
    ],
)
def test_a_file_is_ranked_without_a_ledger_and_its_unusable_scores_come_last(plain_cli, name, content):
    Path(name).write_text(content)
    scores = [
        {"id": id, "score": score} for id, score in zip("abcde", [0.5, 0.52, None, None, None], strict=True)
    ]

    assert plain_cli.json("rank", name) == ranking_confidence(scores).to_dict()
    assert [each.name for each in Path().iterdir()] == [name]


def test_columns_can_be_named_and_names_stay_text(plain_cli):
    table = "model,auc\n[b]x\x1b[2J,0.9\ny,0.7\n"

    text = plain_cli("rank", "-", "--id-column", "model", "--score-column", "auc", input=table).stdout

    assert text.startswith("Clear winner: [b]x\\x1b[2J\n")
    assert "\x1b" not in text
    assert "does not show that the leader is right" in text


def test_an_ambiguous_decimal_mark_is_asked_for_and_then_obeyed(plain_cli):
    table = "id;score\na;1,234\nb;2\n"

    assert "--decimal" in plain_cli("rank", "-", input=table, exit_code=1).stderr
    assert [plain_cli.json("rank", "-", "--decimal", mark, input=table)["lead"] for mark in ".,"] == [
        "a",
        "b",
    ]


def test_scores_too_far_apart_for_a_float_still_give_json(plain_cli):
    assert plain_cli.json("rank", "-", input="id,score\na,1e308\nb,-1e308\n")["margin"] > 1e308


@pytest.mark.parametrize(
    ("content", "flags", "exit_code", "message"),
    [
        ("id,score\na,1\nb,high\n", [], 1, "line 3, column 'score'"),
        ("id,points\na,1\n", [], 1, "no column 'score'; its columns are 'id' and 'points'"),
        ("id,score\na,1\n", ["--threshold", "-1"], 1, "threshold must be at least 0"),
        ("id,score\na,1\n", ["--shortlist-band", "nan"], 1, "shortlist_band must be a number"),
        ("id,score\na,1\n", ["--by", "check"], 2, "--by is for the ledger's track records"),
    ],
)
def test_a_mistake_is_named(plain_cli, content, flags, exit_code, message):
    assert message in plain_cli("rank", "-", *flags, input=content, exit_code=exit_code).stderr


def test_a_long_file_lists_its_best_and_a_longer_one_is_refused(plain_cli, monkeypatch):
    monkeypatch.setattr("advice_ledger.files.scores.MOST_SCORES", 5)
    monkeypatch.setattr("advice_ledger.cli.track_records._ENTRIES_SHOWN", 3)
    table = "id,score\n" + "".join(f"item{n},{n}\n" for n in range(5))

    assert "These are the first 3 of 5" in plain_cli("rank", "-", input=table).stdout
    assert "more than 5 rows" in plain_cli("rank", "-", input=f"{table}last,1\n", exit_code=1).stderr


def test_records_and_rankings_describe_themselves(ledger):
    ledger.add(*a_record("a", "ssfs"), *a_record("b", "s"))
    ranking = ledger.rank(track_record_settings={"half_life_days": 0, "saturation_runs": 4})

    assert ranking.describe() == "No winner. Only 'a' has a score, so it has no rival to beat."
    assert (
        ranking.track_records[0]
        .describe()
        .startswith("For 'a', 3 of 4 adopted decisions with a verdict held, for a score of 0.750.")
    )
