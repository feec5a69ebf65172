"""The application: the API and the console, behind the same guards."""

import threading
from collections.abc import Collection

from fastapi import FastAPI

from advice_ledger import __version__
from advice_ledger.ledger import Ledger
from advice_ledger.web import api, console, metrics, problems
from advice_ledger.web.guards import Guards, HeadAsGet, answer_crash, check_host


def create_app(ledger: Ledger, *, needs_tokens: bool = False, hosts: Collection[str] = ()) -> FastAPI:
    """Return the application for a ledger, which the caller closes.

    Without `needs_tokens` it trusts whoever reaches it, and answers only to loopback names: give a test
    client `base_url="http://localhost"`. Naming other `hosts` turns tokens on.

    Every response carries a content security policy that allows no inline script or style (a `style`
    attribute is inline too) and nothing from another origin, `data:` URLs included. Responses are not
    cached unless they set Cache-Control. A `LedgerError` outside /api becomes `console.error_page`.
    """
    app = FastAPI(title="advice-ledger", version=__version__, openapi_url=None, redirect_slashes=False)
    app.state.ledger = ledger
    app.state.needs_tokens = needs_tokens or bool(hosts)
    app.state.stopping = threading.Event()
    metrics.install(app)
    app.add_middleware(HeadAsGet)
    app.add_middleware(Guards, hosts=None if needs_tokens and not hosts else set(map(check_host, hosts)))
    app.add_exception_handler(Exception, answer_crash)
    problems.install(app)
    api.install(app)
    console.install(app)
    return app
