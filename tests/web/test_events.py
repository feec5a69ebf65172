"""A break reaches programs and people once, whatever becomes of the servers and the other receivers."""

import html
import re
import socket
from concurrent.futures import ThreadPoolExecutor

import httpx
import pytest
from sqlalchemy import func, select, update

from advice_ledger import Ledger
from advice_ledger.ledger.refresh import check_gates
from advice_ledger.ledger.webhooks import notices
from advice_ledger.store.tables.events import outbox, webhooks
from tests.support import warm
from tests.support.serving import client_for, eventually, receiving_mail, serving
from tests.support.troubles import advice_that, certify, disprove, later, propose, told

BROKEN = ["certificate.broken"]


@pytest.fixture
def mailbox():
    with receiving_mail() as started:
        yield started


def unsent(ledger):
    return {each.name: each.pending for each in ledger.webhooks() if each.pending}


def test_two_servers_tell_a_program_and_a_person_once_and_a_dead_receiver_delays_nobody(
    ledger, url, receiver, mailbox
):
    certify(ledger)
    with socket.create_server(("127.0.0.1", 0)) as silent, Ledger.open(url) as other:
        port = silent.getsockname()[1]
        ledger.add_webhook("a-dead-program", f"http://127.0.0.1:{port}/", events=BROKEN)
        ledger.add_webhook("a-dead-mailbox", f"mailto://127.0.0.1:{port}?from=a@example.com", events=BROKEN)
        ledger.add_webhook("program", receiver.url, events=[*BROKEN, "answer.changed"])
        ledger.add_webhook("person", mailbox.url, events=BROKEN)
        disprove(ledger)
        ledger.add(*advice_that("harms"))

        with serving(ledger, regrade_every=0.05) as address, serving(other, regrade_every=0.05):
            eventually(lambda: len(receiver.received) > 1 and mailbox.received and len(unsent(ledger)) == 2)
            status = httpx.get(f"{address}/api/v1/status", trust_env=False).json()
            assert propose(ledger).outcome == "hold"
            # All that was done before either dead receiver had been given up on.
            assert [each.last_error for each in ledger.webhooks()] == [None] * 4

    assert unsent(ledger) == {"a-dead-mailbox": 1, "a-dead-program": 1}
    assert sorted(each["type"] for each in told(receiver)) == ["answer.changed", *BROKEN]
    assert [each["code"] for each in status["needs"]] == ["certificate_broken", "advice_harms"]
    [mail] = mailbox.received
    assert mail["Subject"] == "advice-ledger: a certificate has broken"
    assert "'judge'" in mail.get_content()


def test_a_server_killed_while_it_sends_loses_nothing_and_another_sends_it_once(
    ledger, url, engine, receiver, mailbox, capfd
):
    certify(ledger)
    disprove(ledger)
    with socket.create_server(("127.0.0.1", 0)) as silent:
        # The first server gets no answer here, so it is surely midway. The receivers are then put in its place.
        silent.settimeout(60)
        port = silent.getsockname()[1]
        ledger.add_webhook("program", f"http://127.0.0.1:{port}/", events=BROKEN)
        ledger.add_webhook("person", f"mailto://127.0.0.1:{port}?from=a@example.com", events=BROKEN)
        server = warm.Process("-m", "advice_ledger", "--db", url, "serve", "--port", 0)
        with server.stdin, server.stdout:
            try:
                under_way = [silent.accept()[0] for _ in range(2)]
            finally:
                server.kill()
                server.wait()
        for each in under_way:
            each.close()
    with engine.begin() as connection:
        for name, place in (("program", receiver.url), ("person", mailbox.url)):
            connection.execute(update(webhooks).filter_by(name=name).values(url=place))

    assert ledger.refresh().delivered == 0, "the dead server's claim has not run out yet"
    with serving(later(ledger, minutes=2)):
        eventually(lambda: not unsent(ledger))

    assert ([each["type"] for each in told(receiver)], len(mailbox.received)) == (BROKEN, 1)
    assert len(re.findall("WARNING .*certificate.broken: .*'judge'", capfd.readouterr().err)) == 1


