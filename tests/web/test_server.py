import re
import signal
import subprocess
import sys
import threading
from contextlib import contextmanager

import httpx
import pytest

from advice_ledger import BusyError, Ledger
from advice_ledger.web import server
from advice_ledger.web.server import repeat
from tests.support.builders import a_holding_log, a_recommendation, an_observation
from tests.support.serving import as_batch, bearer, client_for, eventually, serving


@contextmanager
def listening(address, **options):
    """Yield the names of the stream's events, as they come."""
    with httpx.stream("GET", f"{address}/api/v1/stream", timeout=30, trust_env=False, **options) as response:
        assert response.headers["content-type"].startswith("text/event-stream")
        yield (line.removeprefix("event: ") for line in response.iter_lines() if line.startswith("event: "))


def test_the_stream_tells_of_a_write_made_elsewhere_and_ends_with_its_token(ledger, url):
    token = ledger.create_token("ana")
    with (
        serving(ledger, needs_tokens=True) as address,
        listening(address, headers=bearer(token)) as events,
        Ledger.open(url) as elsewhere,
    ):
        assert next(events) == "ready"
        elsewhere.add(a_recommendation())
        assert next(events) == "change"

        elsewhere.revoke_token("ana")
        elsewhere.add(a_recommendation(id="r2"))
        assert list(events) == []


def test_a_client_that_comes_back_is_told_only_if_it_missed_a_change(sqlite_ledger):
    client, seen = client_for(sqlite_ledger), sqlite_ledger.reviews.change_token()

    def events(query="", **headers):
        return re.findall(
            r"event: (\w+)", client.get(f"/api/v1/stream?seconds=0{query}", headers=headers).text
        )

    assert events(f"&since={seen}") == ["ready"]
    sqlite_ledger.add(a_recommendation())
    assert events(f"&since={seen}") == events(**{"Last-Event-ID": seen}) == ["ready", "change"]


def test_the_server_grades_new_readings_and_sends_the_change_unasked(ledger, receiver):
    ledger.add_webhook("alerts", receiver.url)
    ledger.add(*a_holding_log())

    with serving(ledger, regrade_every=0.05) as address:
        eventually(lambda: ledger.history("d1"))
        batch = as_batch(an_observation(observed_at="2026-03-01", exposed=True))
        httpx.post(f"{address}/api/v1/records", json=batch, trust_env=False).raise_for_status()
        eventually(lambda: receiver.received)

    assert [each.grade.verdict for each in ledger.history("d1")] == ["holding", "not-holding"]


def test_a_chore_outlives_failures_and_logs_a_repeated_one_once(caplog):
    stopping, failures = threading.Event(), [BusyError("locked"), BusyError("locked"), KeyError("bug")]

    def work():
        if failures:
            raise failures.pop(0)
        stopping.set()

    repeat("regrading", work, 0, stopping)

    assert caplog.messages == ["regrading failed: locked", "regrading failed: 'bug'", "regrading works again"]


@pytest.mark.skipif(sys.platform == "win32", reason="needs POSIX signals")
def test_serve_starts_a_ledger_on_loopback_and_stops_cleanly_with_a_stream_open():
    command = [sys.executable, "-m", "advice_ledger", "serve", "--port", "0"]
    with subprocess.Popen(command, stderr=subprocess.PIPE, text=True) as process:
        try:
            assert "Started an empty ledger" in process.stderr.readline()
            (address,) = re.findall(r"http://127\.0\.0\.1:\d+", process.stderr.readline())
            with listening(address) as events:
                assert next(events) == "ready"
                process.send_signal(signal.SIGINT)
                assert set(events) <= {"change"}  # it may just have saved its first answers
            # A stream that had to be cut off would be logged.
            assert (process.stderr.read(), process.wait()) == ("", 0)
        finally:
            process.kill()


def test_serve_needs_tokens_wherever_others_could_reach_it(plain_cli, monkeypatch):
    listen, started = server.listen, []
    monkeypatch.setattr(server, "listen", lambda host, port: listen("127.0.0.1", 0))
    monkeypatch.setattr(
        server.Server, "run", lambda self, _: started.append(self.config.app.state.needs_tokens)
    )
    shared = [
        ("--host", "0.0.0.0"),
        ("--host", ""),
        ("--allow-host", "ledger.example"),
        ("--require-tokens",),
    ]

    warned = [
        "token create" in plain_cli("serve", *flags).stderr for flags in [(), ("--host", "::1"), *shared]
    ]

    assert started == warned == [False, False, True, True, True, True]


def test_a_port_in_use_is_a_plain_error_and_makes_no_ledger(plain_cli, tmp_path):
    with server.listen("127.0.0.1", 0) as taken:
        port = taken.getsockname()[1]
        result = plain_cli("serve", "--port", port, exit_code=1)

    assert f"cannot listen on '127.0.0.1', port {port}" in result.stderr
    assert list(tmp_path.iterdir()) == []


def test_head_is_answered_as_get_is_but_with_no_body(ledger):
    with serving(ledger) as address, httpx.Client(base_url=address, trust_env=False) as client:
        for path in ("/api/health", "/sign-in", "/decisions", "/nothing"):
            head, get = client.head(path), client.get(path)
            assert (head.status_code, head.content) == (get.status_code, b"")
            assert head.headers["content-length"] == str(len(get.content))
        assert client.head("/api/v1/stream").status_code == 405


def test_requests_are_logged_through_logging_when_asked(sqlite_ledger, caplog):
    caplog.set_level("INFO", "uvicorn.access")

    with serving(sqlite_ledger, log_requests=True) as address:
        httpx.get(f"{address}/api/health", trust_env=False)

    assert any('"GET /api/health HTTP/1.1" 200' in each for each in caplog.messages)
