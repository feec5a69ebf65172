"""The same work on SQLite, which has no targets."""

from advice_ledger import Ledger
from benchmarks.speed import jobs, report
from benchmarks.speed.on_postgresql import touch_a_thousandth
from benchmarks.speed.single_calls import ROUNDS, SingleCalls
from benchmarks.timing import in_a_new_process, median_seconds


def measure(folder, decisions):
    url = f"sqlite:///{folder}/ledger.db"
    with Ledger.open(url) as ledger:
        ledger.import_files(folder / "recommendations.csv", folder / "decisions.csv")
        for name, *job in (
            ("import", jobs.import_observations, url, folder),
            ("first regrade", jobs.regrade, url),
        ):
            took, megabytes = in_a_new_process(*job)
            report.plain(name, took)
            report.memory(f"memory of {name}", megabytes)
        few = {"regrade after 0.1 % of series change": ledger.regrade}
        times = median_seconds(few, rounds=9, before_each=lambda _: touch_a_thousandth(ledger, decisions))
        times |= median_seconds(SingleCalls(ledger, decisions).sides(), rounds=ROUNDS)
    for name, took in times.items():
        report.plain(name, took)
