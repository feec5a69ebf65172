"""The console: server-rendered pages over the ledger."""

from fastapi import FastAPI

from advice_ledger.web.console import (
    analyses,
    answer_history,
    assets,
    decisions,
    effects,
    gate,
    review_team,
    reviews,
    signing_in,
)
from advice_ledger.web.console.memo import Memo
from advice_ledger.web.console.rendering import error_page

__all__ = ["error_page", "install"]


def install(app: FastAPI) -> None:
    """Add the console's pages and static files to the app."""
    app.state.console_memo = Memo()
    for module in (
        decisions,
        answer_history,
        reviews,
        review_team,
        analyses,
        effects,
        gate,
        signing_in,
        assets,
    ):
        app.include_router(module.router, include_in_schema=False)
