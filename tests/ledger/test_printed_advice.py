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
