import os

import pytest


def missing(what):
    """Skip for want of a program, loudly. CI sets ADVICE_LEDGER_TEST_STRICT, which makes that a failure."""
    (pytest.fail if os.environ.get("ADVICE_LEDGER_TEST_STRICT") else pytest.skip)(
        f"NOT TESTED, for want of {what}"
    )
