"""`status` says what needs a person, and `refresh` does all that needs none."""

from datetime import timedelta
from pathlib import Path

import pytest

from advice_ledger import JudgmentPair, Ledger
from advice_ledger.ledger.refresh import keep_answers
from advice_ledger.ledger.regrader import Regrader
from advice_ledger.store import answers as stored
from tests.support.builders import a_recommendation, an_observation
from tests.support.serving import receiving, receiving_mail
from tests.support.sources import Plant
from tests.support.troubles import advice_that, certify, disprove, later, propose, told

EVENTS = ["answer.changed", "certificate.broken", "certificate.unwatched", "act_rate.moved", "sync.failed"]
on_sqlite = pytest.mark.parametrize("url", ["sqlite"], indirect=True)


@pytest.fixture
def receiver(ledger):
    with receiving() as started:
        ledger.add_webhook("ops", started.url, events=EVENTS)
        yield started


def needs(ledger):
    return [(each.code, each.name) for each in ledger.status().needs]


def types(receiver):
    return [each["type"] for each in told(receiver)]


def test_a_healthy_ledger_needs_nobody(cli, ledger):
    certify(ledger)
    ledger.add(*advice_that("helps"))

    assert cli("status").stdout == "Nothing needs a person.\n"
    assert cli("refresh").stdout == (
        "Graded 24 decisions and sent 0 messages. Added 1 new or changed answer to the history.\n"
    )
    assert cli("refresh").stdout == "Graded 0 decisions and sent 0 messages. The answers are up to date.\n"


def test_a_break_after_the_last_ruling_is_listed_logged_and_told_once(cli, ledger, receiver, caplog):
    ledger.add_webhook("verdicts", f"{receiver.url}&old")
    certify(ledger)
    disprove(ledger)
    assert "advice-ledger gate show judge" in cli("status", exit_code=1).stdout

    ledger.refresh()
    propose(ledger)
    ledger.refresh()

    assert types(receiver) == ["certificate.broken"]
    assert [each.partition(":")[0] for each in caplog.messages] == ["certificate.broken"]
    assert needs(ledger) == [("certificate_broken", "judge")]


def test_a_break_is_listed_for_as_long_as_its_source_asks(ledger):
    certify(ledger)
    disprove(ledger)
    ledger.refresh()
    propose(later(ledger, days=20))
    later(ledger, days=45).gate.propose("judge", "case", "approve", confidence=0.9, source="v2")

    assert (needs(later(ledger, days=49)), needs(later(ledger, days=51))) == (
        [("certificate_broken", "judge")],
        [],
    )


@on_sqlite
def test_a_failed_attempt_to_certify_again_leaves_the_break_listed(ledger):
    certify(ledger)
    disprove(ledger)

    assert not ledger.gate.learn("judge", 0.3, source="v1").certified
    assert (needs(ledger), needs(later(ledger, days=31))) == ([("certificate_broken", "judge")], [])

    labels = {"engine_judgment": "approve", "human_judgment": "approve", "source": "v1", "confidence": 0.9}
    for number in range(30):
        ledger.add(JudgmentPair(id=f"new-{number}", **labels))
    assert ledger.gate.learn("judge", 0.3, source="v1").certified
    assert needs(ledger) == []


def test_each_spell_of_being_unwatched_is_told_once(ledger, receiver):
    certify(ledger)
    for spell in (1, 2):
        audit, a_week_on = propose(later(ledger, days=10 * spell)), later(ledger, days=10 * spell + 8)
        a_week_on.refresh()
        a_week_on.refresh()
        assert types(receiver) == ["certificate.unwatched"] * spell
        assert needs(a_week_on) == [("certificate_unwatched", "judge")]

        a_week_on.gate.review(audit.id, human_judgment="approve")
        a_week_on.refresh()
        assert needs(a_week_on) == []


def test_an_act_rate_that_moves_is_told_once(ledger, receiver):
    certify(ledger)
    for number in range(45):
        propose(ledger, confidence=0.1)
        if number % 10 == 4:
            ledger.refresh()

    assert (types(receiver), needs(ledger)) == (["act_rate.moved"], [("act_rate_moved", "judge")])


def test_advice_that_harms_is_listed_until_a_month_after_it_was_last_given(cli, ledger):
    ledger.add(*advice_that("harms", check_key="-it's {0}"))
    [need] = cli.json("status", exit_code=1)["needs"]
    assert need["command"] == "answers -- '-it'\"'\"'s {0}'"
    assert needs(later(ledger, days=40)), "nobody can have seen it yet"

    ledger.refresh()
    later(ledger, days=20).add(a_recommendation(check_key="-it's {0}"))

    assert needs(later(ledger, days=40)) == [("advice_harms", "-it's {0}")]
    assert needs(later(ledger, days=51)) == []


@on_sqlite
def test_a_trial_that_has_reached_its_size_is_listed_until_it_is_stopped(ledger):
    ledger.trials.start("t", check_key="c", withhold=0.5, follow_up_days=7, planned_subjects=20)
    for number in range(20):
        ledger.trials.assign("t", f"s{number}", withheld=number % 2 == 0)
    ledger.refresh()

    assert (needs(ledger), needs(later(ledger, days=8))) == ([], [("trial_finished", "t")])
    assert "find out more" in later(ledger, days=8).status().needs[0].next_step
    ledger.trials.stop("t")
    assert needs(later(ledger, days=8)) == []


