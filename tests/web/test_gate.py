"""The gate over HTTP, and its pages."""

import pytest

from tests.ledger.gate.test_thresholds import Judge
from tests.support.console import words_of
from tests.support.serving import client_for

PROPOSAL = {"policy": "judge", "entity_id": "a", "action": "approve", "confidence": 0.95, "source": "v1"}


@pytest.fixture
def judge(sqlite_ledger):
    return Judge(sqlite_ledger)


@pytest.fixture
def client(judge):
    with client_for(judge.ledger) as opened:
        yield opened


def test_an_unaudited_act_is_proposed_and_its_outcome_reported(judge, client):
    judge.certify(audit_rate=0)

    act = client.post("/api/v1/gate/proposals", json=PROPOSAL | {"metadata": {"text": "t"}}).json()
    reviewed = client.post("/api/v1/gate/reviews", json={"ruling_id": act["id"], "later_outcome": "reject"})
    refused = client.post("/api/v1/gate/proposals", json=PROPOSAL | {"source": None})

    assert (act["outcome"], act["pair_id"], act["metadata"]) == ("act", None, {"text": "t"})
    assert reviewed.json() == act | {"pair_id": act["id"], "later_outcome": "reject"}
    assert (refused.status_code, "needs a source" in refused.text) == (422, True)


def test_the_page_says_what_is_needed_what_is_promised_and_what_broke(judge, client):
    def page():
        return words_of(client.get("/gate"))

    judge.label(5)
    judge.ask()
    judge.learn()
    assert "takes at least 16 more labels. Review the pending audits" in page()
    judge.label(16)
    assert "Certify now" in page()
    assert "gate certify --max-risk 0.3 --source v1 judge" in page()
    judge.certify()
    assert "At a confidence of 0.9 or more, at most 30% of acts are wrong." in page()
    assert "It covers 'approve' from 'v1'" in page()
    assert "would break after 8 more wrong audits in a row" in page()
    judge.label(8, "reject")
    assert "Certificate broken" in page()
    assert "Certificates that broke A risk of 30% for v1" in page()


def test_a_live_page_hears_of_a_hold_and_of_an_unaudited_act(ledger):
    judge = Judge(ledger)
    judge.certify(audit_rate=0)
    tokens = [ledger.reviews.change_token()]

    for change in (judge.ask, lambda: judge.gate.set_settings("judge", {"hold_reason": "an incident"})):
        change()
        tokens.append(ledger.reviews.change_token())

    assert len(set(tokens)) == 3


def test_a_rulings_page_shows_the_case_and_takes_an_unaudited_acts_outcome(judge, client):
    judge.certify(audit_rate=0)
    act = judge.ask(metadata={"question": "<b>Why?</b>", "answer": "So."})
    address = f"/ruling?id={act.id}"

    assert "question <b>Why?</b> answer So." in words_of(client.get(address))
    refused = client.post(address, data={"outcome": "Approve"})
    assert ("known word 'approve'" in words_of(refused, 422), 'value="Approve"' in refused.text) == (
        True,
        True,
    )
    assert "A person chose reject" in words_of(
        client.post(address, data={"picked": "reject"}, follow_redirects=True)
    )
