"""The console: server-rendered pages over the ledger."""

from fastapi import APIRouter, Depends, FastAPI

from advice_ledger.web.console import (
    analyses,
    assets,
    curtain,
    decisions,
    effects,
    gate,
    review_team,
    reviews,
    settings,
    signing_in,
)
from advice_ledger.web.console.memo import Memo
from advice_ledger.web.console.rendering import error_page

__all__ = ["error_page", "install"]

# A page that can show the call on a waiting pair, even within a figure, belongs in one of these.
_SHOW_CALLS = (analyses, gate)

_router = APIRouter(include_in_schema=False)
for _module in (decisions, reviews, review_team, curtain, effects, settings, *_SHOW_CALLS):
    _guards = [Depends(signing_in.refuse_anothers_form)]
    _guards += [Depends(curtain.guard)] if _module in _SHOW_CALLS else []
    _router.include_router(_module.router, dependencies=_guards)
for _module in (signing_in, assets):
    _router.include_router(_module.router)


def install(app: FastAPI) -> None:
    """Add the console's pages and static files to the app."""
    app.state.console_memo = Memo()
    app.exception_handler(curtain.CurtainError)(curtain.show)
    app.router.routes.extend(_router.routes)  # include_router would analyse them again for each app
