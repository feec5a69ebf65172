"""Whole jobs, each run in a process of its own so that its memory can be measured."""

from importlib import import_module

from advice_ledger import Ledger
from advice_ledger.store.db.engines import make_engine
from benchmarks.speed import rivals
from benchmarks.timing import seconds


def import_observations(url, folder):
    with Ledger.open(url) as ledger:
        ledger.grades()
        return seconds(lambda: ledger.import_files(folder / "observations.csv"))


def sync(url, source, keys, full=False):
    file = {"name": "plant", "source": source, "observations": {"missing": "retract", **keys}}
    with Ledger.open(url) as ledger:
        ledger.upgrade()
        results = []
        took = seconds(lambda: results.append(ledger.sync(file, full=full)))
    return took, {"corrected": results[0].corrected, "duplicates": results[0].duplicates}


def regrade(url):
    with Ledger.open(url) as ledger:
        ledger.grades()
        return seconds(ledger.regrade)


def export(url, folder):
    with Ledger.open(url) as ledger:
        return seconds(lambda: ledger.export(folder))


def pandas_to_sql(url, path):
    import_module("pandas")
    return seconds(lambda: rivals.pandas_to_sql(make_engine(url), path))


def pandas_groupby(url):
    import_module("pandas")
    return seconds(lambda: rivals.pandas_groupby(make_engine(url)))
