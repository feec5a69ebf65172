from pathlib import Path

import pandas
import pytest

from advice_ledger import ConflictError, InvalidValueError, JudgmentPair, Observation

READINGS = "id,subject_id,check_key,observed_at,state"


def update(ledger, header, *rows, name="readings.csv", **options):
    Path(name).write_text("\n".join([header, *rows]) + "\n")
    return ledger.import_files(name, update=True, **options)


def reading(id, state, subject="pump"):
    return f"{id},{subject},leak,2026-02-01,{state}"


def counts(imported):
    return imported.added, imported.corrected, imported.duplicates


def states(ledger, id):
    return [(each.record.state, each.reason) for each in ledger.revisions("observation", id)]


def test_an_edited_row_is_a_correction_and_so_is_its_return(ledger):
    update(ledger, READINGS, reading("a", "bad"), reading("b", "bad"))

    edited = update(ledger, READINGS, reading("a", "good"), reading("b", "bad"), reading("c", "bad"))
    back = update(ledger, READINGS, reading("a", "bad"))
    again = update(ledger, READINGS, reading("a", "bad"))

    assert [counts(each) for each in (edited, back, again)] == [(1, 1, 1), (0, 1, 0), (0, 0, 1)]
    assert [*edited.warnings, *back.warnings] == []
    why = "the row was edited in readings.csv"
    assert states(ledger, "a") == [("bad", why), ("good", why), ("bad", None)]


def test_corrected_advice_and_decisions_are_graded_anew(ledger):
    advice, decisions = "id,subject_id,check_key", "id,recommendation_id,status,decided_at"
    update(ledger, advice, "r,pump,leak", name="recommendations.csv")
    update(ledger, decisions, "d,r,adopted,2026-02-01", name="decisions.csv")
    ledger.regrade()

    update(ledger, advice, "r,pump,noise", name="recommendations.csv")
    update(ledger, decisions, "d,r,dismissed,2026-02-01", name="decisions.csv")

    grade = ledger.grade("d").grade
    assert (grade.check_key, grade.status) == ("noise", "dismissed")
    assert ledger.verify().ok
    with pytest.raises(ConflictError, match="line 2: a correction cannot change the subject_id"):
        update(ledger, advice, "r,fan,noise", name="recommendations.csv")


def test_an_id_with_two_different_rows_is_refused_even_if_one_is_stored(ledger):
    update(ledger, READINGS, reading("a", "bad"))
    rows = reading("a", "bad"), reading("a", "good"), reading("b", "bad"), reading("b", "bad")

    with pytest.raises(ConflictError, match=r"line 3: observation 'a' .* with another state"):
        update(ledger, READINGS, *rows)
    imported = update(ledger, READINGS, *rows, rejects="rejects.csv")

    assert (*counts(imported), imported.rejected) == (1, 0, 2, 1)
    assert states(ledger, "a") == [("bad", None)]


def test_a_retracted_record_stays_so_until_its_row_is_edited(ledger):
    update(ledger, READINGS, reading("a", "bad"))
    ledger.retract("observation", "a", reason="unplugged")

    same = update(ledger, READINGS, reading("a", "bad"))
    edited = update(ledger, READINGS, reading("a", "good"))

    assert (counts(same), counts(edited)) == ((0, 0, 1), (0, 1, 0))
    assert "stays so" in same.warnings[0]
    assert states(ledger, "a") == [("bad", "unplugged"), ("good", None)]


def test_replacing_a_persons_correction_is_reported(ledger):
    update(ledger, READINGS, reading("a", "bad"))
    fixed = Observation(id="a", subject_id="pump", check_key="leak", observed_at="2026-02-01", state="good")
    ledger.correct(fixed, reason="misread")

    imported = update(ledger, READINGS, reading("a", "bad"))

    assert "replaces a correction or retraction that was made in the ledger" in imported.warnings[0]


def test_a_file_that_never_had_a_label_does_not_wipe_out_a_reviewers(ledger):
    header = "id,engine_judgment,human_judgment,confidence"
    update(ledger, header, "p,spam,,0.5", "q,spam,ham,0.5", name="pairs.csv")
    ledger.fill_in("p", human_judgment="ham")

    runs = [
        update(ledger, header, f"p,spam,,{confidence}", "q,spam,,0.5", name="pairs.csv")
        for confidence in (0.5, 0.9, 0.9)
    ]

    assert [each.corrected for each in runs] == [1, 1, 0]
    p, q = (ledger.revisions("pair", id)[-1].record for id in "pq")
    assert p == JudgmentPair(id="p", engine_judgment="spam", human_judgment="ham", confidence=0.9)
    assert q.human_judgment is None


def test_rows_that_an_update_cannot_follow_are_reported(ledger):
    update(ledger, READINGS, reading("a", "bad"), reading("b", "bad"))

    moved = update(ledger, READINGS, reading("a", "bad", subject="fan"), reading("b", "bad"))
    nameless = update(ledger, "engine_judgment,human_judgment", "keep,keep", name="pairs.csv")

    assert moved.warnings[0].startswith("observation 'a' (subject 'pump', check 'leak'): its id and time")
    assert "pairs without an id cannot be corrected" in nameless.warnings[-1]


