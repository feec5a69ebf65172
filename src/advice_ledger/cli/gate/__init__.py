"""`gate`: the group of commands that decide when an engine may act alone."""

import click

from advice_ledger.cli.gate.policies import learn, reset, save, set_settings, show_status, try_policy
from advice_ledger.cli.gate.rulings import decide, explain, review, rulings
from advice_ledger.cli.gate.thresholds import certify, propose, save_threshold


@click.group(
    commands=[
        *(save_threshold, certify, propose),
        *(save, set_settings, show_status, reset, decide, review, rulings, explain, try_policy, learn),
    ]
)
def gate() -> None:
    """Let an engine act alone only when the ledger says it may.

    \b
    Example:
      advice-ledger gate certify judge --source model-v1 --max-risk 0.15
      advice-ledger gate propose judge case-17 approve --confidence 0.93 --source model-v1
      advice-ledger gate save fraud "test(suspicious) ; act(block) | test(clean) ; act(approve)"
      advice-ledger gate decide fraud account-7 suspicious --evidence evidence.json
      advice-ledger gate learn fraud --max-risk 0.05
    """
