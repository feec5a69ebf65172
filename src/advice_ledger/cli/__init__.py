"""The command line: one module for each feature, with its commands and their views. `app` lists them."""

from advice_ledger.cli.app import main

__all__ = ["main"]
