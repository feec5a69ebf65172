import json
from dataclasses import replace

import pytest
from sqlalchemy import text

from advice_ledger import Ledger, NotFoundError, plot, to_frame
from advice_ledger.ledger import saved_answers
from advice_ledger.ledger.saved_answers import read_answers, save_answers
from advice_ledger.store import answers as stored
from advice_ledger.store.result_json import load_result
from tests.support.builders import a_recommendation, an_observation
from tests.support.cases import a_case, an_arm
from tests.support.troubles import advice_that, later


@pytest.fixture
def large(monkeypatch):
    monkeypatch.setattr(stored, "LARGE", dict.fromkeys(stored.LARGE, 0))


@pytest.fixture
def counts(monkeypatch):
    """Has an entry for each time that the answers were counted."""
    calls, count = [], saved_answers._count
    monkeypatch.setattr(saved_answers, "_count", lambda context: calls.append(1) or count(context))
    return calls


def rows(engine, query):
    with engine.connect() as connection:
        return [tuple(row) for row in connection.execute(text(query))]


def queued(engine):
    return [
        json.loads(each)["data"]
        for (each,) in rows(engine, "SELECT message FROM ledger_outbox ORDER BY item_id")
    ]


def listen(ledger):
    ledger.add_webhook("ops", "http://127.0.0.1:9/", events=["answer.changed"])


def test_a_new_finding_is_saved_and_told_at_once_and_new_figures_at_most_daily(ledger, engine):
    listen(ledger)
    ledger.add(*advice_that("helps", subjects=3))
    [first] = save_answers(ledger._context)
    ledger.add(*advice_that("helps", source="second"))
    [second] = save_answers(ledger._context)
    ledger.add(*a_case("late", "xxx.", "x..."))

    assert save_answers(ledger._context) == save_answers(later(ledger, hours=23)._context) == []
    [live] = ledger.answers()
    assert live.result.effect != second.effect
    assert rows(engine, "SELECT check_key, number, finding, effect FROM ledger_current_answers") == [
        ("c", 2, "helps", pytest.approx(live.result.effect))
    ]
    [third] = save_answers(later(ledger, hours=25)._context)
    assert save_answers(later(ledger, days=9)._context) == []

    assert ledger.answer_history() == ledger.answer_history(["c"]) == [first, second, third]
    assert (third.effect, third.changed_at) == (pytest.approx(live.result.effect), second.counted_at)
    assert rows(engine, "SELECT number, previous_finding, finding FROM ledger_answer_history ORDER BY 1") == [
        (1, None, "refused"),
        (2, "refused", "helps"),
        (3, "helps", "helps"),
    ]
    [told] = queued(engine)
    assert (told["check_key"], told["previous_finding"], told["snapshot"]) == (
        "c",
        "refused",
        second.to_dict(),
    )
    assert told["summary"].startswith(
        "The answer for the advice on 'c' went from 'not known yet' to 'helps'."
    )


def test_advice_that_helps_but_starts_to_lose_money_is_a_change(ledger, engine):
    listen(ledger)
    ledger.add(*advice_that("helps"))
    save_answers(ledger._context)
    ledger.settings.set({"cost_per_unit": 1, "cost_per_adoption": 500, "currency": "USD"}, check_key="c")

    [saved], [live] = save_answers(ledger._context), ledger.answers()

    assert (saved.finding, saved.action, len(queued(engine))) == ("helps", "stop", 1)
    assert rows(engine, "SELECT net, net_low, net_high, currency FROM ledger_current_answers") == [
        (pytest.approx(live.net), *map(pytest.approx, live.net_interval), "USD")
    ]


def test_a_first_answer_is_told_only_if_it_is_to_stop(ledger, engine):
    listen(ledger)
    ledger.add(*advice_that("helps", check_key="good"), *advice_that("harms", check_key="bad"))

    assert len(save_answers(ledger._context)) == 2
    assert [(each["check_key"], each["previous_finding"]) for each in queued(engine)] == [("bad", None)]


def test_every_kind_of_write_leads_to_a_count_and_nothing_else_does(ledger, counts):
    ledger.add(*advice_that("helps", subjects=3), *a_case("one"), a_recommendation(id="open"))
    reading = {"subject_id": "one", "check_key": "c"}
    writes = [
        lambda: ledger.add(an_observation(id="o", **reading)),
        lambda: ledger.retract("observation", "o", reason="slip", **reading),
        lambda: ledger.add(a_recommendation(id="another")),
        lambda: ledger.retract("recommendation", "open", reason="slip"),
        ledger.regrade,
        lambda: ledger.retract("decision", "one", reason="slip"),
        lambda: ledger.settings.set({"title": "Seals"}, check_key="c"),
        lambda: ledger.trials.start("t", check_key="c", withhold=0.5, follow_up_days=7),
        lambda: ledger.trials.assign("t", "one"),
        lambda: ledger.trials.stop("t"),
        lambda: ledger.erase("one", reason="asked"),
    ]
    save_answers(ledger._context)
    for done, write in enumerate(writes, start=2):
        write()
        save_answers(ledger._context)
        save_answers(ledger._context)
        assert len(counts) == done


@pytest.mark.parametrize("url", ["sqlite"], indirect=True)
def test_a_follow_up_that_ends_changes_the_answer_with_no_write(ledger):
    ledger.settings.set({"follow_up_days": 36_000}, check_key="c")
    ledger.add(*advice_that("helps"))

    assert [each.finding for each in save_answers(ledger._context)] == ["refused"]
    assert [each.finding for each in save_answers(later(ledger, days=36_001)._context)] == ["helps"]


