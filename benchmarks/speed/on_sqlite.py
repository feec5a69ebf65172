"""The same work on SQLite, where only imports have targets."""

from advice_ledger import Ledger
from benchmarks.speed import imports, jobs, report
from benchmarks.speed.on_postgresql import touch_a_thousandth
from benchmarks.speed.single_calls import ROUNDS, SingleCalls
from benchmarks.timing import in_a_new_process, median_seconds


def measure(folder, decisions):
    url = f"sqlite:///{folder}/ledger.db"
    with Ledger.open(url) as ledger:
        ledger.import_files(folder / "recommendations.csv", folder / "decisions.csv")
        imports.on_sqlite(url, folder)
        took, megabytes = in_a_new_process(jobs.regrade, url)
        report.plain("first regrade", took)
        report.memory("memory of first regrade", megabytes)
        few = {"regrade after 0.1 % of series change": ledger.regrade}
        times = median_seconds(few, rounds=9, before_each=lambda _: touch_a_thousandth(ledger, decisions))
        times |= median_seconds(SingleCalls(ledger, decisions).sides(), rounds=ROUNDS)
    for name, took in times.items():
        report.plain(name, took)