def test_of_many_who_find_a_break_at_once_one_queues_it(ledger, receiver):
    ledger.add_webhook("program", receiver.url, events=BROKEN)
    certify(ledger)
    disprove(ledger)

    with ThreadPoolExecutor(6) as pool:
        list(pool.map(lambda find: find(ledger), [propose, check_gates] * 3))

    assert unsent(ledger) == {"program": 1}


def test_a_break_that_is_rolled_back_leaves_no_message_and_is_found_again(ledger, engine, receiver):
    ledger.add_webhook("program", receiver.url, events=BROKEN)
    certify(ledger)
    disprove(ledger)

    with engine.connect() as connection:
        propose(ledger.within(connection))
        assert connection.scalar(select(func.count()).select_from(outbox)) == 1
        connection.rollback()

    assert (unsent(ledger), ledger.refresh().delivered) == ({}, 1)


def test_mail_that_is_refused_is_tried_again(sqlite_ledger, mailbox):
    sqlite_ledger.add_webhook("person", mailbox.url)
    sqlite_ledger.add(*advice_that("harms"))
    mailbox.replies.append("451 Try later")

    assert list(sqlite_ledger.refresh().errors) == ["the webhook 'person'"]
    assert later(sqlite_ledger, seconds=6).refresh().delivered == 1
    assert "Stop. It harms." in mailbox.received[0].get_content()


def test_a_chat_gets_a_sentence_in_which_users_text_is_no_markup(sqlite_ledger, receiver):
    sqlite_ledger.add_webhook("chat", f"json://127.0.0.1:{receiver.server_port}/hook")
    sqlite_ledger.add(*advice_that("harms", check_key="<!channel>"))

    sqlite_ledger.refresh()

    [message] = told(receiver)
    assert message["title"] == "advice-ledger: an answer has changed"
    assert "the advice on '\u2039!channel\u203a'. Stop." in message["message"]


@pytest.mark.parametrize(
    "url",
    [
        "https://hooks.slack.com/services/T000AAAA/B000BBBB/hunter2hunter2hunter2hun",
        "slack://T000AAAA/B000BBBB/hunter2hunter2hunter2hun",
        "https://prod-1.westus.logic.azure.com:443/workflows/abc123/triggers/manual/paths/invoke?sig=hunter2",
    ],
)
def test_slack_and_teams_are_known_and_their_addresses_never_shown(url):
    assert notices.is_for_people(url, has_events=True)
    assert notices.is_usable(url)
    assert "hunter2" not in notices.without_secrets(url)


@pytest.mark.parametrize("host", ["hooks.slack.com/triggers", "acme.webhook.office.com", "discord.com/api"])
def test_the_addresses_of_other_chats_are_not_shown_either(host):
    assert "hunter2" not in notices.without_secrets(f"https://{host}/hunter2")


def test_the_api_and_the_overview_say_the_same_of_a_ledger_that_has_only_a_gate(ledger, api):
    certify(ledger)
    client = client_for(ledger)
    healthy = client.get("/").text
    disprove(ledger)

    [need], page = api.get("/status").json()["needs"], html.unescape(client.get("/").text)

    assert ("Nothing needs a person" in healthy, "No decisions yet" in healthy + page) == (True, False)
    assert page.index(need["summary"]) < page.index("Certificate broken") < page.index("Waiting for review")


def test_a_refresh_over_http_saves_the_history_that_the_console_draws(sqlite_ledger):
    sqlite_ledger.add(*advice_that("helps", check_key="<b>"))
    client = client_for(sqlite_ledger)
    assert "No saved answer yet" in client.get("/answer-history").text

    [saved] = client.post("/api/v1/refresh").json()["answers"]

    assert client.get("/api/v1/answers/history", params={"checks": "<b>"}).json()["items"] == [saved]
    page = client.get("/answer-history", params={"check": "<b>"}).text
    assert (page.count("<circle"), saved["effect_in_words"] in page, "<b>" in page) == (1, True, False)
    assert client.get("/answer-history?check=other").status_code == 404
