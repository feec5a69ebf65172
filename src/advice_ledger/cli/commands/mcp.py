"""`mcp`: the ledger as tools for an agent."""

import click

from advice_ledger.cli.session import GlobalOptions, open_ledger


@click.command()
@click.option("--allow-writes", is_flag=True, help="Let the agent log records, save grades and ask the gate.")
@click.option(
    "--allow-reviews",
    is_flag=True,
    help="Let it speak for a person: decide on advice, and judge pairs and holds.",
)
@click.pass_obj
def mcp(options: GlobalOptions, allow_writes: bool, allow_reviews: bool) -> None:
    """Serve an MCP client on standard input and output.

    It only reads, unless a flag allows more. Writes are recorded as made by mcp:NAME, where NAME is --actor.

    \b
    Example:
      advice-ledger --db postgresql://localhost/app --actor helpdesk mcp --allow-writes
    """
    from advice_ledger.extras import needs_extra

    with needs_extra("mcp", "the MCP server"):
        from advice_ledger.mcp.server import LedgerServer

    LedgerServer(
        open_ledger(), agent=options.actor, allow_writes=allow_writes, allow_reviews=allow_reviews
    ).run()


COMMANDS = (mcp,)