def test_an_update_can_be_rehearsed_or_committed_in_chunks(ledger, cli):
    update(ledger, READINGS, *(reading(id, "bad") for id in "abc"))
    assert update(ledger, READINGS, *(reading(id, "good") for id in "abcd"), dry_run=True).corrected == 3

    rehearsed = cli("import", "readings.csv", "--update", "--dry-run").stdout
    done = cli.json("import", "readings.csv", "--update", "--commit-every", 2)

    assert rehearsed == "Would add 1 observation and correct 3. Nothing was written.\n"
    assert done == {"added": 1, "duplicates": 0, "corrected": 3}


def test_an_update_empties_only_what_its_file_has_a_column_for(ledger):
    flagged = f"{READINGS},exposed"
    update(ledger, flagged, reading("a", "bad") + ",true", reading("b", "bad") + ",false")

    one_cell = update(ledger, flagged, reading("a", "bad") + ",", reading("b", "bad") + ",false")
    no_column = update(ledger, READINGS, reading("a", "bad"), reading("b", "good"))
    no_values = update(ledger, flagged, reading("a", "bad") + ",", reading("b", "good") + ",")

    assert [(each.corrected, each.warnings) for each in (one_cell, no_column)] == [(1, []), (1, [])]
    assert [each.record.exposed for each in ledger.revisions("observation", "b")] == [False, False, None]
    assert "a column with no value in any row has emptied a field" in no_values.warnings[0]


CALLS = "id,engine_judgment,confidence,source,ticket\n1,a,0.9,bot,T1\n2,b,0.6,bot,T2\n"


@pytest.mark.parametrize("updating", [False, True])
@pytest.mark.parametrize(
    ("labels", "imports"),
    [
        ("id,human_judgment,rater\n1,a,ana\n2,a,bo\n", [["calls.csv"], ["labels.csv"]]),
        ("id,human_judgment,rater\n1,a,ana\n2,a,bo\n", [["labels.csv"], ["calls.csv"]]),
        ("id,human_judgment,rater\n1,a,ana\n2,a,bo\n", [["calls.csv", "labels.csv"]]),
        ("id,engine_judgment,human_judgment,rater\n1,,a,ana\n2,,a,bo\n", [["calls.csv"], ["labels.csv"]]),
    ],
    ids=["calls first", "labels first", "at once", "blank calls"],
)
def test_calls_and_labels_in_two_files_join(ledger, labels, imports, updating):
    Path("calls.csv").write_text(CALLS)
    Path("labels.csv").write_text(labels)

    first, again = ([ledger.import_files(each, update=updating) for each in imports] for _ in range(2))

    assert [warning for each in first for warning in each.warnings] == []
    assert {(each.added, each.corrected) for each in again} == {(0, 0)}
    assert ledger.revisions("pair", "2")[-1].record == JudgmentPair(
        id="2",
        engine_judgment="b",
        human_judgment="a",
        confidence=0.6,
        source="bot",
        metadata={"ticket": "T2", "rater": "bo"},
    )
    assert ledger.revisions("pair", "1")[-1].record.human_judgment == "a"


@pytest.mark.parametrize(
    "order", [["calls.csv", "labels.csv"], ["labels.csv", "calls.csv"], [["calls.csv", "labels.csv"]]]
)
def test_labels_that_match_no_call_are_warned_of_once_both_have_come(ledger, order):
    Path("calls.csv").write_text(CALLS)
    Path("labels.csv").write_text("id,human_judgment\n1,a\nT2,a\nT3,b\n")
    Path("later.csv").write_text("id,engine_judgment\n9,a\n")

    *first, (warning,), later = (ledger.import_files(each).warnings for each in [*order, "later.csv"])

    assert not any([*first, later])
    assert "and 1 more: it has a label, but no call has its id" in warning


def test_calls_with_a_blank_column_of_labels_join_earlier_labels(ledger):
    update(ledger, "id,human_judgment", "1,a", name="labels.csv")
    Path("calls.csv").write_text("id,engine_judgment,human_judgment\n1,b,\n2,b,\n")

    assert [ledger.import_files("calls.csv").added for _ in range(2)] == [2, 0]
    pair = ledger.revisions("pair", "1")[-1].record
    assert (pair.engine_judgment, pair.human_judgment) == ("b", "a")


def test_an_update_that_empties_a_call_says_so(ledger):
    update(ledger, "id,engine_judgment", "1,a", "2,b", name="calls.csv")

    labelled = update(ledger, "id,engine_judgment,human_judgment", "1,,a", "2,b,a", name="labels.csv")

    assert labelled.warnings[0].startswith("pair '1': its row has no call")


def test_a_second_label_is_a_conflict_and_the_advised_update_keeps_the_call(ledger):
    Path("calls.csv").write_text(CALLS)
    ledger.import_files("calls.csv")
    update(ledger, "id,human_judgment", "1,a", name="labels.csv")
    Path("labels.csv").write_text("id,human_judgment\n1,b\n")

    with pytest.raises(ConflictError, match="its human_judgment is 'a', not 'b'"):
        ledger.import_files("labels.csv")
    ledger.import_files("labels.csv", update=True)

    pair = ledger.revisions("pair", "1")[-1].record
    assert (pair.engine_judgment, pair.human_judgment, pair.metadata) == ("a", "b", {"ticket": "T1"})


def test_a_spare_column_that_cannot_be_stored_names_the_way_out(ledger):
    with pytest.raises(InvalidValueError, match=r"column 'photo'.*--drop"):
        ledger.import_frame(pandas.DataFrame({"engine_judgment": ["a"], "photo": [b"\xff"]}), update=True)
