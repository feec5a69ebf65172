"""Whole jobs, each run in a process of its own so that its memory can be measured."""

from advice_ledger import Ledger
from benchmarks.timing import seconds


def import_observations(url, folder):
    with Ledger.open(url) as ledger:
        ledger.grades()
        return seconds(lambda: ledger.import_files(folder / "observations.csv"))


def regrade(url):
    with Ledger.open(url) as ledger:
        ledger.grades()
        return seconds(ledger.regrade)


def export(url, folder):
    with Ledger.open(url) as ledger:
        return seconds(lambda: ledger.export(folder))
