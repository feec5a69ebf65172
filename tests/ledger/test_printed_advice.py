"""Following a warning to the letter mends the figure, and stores nothing twice."""

import re
import shlex
from pathlib import Path

import pytest

from advice_ledger import JudgmentPair, compute_divergence
from tests.support.builders import a_decision, a_recommendation


def save(name, header, rows):
    Path(name).write_text("\n".join([header, *rows]) + "\n")
    return name


def readings(*states):
    rows = [f"pump,leak,2026-01-{day:02},{state}" for day, state in enumerate(states, 25)]
    return save("readings.csv", "subject_id,check_key,observed_at,state", rows)


def baseline(ledger):
    window = ledger.grade("d").grade.baseline
    return window.bad, window.observations


@pytest.fixture
def decided(ledger):
    ledger.add(
        a_recommendation(id="r", subject_id="pump", check_key="leak"),
        a_decision(id="d", recommendation_id="r", decided_at="2026-02-01"),
    )
    return ledger


def test_edited_readings_without_ids_are_pointed_out_and_settled(decided):
    def looks_edited(*states):
        return [each for each in decided.import_files(readings(*states)).warnings if "like edits" in each]

    assert looks_edited("bad", "bad") == looks_edited("bad", "bad", "bad") == []
    [warning] = looks_edited("good", "bad", "bad")
    assert ("of 1 stored observation" in warning, "--update" in warning) == (True, True)
    assert baseline(decided) == (3, 4)

    decided.import_files("readings.csv", update=True)
    assert baseline(decided) == (2, 3)

    decided.import_files(readings("bad", "bad"), update=True)
    assert baseline(decided) == (3, 3)
    assert decided.verify().ok


def test_setting_the_exposure_flag_as_advised_stores_no_reading_twice(decided):
    [warning] = decided.import_files(readings("bad", "bad", "good")).warnings
    assert "--update --set exposed=true" in warning

    again = decided.import_files("readings.csv", update=True, mapping={"set": {"exposed": True}})

    assert baseline(decided) == (2, 3)
    assert [each[:32] for each in again.warnings] == ["retracted 3 earlier observations"]


def test_an_edited_decision_without_an_id_replaces_the_old_one(ledger):
    ledger.add(a_recommendation(id="r"))
    for status in ("adopted", "dismissed"):
        path = save("decisions.csv", "recommendation_id,status,decided_at", [f"r,{status},2026-02-01"])
        warnings = ledger.import_files(path, update=True).warnings

    assert warnings[0].startswith("retracted 1 earlier decision")
    assert ledger.verify().ok


@pytest.mark.parametrize(
    ("rows", "disagreements", "error"),
    [
        (["1,1.0,0.9"] * 9 + ["0,1.0,0.9", "0,,0.9"], 1, 0),
        (["keep,keep,1", "drop,drop,1", "keep,nan,1"], 0, 0),
        (["0,0,0.1"] * 9 + ["0,1,0.1"] + ["1,1,0.8"] * 4 + ["1,0,0.8"], 2, 0),
    ],
)
def test_the_flags_that_an_import_prints_mend_every_analysis(cli, ledger, rows, disagreements, error):
    numbered = [f"{number},{row}" for number, row in enumerate(rows)]
    path = save("pairs.csv", "id,engine_judgment,human_judgment,confidence", numbered)
    [warning] = ledger.import_files(path).warnings
    assert warning.removeprefix("pairs.csv: ") in [caveat.message for caveat in ledger.calibration().warnings]

    cli("import", path, *shlex.split(re.search(r"--update( --\S+ \S+)+", warning)[0]))

    assert ledger.divergence().overall.divergent_count == disagreements
    assert ledger.calibration().overall.expected_calibration_error == pytest.approx(error)
    assert "--update" not in str(ledger.calibration().warnings)


def test_one_groups_foreign_words_are_not_hidden_by_the_others():
    said = [("a", "pass", "pass"), ("a", "fail", "fail"), ("b", "ok", "pass"), ("b", "no", "fail")] * 5
    pairs = [
        JudgmentPair(group=group, engine_judgment=own, human_judgment=other) for group, own, other in said
    ]

    [caveat] = compute_divergence(pairs).warnings

    assert caveat.message.startswith("For 'b': The engine's words ('no', 'ok')")


def follow(cli, path, warning):
    """Import again with the flags that a warning prints."""
    flags = re.search(r"--update( --map ('[^']*'|\S+))+", warning)[0]
    cli("import", path, *shlex.split(flags))


def agreement(ledger):
    overall = ledger.divergence().overall
    return overall.comparable_pairs - overall.divergent_count, overall.comparable_pairs


@pytest.mark.parametrize(
    ("odd", "compared"),
    [
        (["Leak,Skip", "Dry,Skip", "Dry,can’t tell"], 16),  # noqa: RUF001
        (["Leak,passer"], 16),
        (['Leak,"{""choices"": [""Leak""]}"', 'Dry,"[""dry""]"', "Dry,DRY."], 19),
    ],
)
def test_the_printed_flags_mend_labels_that_are_skipped_or_wrapped(cli, ledger, odd, compared):
    rows = [f"{number},{row}" for number, row in enumerate(["Leak,Leak", "Dry,Dry"] * 8 + odd)]
    path = save("pairs.csv", "id,engine_judgment,human_judgment", rows)
    [warning] = ledger.import_files(path).warnings

    follow(cli, path, warning)

    assert agreement(ledger) == (compared, compared)


