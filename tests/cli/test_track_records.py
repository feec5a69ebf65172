import re

from advice_ledger.cli.track_records import track_record
from advice_ledger.track_record import TrackRecordSettings, score_history
from tests.support.cases import a_record
from tests.support.runs import NOW, SCORING, history
from tests.support.shared import DATA, needs_shared

TODAY = ("--now", NOW.date())


def test_json_is_the_pure_score_for_each_group(ledger, cli):
    ledger.add(*a_record("model", "sfss"))
    flags = ("--posture", "suppress", "--half-life-days", 30, "--saturation-runs", 4)

    [printed] = cli.json("track-record", "--by", "check", *flags, *TODAY)

    score = score_history(history("sfss"), SCORING | {"posture": "suppress"})
    assert (printed["group"], printed["confidence"], printed["sample"]) == (
        "c",
        score.confidence,
        score.sample,
    )


def test_the_text_explains_whatever_needs_attention(ledger, cli):
    ledger.add(*a_record("sinking", "ssss" + "f" * 10), *a_record("new", "s"), *a_record("trial", "sss"))

    text = cli("track-record", "--pool-with", "trial", *TODAY).stdout

    assert re.search(r"sinking .* 4 of 14 .* retire, drifting", text)
    assert "Getting worse: 0% of the last 10 held, against 29% of all. Consider retiring it" in text
    assert "new: No score: it needs 2 more adopted decisions with a verdict. Pooled with 3 borrowed" in text
    assert "trial: On probation for 2 more verdicts." in text
    assert "18 decisions whose saved grade is missing or stale" in text
    ledger.regrade()
    assert "stale" not in cli("track-record").stdout


def test_an_empty_ledger_has_no_records_and_a_negative_option_is_an_error(cli):
    assert cli.json("track-record") == []
    assert "no decisions" in cli("track-record").stdout
    assert (
        "half_life_days must be at least 0" in cli("track-record", "--half-life-days", -1, exit_code=1).stderr
    )


def test_the_help_gives_each_settings_real_default():
    helps = {option.name: getattr(option, "help", None) for option in track_record.params}

    for name, default in TrackRecordSettings().to_dict().items():
        assert helps[name].endswith(f"({str(default).removesuffix('.0')}).")


@needs_shared
def test_castle_doctrine_has_a_record_straight_after_import(cli):
    cli("import", DATA / "castle-doctrine")

    [record] = cli.json("track-record", "--by", "check", "--half-life-days", 0)

    assert (record["successes"], record["runs"], record["refused"], record["dismissed"]) == (12, 18, 3, 29)
    assert "try --by check" in cli("track-record").stdout