def test_a_failing_sync_stops_no_other_step_and_is_told_once_a_spell(cli, ledger, receiver):
    plant = Plant("sqlite:///plant.db")
    plant.inspect([1])
    ledger.add(*advice_that("helps"))
    for spell in (1, 2):
        plant.run("ALTER TABLE inspections RENAME TO gone")
        failed = cli("refresh", plant.file(), exit_code=1)
        cli("refresh", plant.file(), exit_code=1)
        assert "the sync 'plant.toml' failed" in failed.stderr
        assert (types(receiver), needs(ledger)) == (["sync.failed"] * spell, [("sync_failing", "plant")])
        assert len(ledger.answer_history()) == 1

        plant.run("ALTER TABLE gone RENAME TO inspections")
        assert cli("refresh", plant.file()).stdout.startswith("plant: ")
        assert needs(ledger) == []


@on_sqlite
def test_one_row_that_stays_bad_does_not_hide_many_more(ledger, receiver):
    plant = Plant("sqlite:///plant.db")
    plant.inspect([1, 2])
    for bad, total, events in (([3], 1, 1), ([4], 2, 1), (range(5, 25), 22, 2)):
        plant.inspect(bad, result="dubious")
        ledger.refresh(plant.file(), plant.file())

        [need] = ledger.status().needs
        assert f"left out {total} row" in need.summary
        assert types(receiver) == ["sync.failed"] * events


@on_sqlite
def test_a_report_for_a_receiver_that_has_gone_is_an_error(ledger, receiver):
    receiver.statuses.append(410)
    ledger.refresh(send_to=["ops"])

    assert "410 Gone" in ledger.refresh(send_to=["ops"]).errors["the webhook 'ops'"]
    assert ledger.refresh().errors == {}


@on_sqlite
def test_a_sync_whose_file_has_gone_is_told_and_can_be_forgotten(cli, ledger, receiver):
    cli("refresh", "retired.toml", exit_code=1)

    assert types(receiver) == ["sync.failed"]
    assert "did you mean 'retired'" in cli("status", "--forget-sync", "retird", exit_code=1).stderr
    assert cli("status", "--forget-sync", "retired").stdout == "Nothing needs a person.\n"


def test_without_a_ledger_both_say_so_and_make_none(plain_cli, tmp_path):
    assert "there is no ledger" in plain_cli("status", exit_code=1).stderr
    assert "there is no ledger" in plain_cli("refresh", exit_code=1).stderr
    assert "plant.toml" in plain_cli("refresh", "plant.toml", exit_code=1).stderr
    assert list(tmp_path.iterdir()) == []


def test_a_webhook_is_listed_if_it_fails_or_nobody_sends_its_messages(cli, ledger, receiver):
    certify(ledger)
    disprove(ledger)
    propose(ledger)
    assert (needs(ledger)[1:], needs(later(ledger, hours=2))[1:]) == ([], [("webhook_waiting", "ops")])

    receiver.statuses.append(500)
    assert "the webhook 'ops' failed: answered 500" in cli("refresh", exit_code=1).stderr
    assert needs(ledger)[1:] == [("webhook_failing", "ops")]

    later(ledger, minutes=1).refresh()
    assert needs(ledger)[1:] == []


@on_sqlite
def test_a_large_ledger_that_nobody_refreshes_is_not_called_healthy(cli, ledger, monkeypatch):
    monkeypatch.setattr(stored, "LARGE", dict.fromkeys(stored.LARGE, 0))
    ledger.add(*advice_that("helps"))
    assert needs(ledger) == [("answers_behind", None)]
    later(ledger, days=-2).refresh()
    assert needs(ledger) == []

    ledger.add(an_observation())

    assert "the ledger has moved on" in cli("status", exit_code=1).stdout


@on_sqlite
def test_the_report_is_written_and_mailed_with_its_gist_and_no_secret_is_shown(cli, ledger, caplog):
    caplog.set_level("DEBUG", "apprise")
    ledger.add(*advice_that("harms"))
    with receiving_mail() as mailbox:
        shown = [cli("webhook", "add", "boss", mailbox.url, "--event", "sync.failed")]
        shown.append(cli("refresh", "--report", "weekly.html", "--send-to", "boss"))
        shown.append(cli("refresh", "--send-to", "bos", exit_code=1))
    shown.append(cli("refresh", "--send-to", "boss", exit_code=1))
    shown += [cli("status", exit_code=1), cli("webhook", "list"), cli("webhook", "list", "--json")]

    [mail] = mailbox.received
    [attached] = mail.iter_attachments()
    assert (
        "1 thing needs a person.\n- Stop the advice on 'c'. It harms."
        in mail.get_body().get_content().replace("\r", "")
    )
    assert attached.get_payload(decode=True).decode() == Path("weekly.html").read_text(encoding="utf-8")
    assert "did you mean 'boss'" in shown[2].stderr
    assert "1 unsent message" in shown[4].stdout
    assert "hunter2" not in "".join(each.output for each in shown) + caplog.text


@on_sqlite
def test_processes_with_other_settings_do_not_overturn_each_others_answers(ledger, url):
    ledger.add(*advice_that("helps"))
    with Ledger.open(url, settings={"min_baseline_observations": 99}) as strict:
        Regrader(strict, longest_pause=timedelta(minutes=1)).run_once()
        keep_answers(strict)
        assert "other grade settings" in ledger.refresh().errors["saving the answers"]

        Regrader(ledger, longest_pause=timedelta(minutes=1)).run_once()
        for server in (strict, ledger, strict, ledger):
            keep_answers(server)

    assert [each.finding for each in ledger.answer_history()] == ["refused", "helps"]
