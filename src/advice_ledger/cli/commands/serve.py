"""`serve`: the console and the HTTP API."""

from contextlib import suppress
from typing import TYPE_CHECKING, Any

import click

from advice_ledger.cli.options import grade_settings_options
from advice_ledger.cli.output import say, warn
from advice_ledger.cli.session import open_ledger
from advice_ledger.extras import needs_extra

if TYPE_CHECKING:
    from advice_ledger.ledger import Ledger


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
@grade_settings_options
def serve(
    host: str, port: int, hosts: tuple[str, ...], require_tokens: bool, regrade_every: int, **settings: Any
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

    ledger = open_ledger(settings)
    app = create_app(ledger, needs_tokens=require_tokens or not is_loopback(host), hosts=hosts)
    with listen(host, port) as listener, suppress(KeyboardInterrupt):
        _prepare(ledger, needs_tokens=app.state.needs_tokens)
        address = f"[{host}]" if ":" in host else host
        say(f"Serving on http://{address}:{listener.getsockname()[1]} (Ctrl+C stops it)", err=True)
        Server(app, regrade_every=regrade_every).run([listener])


def _prepare(ledger: "Ledger", *, needs_tokens: bool) -> None:
    if ledger.schema_status().state == "missing":
        say(f"Started an empty ledger at {ledger.upgrade().database}", err=True)
    # Even if none is needed: this read refuses a schema of another release, before any visitor meets it.
    live = [token for token in ledger.tokens() if token.revoked_at is None]
    if needs_tokens and not live:
        warn("nobody can get in until there is a token; run: advice-ledger token create NAME --scope write")


COMMANDS = (serve,)
