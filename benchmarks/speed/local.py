"""The work that needs no database."""

import os
import subprocess
import sys
import tempfile
from datetime import timedelta
from functools import partial
from pathlib import Path

from advice_ledger import Decision, Ledger, Observation, Recommendation, grade_decision
from benchmarks.speed import report, rivals
from benchmarks.speed.data import START
from benchmarks.timing import median_seconds


def measure():
    series = {"subject_id": "pump", "check_key": "vibration"}
    decision = Decision(recommendation_id="r", status="adopted", decided_at=START + timedelta(hours=500))
    log = [
        Observation(
            **series, observed_at=START + timedelta(hours=n), state="good" if n % 3 else "bad", exposed=True
        )
        for n in range(1000)
    ]
    arguments = decision, Recommendation(id="r", **series), log
    sides = {"ours": partial(grade_decision, *arguments), "bare": partial(rivals.count_in_a_loop, *arguments)}
    times = median_seconds(sides, rounds=2000)
    report.ratio("grade_decision on 1,000 records / counting loop", times["ours"], times["bare"], at_most=3)

    _start_up(["--help"], "pass", at_most=8)
    with tempfile.TemporaryDirectory() as folder:
        url = f"sqlite:///{folder}/ledger.db"
        with Ledger.open(url) as ledger:
            ledger.add(*arguments[1::-1], *log)
            ledger.regrade()
        _start_up(["grades", "--limit", "1"], "import sqlalchemy", at_most=1.8, ADVICE_LEDGER_URL=url)


def _start_up(arguments, program, *, at_most, **environment):
    commands = {
        "ours": [Path(sys.executable).with_name("advice-ledger"), *arguments],
        "bare": [sys.executable, "-c", program],
    }
    run = partial(subprocess.run, check=True, stdout=subprocess.DEVNULL, env=os.environ | environment)
    times = median_seconds({name: partial(run, command) for name, command in commands.items()}, rounds=30)
    name = f"advice-ledger {' '.join(arguments)} / python -c {program!r}"
    report.ratio(name, times["ours"], times["bare"], at_most=at_most)