def test_heads_whose_generations_add_up_to_over_64_bits_are_still_followed(ledger, engine, counts):
    """They start at random, and some thousands of them do."""
    ledger.add(*advice_that("helps", subjects=3))
    with engine.begin() as connection:
        connection.execute(text(f"UPDATE ledger_heads SET generation = {2**62}"))
    save_answers(ledger._context)

    ledger.regrade()
    save_answers(ledger._context)

    assert len(counts) == 2


def test_of_two_counts_at_once_one_is_saved_and_told(ledger, engine, monkeypatch):
    listen(ledger)
    ledger.add(*advice_that("harms"))
    count = saved_answers._count

    def overtaken(context):
        monkeypatch.setattr(saved_answers, "_count", count)
        old = count(context)
        ledger.add(*advice_that("helps", subjects=90, source="new"))
        save_answers(context)
        return old

    monkeypatch.setattr(saved_answers, "_count", overtaken)

    assert save_answers(ledger._context) == []
    assert ([each.finding for each in ledger.answer_history()], queued(engine)) == (["helps"], [])


def test_a_large_ledger_is_read_as_saved_and_says_when_it_is_behind(ledger, large, counts):
    ledger.add(*advice_that("helps"))
    ledger.trials.start("t", check_key="other", withhold=0.5, follow_up_days=7)
    assert read_answers(ledger._context).as_of is None
    [first, _] = save_answers(ledger._context)
    answers = ledger.answers()
    assert not read_answers(later(ledger, hours=1)._context).behind
    ledger.add(*advice_that("harms", source="new"))

    saved = read_answers(later(ledger, hours=1)._context)

    assert (list(saved.answers), saved.as_of, saved.behind) == (answers, first.counted_at, True)
    assert [each.result.describe() for each in saved.answers] == [each.result.describe() for each in answers]
    assert len(counts) == 1


@pytest.mark.parametrize(
    "saved",
    [
        '{"os:system":["true"]}',
        '{"advice_ledger.store.result_json:Enum":["a"]}',
        '{"advice_ledger.store.result_json:load_result":[["text","1"]]}',
        '{"advice_ledger.results:Caveat":[["gone","a"]]}',
        "{",
    ],
)
def test_a_saved_count_can_hold_only_results_of_this_release(saved):
    assert load_result(saved) is None


def test_an_erasure_leaves_the_history_but_nothing_that_names_the_subject(ledger, engine, monkeypatch):
    ledger.add(*an_arm("adopted", ["x..."], text="Call Ann Lee"))
    save_answers(ledger._context)
    everything = " UNION ALL ".join(
        [
            "SELECT contents FROM ledger_last_count",
            *(f"SELECT summary FROM ledger_{each}" for each in ("answers", "answer_heads")),
        ]
    )
    assert "Ann Lee" in str(rows(engine, everything))
    ledger.regrade()
    count = saved_answers._count

    def erased_meanwhile(context):
        monkeypatch.setattr(saved_answers, "_count", count)
        old = count(context)
        ledger.erase("adopted-Call Ann Lee-0", reason="asked")
        assert "Ann Lee" not in str(rows(engine, everything))
        return old

    monkeypatch.setattr(saved_answers, "_count", erased_meanwhile)
    save_answers(ledger._context)

    assert "Ann Lee" not in str(rows(engine, everything))
    assert (len(ledger.answer_history()), rows(engine, "SELECT * FROM ledger_current_answers")) == (1, [])


def test_a_restored_ledger_has_the_history_and_tells_nothing_again(ledger, sqlite_url, tmp_path):
    ledger.add(*advice_that("harms"))
    ledger.refresh()
    ledger.export(tmp_path / "backup")

    with Ledger.open(f"sqlite:///{tmp_path}/restored.db") as restored:
        restored.import_files(tmp_path / "backup")
        assert restored.answer_history() == ledger.answer_history()
        assert restored.refresh().answers == ()
        assert [each.code for each in restored.status().needs] == ["advice_harms"]


@pytest.mark.parametrize("url", ["sqlite"], indirect=True)
def test_the_history_is_listed_drawn_and_framed(cli, ledger, tmp_path):
    ledger.add(*advice_that("helps"))
    assert "advice-ledger refresh" in cli("answers", "--history").stdout
    ledger.refresh()
    ledger.add(*advice_that("harms", subjects=90, source="new"))
    ledger.refresh()
    history = ledger.answer_history()

    shown = cli("answers", "c", "--history", "--plot", "history.svg").stdout

    assert shown.index("helps") < shown.index("harms")
    assert cli.json("answers", "--history") == [each.to_dict() for each in history]
    assert "c: harms" in (tmp_path / "history.svg").read_text()
    assert list(plot(history).axes[0].lines[1].get_ydata()) == [100 * each.effect for each in history]
    assert len(plot([history[0], replace(history[1], measure="value")]).axes[0].lines[1].get_ydata()) == 1
    assert list(to_frame(history)["finding"]) == ["helps", "harms"]
    assert "saved" in cli("answers", "--history", "--alpha", "0.1", exit_code=2).stderr
    with pytest.raises(NotFoundError, match="did you mean 'c'"):
        ledger.answer_history(["cc"])
