import base64
import hashlib
import hmac
import json
import socket
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress

import pytest
from sqlalchemy import select

from advice_ledger import ConflictError, InvalidValueError
from advice_ledger.ledger.webhooks import delivery as delivering
from advice_ledger.ledger.webhooks import signed as signing
from advice_ledger.store.tables.events import outbox
from tests.support.builders import a_decision, a_holding_log, a_recommendation, an_observation
from tests.support.serving import receiving
from tests.support.troubles import later


def a_refuting_reading():
    return an_observation(observed_at="2026-03-01", exposed=True)


def flip(ledger, count=1):
    """Make that many verdicts change, from holding to not holding."""
    ledger.add(*a_holding_log())
    for number in range(2, count + 1):
        ledger.add(
            a_recommendation(id=f"r{number}"), a_decision(id=f"d{number}", recommendation_id=f"r{number}")
        )
    ledger.regrade()
    ledger.add(a_refuting_reading())
    ledger.regrade()


def pending(ledger):
    return [each.pending for each in ledger.webhooks()]


def test_a_verdict_changed_on_the_command_line_arrives_signed(cli, ledger, receiver):
    secret = cli("webhook", "add", "alerts", receiver.url).stdout.strip()
    ledger.add(*a_holding_log())
    cli("grade", "d1")
    ledger.add(a_refuting_reading())
    cli("grade", "d1")

    assert cli.json("webhook", "deliver") == {"delivered": 1, "errors": {}}

    ((path, headers, body),) = receiver.received
    signed = f"{headers['webhook-id']}.{headers['webhook-timestamp']}.".encode() + body
    digest = hmac.new(base64.b64decode(secret.removeprefix("whsec_")), signed, hashlib.sha256).digest()
    assert headers["webhook-signature"] == f"v1,{base64.b64encode(digest).decode()}"
    assert abs(int(headers["webhook-timestamp"]) - time.time()) < 60
    message = json.loads(body)
    assert (path, message["type"]) == ("/hook?team=1", "verdict.changed")
    assert message["data"] == {"previous_verdict": "holding", "snapshot": ledger.grade("d1").to_dict()}
    assert secret not in cli("webhook", "list").stdout + cli("webhook", "list", "--json").stdout


def test_only_a_change_of_verdict_is_sent_and_only_to_webhooks_that_were_there(ledger, receiver):
    ledger.add_webhook("early", receiver.url)
    flip(ledger)
    ledger.add_webhook("late", receiver.url)
    ledger.add(a_refuting_reading())

    assert ledger.regrade().changed == 1
    assert pending(ledger) == [1, 0]


def test_a_grade_that_is_rolled_back_leaves_no_message(ledger, engine, receiver):
    ledger.add_webhook("alerts", receiver.url)
    with engine.connect() as connection:
        flip(ledger.within(connection))
        assert pending(ledger.within(connection)) == [1]
        connection.rollback()

    assert pending(ledger) == [0]


def test_a_message_is_tried_again_at_growing_intervals_under_the_same_id(ledger, receiver):
    ledger.add_webhook("alerts", receiver.url)
    flip(ledger)
    receiver.statuses += [500, None, 307]

    outcomes = [later(ledger, seconds=wait).deliver_webhooks().errors for wait in (0, 0, 100, 106, 200)]

    assert [each.get("alerts", "")[:12] for each in outcomes] == [
        "answered 500",
        "",
        "no answer: '",
        "",
        "answered 307",
    ]
    assert ledger.webhooks()[0].last_error == "answered 307"
    assert later(ledger, hours=1).deliver_webhooks().delivered == 1
    assert len(receiver.received) == 4
    assert len({(path, headers["webhook-id"], body) for path, headers, body in receiver.received}) == 1
    assert pending(ledger) == [0]


def test_a_refused_message_holds_up_neither_the_next_nor_another_webhook(ledger, receiver):
    ledger.add_webhook("a", receiver.url)
    with receiving() as other:
        ledger.add_webhook("b", other.url)
        flip(ledger, 3)
        receiver.statuses.append(400)

        assert [ledger.deliver_webhooks().delivered for _ in range(2)] == [3, 2]
    assert pending(ledger) == [1, 0]


def test_a_sender_that_dies_loses_nothing(ledger, receiver, monkeypatch):
    ledger.add_webhook("alerts", receiver.url)
    flip(ledger)

    def die(*_, **__):
        raise SystemExit

    with monkeypatch.context() as patch:
        patch.setattr(delivering, "_settle", die)
        with pytest.raises(SystemExit):
            ledger.deliver_webhooks()

    assert [later(ledger, minutes=wait).deliver_webhooks().delivered for wait in (0, 2)] == [0, 1]


