"""The `advice-ledger` program."""

import atexit
import gc


def run() -> None:
    # Libraries load many objects that last as long as the process. Searching them for cycles, while they load and
    # again at exit, would be a quarter of a short command.
    gc.set_threshold(50_000)
    atexit.register(gc.freeze)
    from advice_ledger.cli import main

    main(prog_name="advice-ledger")


if __name__ == "__main__":
    run()
