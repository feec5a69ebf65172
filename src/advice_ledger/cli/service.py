"""`serve` and `mcp`, with the `token`s of those who may use the server."""

import logging
from contextlib import suppress
from typing import Any

import click

from advice_ledger.cli.options import GlobalOptions, grade_settings_options, json_option, open_ledger
from advice_ledger.cli.output import print_json, print_table, reply, say, warn
from advice_ledger.extras import needs_extra
from advice_ledger.ledger import Ledger
from advice_ledger.stored.tokens import ScopeLike
from advice_ledger.text import show


@click.command()
@click.option(
    "--host", default="127.0.0.1", show_default=True, help="Any but a loopback address needs tokens."
)
@click.option(
    "--port", type=click.IntRange(0, 65535), default=8000, show_default=True, help="0 takes a free one."
)
@click.option(
    "--allow-host",
    "hosts",
    metavar="NAME",
    multiple=True,
    help="Answer to this name, as behind a proxy, and to no other but loopback's. Needs tokens. Repeatable.",
)
@click.option("--require-tokens", is_flag=True, help="Need tokens on loopback too.")
@click.option(
    "--regrade-every",
    metavar="SECONDS",
    type=click.IntRange(0, 86_400),
    default=2,
    show_default=True,
    help="How often to grade what is stale; 0 for never.",
)
@click.option("--log-requests", is_flag=True, help="Log a line for each request.")
@grade_settings_options
def serve(
    host: str,
    port: int,
    hosts: tuple[str, ...],
    require_tokens: bool,
    regrade_every: int,
    log_requests: bool,
    **settings: Any,
) -> None:
    """Run the console and the HTTP API, keep grades fresh, and send webhooks.

    \b
    Example:
      advice-ledger serve
      advice-ledger token create ana --scope write && advice-ledger serve --host 0.0.0.0
    """
    with needs_extra("web", "serve"):
        from advice_ledger.web.app import create_app
        from advice_ledger.web.guards import is_loopback
        from advice_ledger.web.server import Server, listen

    ledger = open_ledger(settings, lock_timeout=10)  # a client would give up before the usual wait ends
    app = create_app(ledger, needs_tokens=require_tokens or not is_loopback(host), hosts=hosts)
    with listen(host, port) as listener, suppress(KeyboardInterrupt):
        _prepare(ledger, needs_tokens=app.state.needs_tokens)
        address = f"[{host}]" if ":" in host else host
        say(f"Serving on http://{address}:{listener.getsockname()[1]} (Ctrl+C stops it)", err=True)
        logging.basicConfig(format="%(asctime)s %(levelname)s %(name)s: %(message)s")
        for name in ("uvicorn.access", "advice_ledger.ledger.events"):
            logging.getLogger(name).setLevel(logging.INFO)
        Server(app, regrade_every=regrade_every, log_requests=log_requests).run([listener])


def _prepare(ledger: Ledger, *, needs_tokens: bool) -> None:
    if ledger.schema_status().state == "missing":
        say(f"Started an empty ledger at {ledger.upgrade().database}", err=True)
    # Even if none is needed: this read refuses a schema of another release, before any visitor meets it.
    live = [token for token in ledger.tokens() if token.revoked_at is None]
    if needs_tokens and not live:
        warn("nobody can get in until there is a token; run: advice-ledger token create NAME --scope write")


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
    with needs_extra("mcp", "the MCP server"):
        from advice_ledger.mcp.server import LedgerServer

    LedgerServer(
        open_ledger(), agent=options.actor, allow_writes=allow_writes, allow_reviews=allow_reviews
    ).run()


@click.group()
def token() -> None:
    """Make, list and revoke the server's tokens.

    \b
    Example:
      advice-ledger token create ana --scope write
    """


@token.command()
@click.argument("name")
@click.option(
    "--scope",
    type=click.Choice(["read", "write", "engine", "review"]),
    default="read",
    show_default=True,
    help="An engine logs and asks the gate, but never judges. A reviewer sees and works only the queue.",
)
@json_option
def create(name: str, scope: ScopeLike, as_json: bool) -> None:
    """Make a token, and print it this once. Its writes are recorded under NAME.

    \b
    Example:
      TOKEN=$(advice-ledger token create nightly-job --scope write)
    """
    made = open_ledger().create_token(name, scope=scope)
    if as_json:
        print_json(made)
    else:
        say(f"Made the {scope} token {show(name)}. Keep it now; it cannot be shown again.", err=True)
        click.echo(made.secret)


@token.command("list")
@json_option
def list_tokens(as_json: bool) -> None:
    """List the tokens, revoked ones included.

    \b
    Example:
      advice-ledger token list
    """
    found = open_ledger().tokens()
    if as_json:
        print_json(found)
    elif found:
        print_table(["Name", "Scope", "Created", "Revoked"], ([*each.to_dict().values()] for each in found))
    else:
        say("There are no tokens. Make one with: advice-ledger token create NAME")


@token.command()
@click.argument("name")
@json_option
def revoke(name: str, as_json: bool) -> None:
    """End a token, and every sign-in made with it, at once.

    \b
    Example:
      advice-ledger token revoke nightly-job
    """
    revoked = open_ledger().revoke_token(name)
    said = f"Revoked the token {show(name)}." if revoked else f"The token {show(name)} was revoked already."
    reply(as_json, {"revoked": revoked}, said)
