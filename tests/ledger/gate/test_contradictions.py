"""What the ledger knows against a certificate is never passed over, and a person hears of it."""

import json
from datetime import timedelta

import pytest

from tests.gate.support import FRAUD, flawless, on_sqlite
from tests.ledger.gate.test_thresholds import RISK, Judge, codes


@pytest.fixture
def judge(ledger):
    return Judge(ledger)


def needs(judge):
    return [each.code for each in judge.ledger.status().needs]


def disprove(judge, *, logged=300, **fields):
    """The reviewers label the audited acts, and leave the holds."""
    judge.log(logged, **fields)
    judge.certify(**fields)
    for _ in range(8):
        judge.ask(0.1)
        judge.label(1, "reject")
    assert judge.ask().outcome == "hold"


def close(judge, count, **proposal):
    rulings = [judge.ask(**proposal) for _ in range(count)]
    for each in rulings:
        judge.ledger.reviews.submit("pair", each.id, "could_not_confirm", note="unclear", revision=1)
    return rulings


def test_an_undated_import_after_a_break_is_new_only_if_since_says_so(judge, tmp_path):
    disprove(judge)
    pair = {"engine_judgment": "approve", "human_judgment": "approve", "source": "v1", "confidence": 0.9}
    (tmp_path / "pairs.jsonl").write_text("\n".join(json.dumps(pair | {"id": f"old-{n}"}) for n in range(40)))
    judge.ledger.import_files(tmp_path / "pairs.jsonl")

    plain, (progress,) = judge.learn(source="v1"), judge.status.progress
    vouched = judge.learn(source="v1", since=judge.status.breaks[0].broken_at)

    assert (plain.certified, plain.provenance.testing_cases) == (False, 0)
    assert "undated_pairs" in codes(plain) & codes(vouched)
    assert "40 pairs came in bulk with no judged_at" in progress.summary
    assert vouched.certified


def test_an_undated_backlog_is_no_newer_for_being_reviewed_after_a_break(judge):
    disprove(judge)
    judge.log(25, labelled=0)
    for pair_id in judge.ledger.reviews.sample(100, source="v1", seed=1):
        if pair_id.startswith("pair-"):
            judge.ledger.reviews.submit("pair", pair_id, "judge", value="approve", revision=1)

    assert judge.learn(source="v1").provenance.testing_cases == 0


@pytest.mark.parametrize("live", [True, False])
def test_pairs_that_are_logged_live_or_dated_after_a_break_are_new(judge, live):
    disprove(judge)
    for _ in range(25 if live else 1):
        judge.log(1) if live else judge.log(25, judged_at=judge.now)

    learned = judge.learn(source="v1")

    assert (learned.certified, "undated_pairs" in codes(learned)) == (True, False)


@pytest.mark.parametrize("risk", [RISK, {"approve": RISK}])
def test_audits_that_cannot_count_for_a_certificate_still_count_against_it(judge, risk):
    judge.log(300)
    judge.certify()
    rulings = [judge.ask(confidence) for _ in range(13) for confidence in (0.9, 0.91, 0.99)]
    for ruling in rulings[5::3]:
        judge.gate.review(ruling.id, human_judgment="reject")
    judge.gate.review(rulings[3].id, human_judgment="approve")

    learned = judge.learn(risk, source="v1", since="2026-01-01")

    assert (learned.certified, "labels_picked" in codes(learned)) == (False, True)
    assert "12 of its 13" in learned.summary
    assert not any("no random sample drew" in each.message for each in learned.warnings)


@on_sqlite
def test_a_break_is_not_undone_by_a_few_right_audits(judge):
    judge.log(300)
    judge.certify()
    judge.label(60)
    while not judge.status.watch.broken:
        judge.label(1, "reject")
    judge.label(2)

    assert "recent audits contradict" in judge.learn(source="v1", since="2026-01-01").summary
    judge.label(30)
    recovered = judge.learn(source="v1", since="2026-01-01")
    assert (recovered.certified, "predates_a_break" in codes(recovered)) == (True, True)


def test_a_new_name_does_not_revive_a_broken_certificate(judge):
    disprove(judge)
    judge.gate.save_threshold("renamed")
    judge.gate.propose("renamed", "a", "approve", confidence=0.9, source="v1")

    learned = judge.gate.certify("renamed", RISK, source="v1")

    assert (learned.certified, "audits of the policy 'judge' contradict" in learned.summary) == (False, True)