@pytest.mark.parametrize("column", ["ticket", "judged_at"])
def test_edited_pairs_without_ids_are_pointed_out_and_settled(ledger, column):
    def version(wrong, days=20):
        rows = [f"2026-01-{day + 1:02},a,{'ab'[day in wrong]}" for day in range(days)]
        return save("pairs.csv", f"{column},engine_judgment,human_judgment", rows)

    def edits(path):
        return [each for each in ledger.import_files(path).warnings if "without ids" in each]

    assert edits(version(range(14, 20), days=18)) == edits(version(range(14, 20))) == []
    [warning] = edits(version([]))
    assert ("of 6 stored pairs" in warning, "--update" in warning, agreement(ledger)) == (
        True,
        True,
        (20, 26),
    )

    [retracted] = ledger.import_files("pairs.csv", update=True).warnings

    assert (retracted[:25], agreement(ledger)) == ("retracted 6 earlier pairs", (20, 20))


@pytest.mark.parametrize(
    ("first", "second"),
    [
        (["x,a,a", "x,a,b", "y,a,b"], ["x,a,a", "x,a,a", "y,a,a"]),
        (["1,a,a", "2,a,b", "3,a,a"], ["1,a,a", "2 (mended),a,a", "3,a,a"]),
    ],
)
def test_pairs_whose_edits_cannot_be_followed_get_a_warning_and_none_is_retracted(ledger, first, second):
    header = "note,engine_judgment,human_judgment"
    ledger.import_files(save("pairs.csv", header, first))

    imported = ledger.import_files(save("pairs.csv", header, second))
    ledger.import_files("pairs.csv", update=True)

    assert "If those were edited, old and new now both count" in imported.warnings[0]
    assert agreement(ledger)[1] == 3 + imported.added


@pytest.mark.parametrize("together", [True, False])
@pytest.mark.parametrize(
    ("field", "header", "row"),
    [
        ("check_key", "subject_id,observed_at,state", "s,2026-01-01,bad"),
        ("subject_id", "check_key,observed_at,state", "c,2026-01-01,bad"),
        ("source", "engine_judgment", "a"),
        ("group", "engine_judgment", "a"),
        ("id", "engine_judgment", "a"),
    ],
)
def test_names_that_differ_only_by_case_get_a_warning(ledger, together, field, header, row):
    rows = [f"leak,{row}", f"LEAK,{row}"]
    if not together:
        assert ledger.import_files(save("a.csv", f"{field},{header}", [rows.pop(0)])).warnings == []

    [warning] = ledger.import_files(save("b.csv", f"{field},{header}", rows)).warnings

    assert warning.endswith(f"--map {field}:LEAK=leak")


def test_a_source_that_was_mended_as_advised_is_not_warned_of_again(cli, ledger):
    path = save("pairs.csv", "id,engine_judgment,source", ["1,a,gpt", "2,a,GPT"])
    follow(cli, path, ledger.import_files(path).warnings[0])

    assert ledger.import_files(save("pairs.csv", "id,engine_judgment,source", ["3,a,gpt"])).warnings == []


def test_placeholder_subjects_get_a_warning_whose_flags_set_them_aside(cli, ledger):
    subjects = ["undefined", "None", "undefined", "user-null", "u1", "Nonesuch"]
    path = save(
        "a.csv", "subject_id,check_key,observed_at,state", [f"{each},c,2026-01-01,bad" for each in subjects]
    )
    [warning] = ledger.import_files(path, dry_run=True).warnings

    flags = shlex.split(warning[warning.index("--map") :].replace("FILE", "rejects.csv"))

    assert "in 4 rows, subject_id is 'undefined', 'None' or 'user-null'" in warning
    assert cli.json("import", path, *flags).items() >= {"added": 2, "rejected": 4}.items()


def test_ids_whose_zeros_a_spreadsheet_dropped_are_pointed_out(ledger):
    ledger.import_files(save("pairs.csv", "id,engine_judgment", ["007,a", "100,a"]))

    lone, warning = ledger.import_files(save("pairs.csv", "id,human_judgment", ["7,a", "100,a"])).warnings
    assert "no call has its id" in lone

    assert warning.startswith("'007' and '7' differ only by leading zeros, and count as different pairs")


def test_ids_that_pandas_wrote_as_floats_are_pointed_out(ledger):
    ledger.import_files(save("pairs.csv", "id,engine_judgment", ["12,a", "13,a"]))

    lone, warning = ledger.import_files(save("pairs.csv", "id,human_judgment", ["12.0,a", "13.0,a"])).warnings
    assert "no call has its id" in lone

    assert warning.startswith("'12' and '12.0' differ only by their ending (and 1 more like them)")


def test_a_time_decades_ahead_is_pointed_out_until_it_is_mended(ledger):
    def far(year, **options):
        rows = ["1,pump,leak,2026-01-01,good", f"2,pump,leak,{year}-01-02,bad"]
        path = save("readings.csv", "id,subject_id,check_key,observed_at,state", rows)
        return [each for each in ledger.import_files(path, **options).warnings if "year from now" in each]

    [warning] = far(2206)

    assert all(each in warning for each in ("readings.csv", "1 record,", "observed_at", "2206-01-02"))
    assert far(2026, update=True) == []
