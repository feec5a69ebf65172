"""A process that runs one import, sync, refresh or regrade, for a test to kill."""

import sys

from advice_ledger import Ledger
from tests.faults.harness import wait_for_go


def main(url, job, argument):
    with Ledger.open(url) as ledger:
        ledger.grades(limit=1)
        wait_for_go()
        if job == "import":
            ledger.import_files(argument)
        elif job == "sync":
            ledger.sync(argument)
        elif job == "refresh":
            ledger.refresh()
        else:
            ledger.regrade({"baseline_days": int(argument)})
        print("done", flush=True)


if __name__ == "__main__":
    main(*sys.argv[1:])
