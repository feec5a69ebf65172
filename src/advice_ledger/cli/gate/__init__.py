"""`gate`: the group of commands that decide when an engine may act alone."""

import click

from advice_ledger.cli.gate.policies import learn, reset, save, set_settings, show_status, try_policy
from advice_ledger.cli.gate.rulings import decide, explain, review, rulings


@click.group(
    commands=[save, set_settings, show_status, reset, decide, review, rulings, explain, try_policy, learn]
)
def gate() -> None:
    """Let an engine act alone only when the ledger says it may.

    \b
    Example:
      advice-ledger gate save fraud "test(suspicious) ; act(block) | test(clean) ; act(approve)"
      advice-ledger gate decide fraud account-7 suspicious --evidence evidence.json
      advice-ledger gate learn fraud --max-risk 0.05
    """
