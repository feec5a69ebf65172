"""`gate`: the group of commands that decide when an engine may act alone."""

import click

from advice_ledger.cli.commands.gate import learning, policies, rulings


@click.group(commands=[*policies.COMMANDS, *rulings.COMMANDS, *learning.COMMANDS])
def gate() -> None:
    """Let an engine act alone only when the ledger says it may.

    \b
    Example:
      advice-ledger gate save fraud "test(suspicious) ; act(block) | test(clean) ; act(approve)"
      advice-ledger gate decide fraud account-7 suspicious --evidence evidence.json
      advice-ledger gate learn fraud --max-risk 0.05
    """


COMMANDS = (gate,)
