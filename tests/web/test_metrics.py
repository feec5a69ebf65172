import json
import re
import shutil
import subprocess
from pathlib import Path

import pytest
from prometheus_client.parser import text_string_to_metric_families

from advice_ledger.ledger import metrics
from advice_ledger.store import answers as stored
from tests.support.builders import a_holding_log, a_recommendation, an_observation
from tests.support.missing import missing
from tests.support.serving import bearer, client_for
from tests.support.troubles import certify, disprove, later, propose

MANUAL = Path(__file__).resolve().parents[2] / "docs" / "how-to" / "get-alerts.md"


def scrape(client):
    """Return each figure by its name, less the prefix, and its labels' values."""
    families = text_string_to_metric_families(client.get("/metrics").raise_for_status().text)
    samples = [sample for family in families for sample in family.samples]
    assert {each.name.startswith("advice_ledger_") for each in samples} == {True}
    return {(each.name.removeprefix("advice_ledger_"), *each.labels.values()): each.value for each in samples}


def promtool(*arguments, **options):
    program = shutil.which("promtool") or missing("promtool, from Prometheus")
    done = subprocess.run([program, *arguments], capture_output=True, text=True, check=False, **options)
    assert done.returncode == 0, done.stdout + done.stderr


def test_the_metrics_have_the_gate_the_queue_and_the_chores_and_no_id(ledger):
    ledger.add_webhook("ops", "http://127.0.0.1:9/hunter2", events=["certificate.broken"])
    ledger.add(*a_holding_log(), a_recommendation(id="open", subject_id="ann"))
    certify(ledger)
    client = client_for(later(ledger, hours=1))
    assert scrape(client)["certificate_standing", "judge", "v1", "stands"] == 1
    disprove(ledger)
    held = propose(ledger)
    for path in (f"/api/v1/gate/rulings/{held.id}", f"/nothing/{held.id}", "/decisions?subject_id=ann"):
        client.get(path)
    client.request("ANN", "/")

    found = scrape(client)

    expected = {
        ("rulings_total", "act", "judge"): 12,
        ("rulings_total", "hold", "judge"): 1,
        ("certificate_standing", "judge", "v1", "stands"): 0,
        ("certificate_standing", "judge", "v1", "broken"): 1,
        ("certificate_watch_level", "judge", "v1"): ledger.gate.policy("judge").watch.level,
        ("queue_size", "pair"): 1,
        ("queue_size", "recommendation"): 1,
        ("queue_age_seconds", "pair"): pytest.approx(3600, abs=300),
        ("stale_grades",): 1,
        ("unsent_messages", "ops"): 1,
        ("needs", "certificate_broken"): 1,
        ("needs", "sync_failing"): 0,
        ("requests_total", "GET", "/api/v1/gate/rulings/{ruling_id}", "200"): 1,
        ("requests_total", "GET", "unknown", "404"): 1,
    }
    assert {key: found.get(key) for key in expected} == expected
    assert not re.search(f"{held.id}|case-|'ann'|hunter2", str(found), re.IGNORECASE)


def test_the_metrics_need_a_token_like_any_read(sqlite_ledger):
    client, token = client_for(sqlite_ledger, needs_tokens=True), sqlite_ledger.create_token("prometheus")

    assert client.get("/metrics").status_code == 401
    assert client.get("/metrics", headers=bearer(token)).status_code == 200


def test_stale_grades_are_counted_afresh_when_nothing_refreshes_a_large_ledger(sqlite_ledger, monkeypatch):
    monkeypatch.setattr(stored, "LARGE", dict.fromkeys(stored.LARGE, 0))
    sqlite_ledger.add(*a_holding_log())
    sqlite_ledger.refresh()
    sqlite_ledger.add(an_observation())

    assert scrape(client_for(later(sqlite_ledger, minutes=2)))["stale_grades",] == 1


def test_a_slow_count_is_reused_but_a_break_shows_at_once(sqlite_ledger, monkeypatch):
    monkeypatch.setattr(metrics, "_SLOW_SECONDS", 0)
    monkeypatch.setattr(metrics, "_REST_FACTOR", 1e9)
    certify(sqlite_ledger)
    scrape(client := client_for(sqlite_ledger))
    disprove(sqlite_ledger)

    found = scrape(client)

    assert (found["rulings_total", "act", "judge"], found["needs", "certificate_broken"]) == (0, 1)


def test_promtool_accepts_the_metrics_and_the_manuals_rules_which_fire_on_a_break(sqlite_ledger):
    [rules] = re.findall(r"```yaml\n(groups:.*?)```", MANUAL.read_text(encoding="utf-8"), re.DOTALL)
    Path("rules.yml").write_text(rules)
    sqlite_ledger.add_webhook("ops", "http://127.0.0.1:9/", events=["certificate.broken"])
    certify(sqlite_ledger)
    disprove(sqlite_ledger)
    client = client_for(sqlite_ledger)
    client.get("/")
    text = client.get("/metrics").text
    lines = (line.rpartition(" ") for line in text.splitlines() if not line.startswith("#"))
    test = {
        "interval": "1m",
        "input_series": [{"series": name, "values": f"{float(value):f}+0x5"} for name, _, value in lines],
        "promql_expr_test": [
            {
                "expr": "count by (alertname) (ALERTS{alertstate='firing'})",
                "eval_time": "2m",
                "exp_samples": [{"labels": "{alertname='CertificateBroken'}", "value": 1}],
            }
        ],
    }
    Path("test.yml").write_text(json.dumps({"rule_files": ["rules.yml"], "tests": [test]}))

    promtool("check", "metrics", input=text)
    promtool("check", "rules", "rules.yml")
    promtool("test", "rules", "test.yml")
    assert [name for name in re.findall(r"advice_ledger_\w+", rules) if f"\n{name}" not in text] == []
