"""What the console's tests share."""

import html
import re

from advice_ledger import JudgmentPair
from advice_ledger.gate import Evidence

POLICY = "test(worn) ; act(order_part)"


def words_of(response, status=200):
    """Return a page's text, on one line."""
    assert response.status_code == status, response.text
    return " ".join(html.unescape(re.sub(r"<[^>]*>", " ", response.text)).split())


def a_pair(**fields):
    return JudgmentPair(**{"id": "p1", "engine_judgment": "stop"} | fields)


def add_hold(ledger, *, policy="parts", entity_id="order-1", **options):
    """Return a ruling that is held because the related cases do not support it."""
    ledger.gate.save_policy(policy, POLICY)
    evidence = Evidence(n=30, density=0.5, density_cutoff=0.08, degree=14, agreement=0.8, support=0.1)
    return ledger.gate.decide(policy, entity_id, "worn", evidence, **options)