@on_sqlite
@pytest.mark.parametrize("own", ["group", "audits"])
def test_a_policy_with_cases_of_its_own_is_only_warned_of_anothers_break(judge, own):
    disprove(judge)
    judge.gate.save_threshold("other")
    if own == "group":
        judge.log(30, group="theirs", judged_at="2026-01-01")
    for n in range(25 * (own == "audits")):
        ruling = judge.gate.propose("other", f"case-{n}", "approve", confidence=0.9, source="v1")
        judge.gate.review(ruling.id, human_judgment="approve")

    learned = judge.gate.certify("other", RISK, source="v1", group="theirs" if own == "group" else None)

    assert (learned.certified, learned.warnings[0].code) == (True, "predates_a_break")
    assert "under 'judge'" in learned.warnings[0].message


@on_sqlite
def test_a_new_name_does_not_revive_a_history_whose_certificate_broke(gate, propose, certify):
    certify(audit_rate=1)
    for _ in range(4):
        gate.review(propose().id, later_outcome="approve")
    gate.save_policy("renamed", FRAUD)

    assert "broke the certificate" in gate.learn("renamed", 0.05, history=flawless(120)).summary


@pytest.mark.parametrize("dated", [False, True])
def test_the_newest_labels_are_not_drowned_by_older_ones(judge, dated):
    if dated:
        judge.log(20, human_judgment="reject", judged_at="2026-02-01")
    judge.log(400, judged_at="2026-01-01" if dated else None)
    if not dated:
        judge.log(20, human_judgment="reject")

    learned = judge.learn(source="v1")

    assert (learned.certified, "newest labels" in learned.summary) == (False, True)
    assert "20 of the last 20 acts would be wrong" in learned.summary


@on_sqlite
def test_old_errors_and_new_blanks_are_no_sign_of_a_drift(judge):
    judge.log(20, human_judgment="reject")
    judge.log(400)
    judge.log(20, labelled=0)

    assert judge.learn(source="v1").certified


def test_a_person_is_told_while_a_certificate_depends_on_closed_audits(judge):
    judge.certify()
    judge.label(3)
    closed = close(judge, 12)

    assert (needs(judge), judge.status.certificates[0].standing) == (["certificate_unwatched"], "unwatched")
    assert "12 of its last 15 audited acts" in judge.status.warnings[0].message
    for each in closed:
        judge.gate.review(each.id, human_judgment="approve")
    assert needs(judge) == []


def test_closed_audits_are_announced_and_may_hide_misses(judge, caplog):
    judge.log(300)
    judge.log(40, human_judgment="ban", confidence=0.1, group="rare")
    judge.gate.set_settings("judge", {"audit_rate": 1})
    assert judge.learn(0.5, source="v1", max_missed={"ban": 0.2}).certified
    for _ in range(8):
        judge.label(2)
        close(judge, 1)

    judge.ledger.refresh()

    assert needs(judge) == ["certificate_unwatched"]
    assert [each.partition(":")[0] for each in caplog.messages] == ["certificate.unwatched"]


@on_sqlite
def test_certifying_again_does_not_hide_closed_audits(judge):
    judge.certify()
    for _ in range(4):
        close(judge, 2)
        judge.certify()

    assert needs(judge) == ["certificate_unwatched"]


@on_sqlite
def test_a_small_share_of_closed_audits_needs_nobody(judge):
    judge.certify()
    for _ in range(15):
        judge.label(5)
        close(judge, 1)

    assert (needs(judge), "depends" in judge.status.certificates[0].summary) == ([], False)


def test_a_withdrawn_certificate_is_listed_until_it_is_replaced_or_its_source_retires(judge):
    judge.certify()
    judge.certify(source="v2")
    assert not judge.learn(0.01, source="v1").certified

    assert needs(judge) == ["certificate_withdrawn"]
    judge.now += timedelta(days=31)
    assert needs(judge) == []
    judge.ask()
    assert needs(judge) == ["certificate_withdrawn"]
    judge.certify()
    assert needs(judge) == []


@on_sqlite
def test_a_certificate_that_an_edit_outdated_is_listed(judge):
    judge.certify()
    judge.gate.save_threshold("judge", truth="outcome")

    (need,) = judge.ledger.status().needs

    assert (need.code, "certify again" in need.summary) == ("certificate_withdrawn", True)


@on_sqlite
@pytest.mark.parametrize(
    ("threshold", "shown"),
    [(0.6703033260117406, "about 0.670303"), (0.99999987654321, "about 0.999999877"), (0.8747, "0.8747")],
)
def test_a_threshold_is_shown_alike_everywhere_and_says_when_it_is_rounded(judge, threshold, shown):
    judge.log(30, confidence=threshold)

    learned = judge.learn(source="v1")

    for text in (learned.summary, learned.certificate.describe(), learned.limits[0].summary):
        assert f"a confidence of {shown} or more" in text
    assert judge.ask(1.0).explanation.endswith(f"threshold of {shown.removeprefix('about ')}.")
    assert learned.threshold == threshold