def test_senders_at_once_send_each_message_once(ledger, receiver):
    ledger.add_webhook("alerts", receiver.url)
    flip(ledger, 12)

    with ThreadPoolExecutor(4) as pool:
        delivered = sum(pool.map(lambda _: ledger.deliver_webhooks().delivered, range(4)))

    ids = [headers["webhook-id"] for _, headers, _ in receiver.received]
    assert delivered == len(ids) == len(set(ids)) == 12


def test_erasing_a_subject_drops_its_unsent_messages(ledger, engine, receiver):
    ledger.add_webhook("alerts", receiver.url)
    flip(ledger)
    ledger.add(an_observation(subject_id="other"))

    ledger.erase("other", reason="asked to")
    assert pending(ledger) == [1]
    ledger.erase("s", reason="asked to")

    with engine.connect() as connection:
        assert connection.execute(select(outbox)).all() == []


def test_a_failed_delivery_fails_the_command_and_removing_says_what_was_dropped(cli, ledger, receiver):
    ledger.add_webhook("alerts", receiver.url)
    flip(ledger, 2)
    receiver.statuses.append(503)
    with pytest.raises(ConflictError):
        ledger.add_webhook("alerts", receiver.url)

    assert "answered 503" in cli("webhook", "deliver", exit_code=1).stderr
    assert cli.json("webhook", "remove", "alerts") == {"dropped": 2}
    assert "no webhook named 'alerts'" in cli("webhook", "remove", "alerts", exit_code=1).stderr


def test_a_url_that_could_not_be_posted_to_is_refused_without_being_shown(sqlite_ledger, receiver):
    url = receiver.url
    unusable = [
        url.replace("http", "ftp"),
        url[7:],
        url + " x",
        url + "\r\n",
        url + "é",
        "http://",
        "http://a..b/",
    ]
    unusable += [url.replace("//", "//ana:hunter2@"), url.replace("/hook", "x/hook")]

    for each in unusable:
        with pytest.raises(InvalidValueError, match="url must look like") as refusal:
            sqlite_ledger.add_webhook("alerts", each)
        assert "hunter2" not in str(refusal.value)


def test_a_receiver_that_drips_is_cut_off_and_holds_up_no_other(sqlite_ledger, receiver, monkeypatch):
    monkeypatch.setattr(signing, "DEADLINE_SECONDS", 2)

    def drip(listener):
        with suppress(OSError), listener.accept()[0] as connection:
            for _ in range(600):
                connection.send(b"H")
                time.sleep(0.05)

    with socket.create_server(("127.0.0.1", 0)) as listener:
        threading.Thread(target=drip, args=(listener,), daemon=True).start()
        sqlite_ledger.add_webhook("a-slow", f"http://127.0.0.1:{listener.getsockname()[1]}/")
        sqlite_ledger.add_webhook("b", receiver.url)
        flip(sqlite_ledger, 2)

        attempts = list(delivering.deliver(sqlite_ledger))

    assert attempts == [("b", None), ("b", None), ("a-slow", "no answer within 2 seconds")]


def test_a_receiver_that_is_gone_gets_nothing_more(cli, ledger, receiver):
    ledger.add_webhook("alerts", receiver.url)
    flip(ledger, 2)
    receiver.statuses.append(410)

    assert ledger.deliver_webhooks().errors == {"alerts": "answered 410"}
    assert ledger.regrade({"refute_threshold": 9}).verdicts_changed == 2
    later(ledger, days=2).deliver_webhooks()

    assert (len(receiver.received), pending(ledger)) == (1, [2])
    assert "410 Gone" in cli("webhook", "list").stderr


@pytest.mark.parametrize(
    ("status", "retry_after", "seconds"),
    [
        (503, "600", 600),
        (503, "9" * 30, 86_400),
        (429, "soon", 5),
        (503, "Fri, 31 Dec 9999 23:59:59 GMT", 86_400),
    ],
)
def test_a_receiver_that_asks_for_a_pause_gets_no_message_until_then(
    sqlite_ledger, receiver, status, retry_after, seconds
):
    sqlite_ledger.add_webhook("alerts", receiver.url)
    flip(sqlite_ledger, 2)
    receiver.statuses, receiver.retry_after = [status], retry_after

    waits = (0, seconds / 5, seconds + 1)
    assert [later(sqlite_ledger, seconds=wait).deliver_webhooks().delivered for wait in waits] == [0, 0, 2]
