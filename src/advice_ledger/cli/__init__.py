"""The command line. Commands import the ledger when they run, so that `--help` stays quick."""

from advice_ledger.cli.app import main

__all__ = ["main"]
