"""Stores a small ledger of the current schema in every form that users keep one. Run this module."""

import gzip
import json
import re
import sqlite3
import subprocess
import tempfile
from contextlib import closing
from pathlib import Path

from advice_ledger import JudgmentPair, Ledger
from advice_ledger.results import to_plain
from advice_ledger.store.db.schema import REVISIONS
from tests.support import postgres
from tests.support.builders import a_decision, a_holding_log, a_recommendation, an_observation

FORMATS = Path(__file__).with_name("formats")
EVIDENCE = {"n": 16, "density": 0.6, "density_cutoff": 0.08, "degree": 9, "agreement": 0.55, "support": 0.2}
ROWS_WITHOUT_IDS = (
    "subject_id,check_key,observed_at,state,value,shift\n" + "s,c,2026-01-02,good,0.1,nuit\n" * 2
)
SYNC = {
    "name": "labels",
    "source": "sqlite://",
    "pairs": {
        "query": "SELECT 'q' AS id, 'keep' AS engine_judgment, 'synced' AS source",
        "missing": "retract",
    },
}


def fill(ledger, folder):
    ledger = ledger.acting_as("ops")
    awkward = {
        "text": 'Zoë said "no",\nthen =1+1',
        "confidence": 0.1 + 0.2,
        "metadata": {"n": [1, 2.5, None]},
    }
    ledger.add(
        *a_holding_log(),
        a_recommendation(id="r2", source="model", **awkward),
        an_observation(subject_id="gone"),
    )
    ledger.regrade()
    (folder / "observations.csv").write_text(ROWS_WITHOUT_IDS)
    ledger.import_files(folder / "observations.csv")
    ledger.retract("observation", "o1", reason="unplugged")
    ledger.correct(a_decision(note="agreed"), reason="late note")
    ledger.erase("gone", reason="asked")
    ledger.reviews.submit(
        "recommendation", "r2", "dismiss", revision=ledger.reviews.item("recommendation", "r2").revision
    )
    ledger.regrade({"result_days": 9, "bad_above": 0.05})
    ledger.add(JudgmentPair(id="p", engine_judgment="keep", human_judgment="drop", confidence=0.9, group="g"))
    ledger.fill_in("p", later_outcome="keep")
    ledger.journal().append(
        {"id": "run", "timestamp": "2026-01-01T00:00:00Z", "outcome": "success", "tags": ["t"]}
    )
    ledger.gate.save_policy("fraud", "test(flagged) ; test(confirmed) ; act(block)")
    for entity, event in (("a", "flagged"), ("b", "flagged"), ("b", "confirmed")):
        ledger.gate.decide("fraud", entity, event, EVIDENCE, idempotency_key=f"{entity}-{event}")
    ledger.settings.set({"result_days": 9, "bad_above": 0.05})
    ledger.trials.start("bearings", check_key="c", withhold=0.5, follow_up_days=30)
    for subject in ("t1", "t2", "t3"):
        ledger.trials.assign("bearings", subject, at="2026-01-01")
    ledger.gate.save_threshold("judge")
    for case in range(12):
        ruling = ledger.gate.propose("judge", f"c{case}", "keep", 0.9, source="v1", metadata={"z": 1, "a": 2})
        ledger.gate.review(ruling.id, human_judgment="keep")
    assert ledger.gate.learn("judge", 0.5).certified
    ledger.sync(SYNC)
    ledger.reviews.sample(1, source="synced", seed=0, name="first")
    ledger.reviews.configure(sample="first", blind=True, words=["keep", "drop"])
    ledger.settings.set({"measure": "events", "cost_per_unit": 5, "currency": "EUR"}, check_key="faults")
    ledger.trials.start("planned", check_key="faults", withhold=0.5, follow_up_days=7, planned_subjects=40)
    ledger.trials.assign("planned", "t4", at="2026-01-01", metadata={"site": "north"})
    calls = [{"engine_judgment": word, "confidence": 0.9} for word in ("keep", "drop")] * 20
    ledger.add(*(JudgmentPair(source="v2", human_judgment=call["engine_judgment"], **call) for call in calls))
    limits = {"max_risk": {"keep": 0.4, "drop": 0.5}, "max_missed": {"drop": 0.5}}
    assert ledger.gate.certify("limited", source="v2", **limits).certified
    ledger.add(*(JudgmentPair(source="v3", **call) for call in calls[:4]))
    ledger.reviews.sample(2, source="v3", seed=0, name="by-word", by="engine_judgment")
    assert not ledger.refresh().errors


def answers(ledger):
    """What a later release must still say. It may say more."""
    records = [("recommendation", "r2"), ("decision", "d1"), ("observation", "o1"), ("pair", "p")]
    return to_plain(
        {
            "revisions": [ledger.revisions(kind, id) for kind, id in records],
            "histories": [ledger.history(each.decision_id) for each in ledger.grades()],
            "erasures": ledger.erasures(),
            "engine_right": ledger.divergence().overall.calibration.engine_right,
            "runs": ledger.journal().load(),
            "reviews": [event.action for event in ledger.reviews.item("recommendation", "r2").events],
            "queue": [item.id for item in ledger.reviews.queue().items],
            "rulings": [(each.id, each.outcome, each.proposed_action) for each in ledger.gate.rulings()],
            "settings": ledger.settings.history(),
            "trials": ledger.trials.list(),
            "samples": ledger.reviews.samples(),
            "saved_answers": ledger.answer_history(),
        }
    )


def main():
    target = FORMATS / REVISIONS[-1]
    target.mkdir(parents=True)
    with tempfile.TemporaryDirectory() as scratch, Ledger.open(f"sqlite:///{scratch}/ledger.db") as ledger:
        fill(ledger, Path(scratch))
        (target / "answers.json").write_text(json.dumps(answers(ledger), indent=1) + "\n")
        ledger.export(target / "export")
        with closing(sqlite3.connect(f"{scratch}/ledger.db")) as connection:
            connection.execute("VACUUM INTO ?", [f"{scratch}/copy.db"])
        (target / "sqlite.db.gz").write_bytes(gzip.compress(Path(scratch, "copy.db").read_bytes(), mtime=0))
    with (
        postgres.find_server() as server,
        postgres.scratch_database(server) as url,
        Ledger.open(url) as ledger,
    ):
        ledger.restore(target / "export")
        command = [postgres.find_binaries() / "pg_dump", "--inserts", "--no-owner", url]
        dump = subprocess.run(command, capture_output=True, text=True, check=True).stdout
    # Without psql's own commands, any client can run it.
    (target / "postgresql.sql").write_text(re.sub(r"^\\(un)?restrict .*\n", "", dump, flags=re.MULTILINE))


if __name__ == "__main__":
    main()
