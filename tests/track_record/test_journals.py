import json

import pytest

from advice_ledger import Ledger
from advice_ledger.track_record import InMemoryJournal, JsonlJournal
from tests.support.runs import NOW, a_run, ids


@pytest.fixture
def path(tmp_path):
    return tmp_path / "runs.jsonl"


@pytest.fixture(params=["memory", "file", "sqlite", "postgres"])
def journal(request, path):
    if request.param in ("memory", "file"):
        yield InMemoryJournal() if request.param == "memory" else JsonlJournal(path)
    else:
        with Ledger.open(request.getfixturevalue(f"{request.param}_url")) as ledger:
            yield ledger.journal()


class TestEveryJournal:
    def test_runs_come_back_newest_first_with_ties_in_order_and_repeats_kept(self, journal):
        for id, days_ago in [("old", 5), ("b", 1), ("a", 1), ("new", 0), ("old", 5)]:
            journal.append(a_run(id, days_ago=days_ago))

        assert ids(journal.load()) == ["new", "b", "a", "old", "old"]

    def test_tags_choose_before_the_limit_cuts(self, journal):
        journal.append(a_run("x", days_ago=3, tags=["x"]))
        journal.append(a_run("xy", days_ago=2, tags=["x", "y"]))
        journal.append(a_run("untagged"))

        assert ids(journal.load(["x", "y"])) == ["xy", "x"]
        assert ids(journal.load(["x"], 1)) == ["xy"]
        assert ids(journal.load([], 2)) == ["untagged", "xy"]
        assert journal.load(limit=0) == journal.load(["z"]) == []

    def test_a_run_is_kept_whole_and_safe_from_later_changes(self, journal):
        def make():
            return a_run(timestamp="2026-06-01T00:00:00Z", steps=3, tags=["é\u2028"], metadata={"n": [1]})

        run = make()
        journal.append(run)
        run["metadata"]["n"].append(2)
        journal.load()[0]["tags"].clear()

        assert journal.load() == [make()]

    @pytest.mark.parametrize(
        "wrong", [{"outcome": "meh"}, {"timestamp": "2026-06-01T00:00:00"}, {"id": None}, {"tags": "x"}]
    )
    def test_what_is_not_a_run_is_not_kept(self, journal, wrong):
        with pytest.raises(ValueError, match=next(iter(wrong))):
            journal.append(a_run(**wrong))

        assert journal.load() == []

    @pytest.mark.parametrize("query", [{"limit": -1}, {"tags": "x"}])
    def test_a_senseless_query_is_refused(self, journal, query):
        with pytest.raises(ValueError, match=next(iter(query))):
            journal.load(**query)


def test_a_seed_is_copied():
    seed = [a_run("seeded")]
    journal = InMemoryJournal(seed)
    journal.append(a_run("added"))

    assert (ids(seed), ids(journal.load())) == (["seeded"], ["seeded", "added"])


def test_a_missing_file_is_empty_and_is_reread_once_it_exists(path):
    journal = JsonlJournal(path)
    assert (journal.load(), path.exists()) == ([], False)

    JsonlJournal(path).append(a_run(timestamp=NOW))

    assert journal.load() == [a_run(timestamp="2026-06-01T00:00:00Z")]


def test_lines_that_are_not_runs_are_passed_over(path):
    junk = [b"", b"{", b"null", b"[1]", b'{"id": "x"}', b"\xff\xfe", b"[" * 100_000]
    path.write_bytes(b"\r\n".join([b"\xef\xbb\xbf" + json.dumps(a_run("real")).encode(), *junk]))

    assert ids(JsonlJournal(path).load()) == ["real"]


def test_a_cut_off_line_does_not_spoil_the_next_run(path):
    path.write_bytes(b'{"id": "caf\xc3')

    JsonlJournal(path).append(a_run("next"))

    assert ids(JsonlJournal(path).load()) == ["next"]


def test_an_unreadable_file_is_not_taken_for_an_empty_history(tmp_path):
    with pytest.raises(OSError, match=tmp_path.name):
        JsonlJournal(tmp_path).load()


def test_a_run_that_json_cannot_hold_writes_nothing(path):
    with pytest.raises(ValueError, match="finite"):
        JsonlJournal(path).append(a_run(metadata={"score": float("nan")}))

    assert not path.exists()
