"""The HTTP API. Each route parses, calls one `Ledger` method and returns the result's JSON."""

from functools import cache
from typing import Any, Literal

from fastapi import APIRouter, Depends, FastAPI, Request, Response
from fastapi.responses import JSONResponse
from pydantic import BaseModel

from advice_ledger.errors import InvalidValueError, SchemaError
from advice_ledger.text import show, suggest
from advice_ledger.web.access import CurrentVisitor, public
from advice_ledger.web.api import analyses, gate, grades, pairs, records, reviews, status, stream, trials
from advice_ledger.web.api.openapi import describe, query_parameters

_router = APIRouter(prefix="/api", generate_unique_id_function=lambda route: route.name)


class Health(BaseModel):
    status: Literal["ok"]


@_router.head("/health", include_in_schema=False)
@_router.get("/health", tags=["server"])
@public
def get_health(request: Request) -> Health:
    """Answer 200 if the database is reachable and has this release's schema, and else 503. Needs no token."""
    schema = request.app.state.ledger.schema_status()
    if schema.state != "current":
        raise SchemaError(f"the schema at {schema.database} is {schema.state}")
    return Health(status="ok")


@_router.get("/v1/openapi.json", include_in_schema=False)
@public
def get_openapi() -> Response:
    return JSONResponse(_document())


@cache
def _document() -> dict[str, Any]:
    return describe(_router)


@cache
def _parameters_of(operation: str) -> dict[str, bool]:
    return query_parameters(_document(), operation)


def _refuse_stray_parameters(request: Request, _: CurrentVisitor) -> None:
    """A misspelt filter would otherwise be ignored, and everything returned as if it had matched."""
    for name in request.query_params:
        repeatable = _parameters_of(request.scope["route"].name)
        if name not in repeatable:
            raise InvalidValueError(
                f"there is no parameter {show(name)}{suggest(name, repeatable)}", field=name
            )
        if len(request.query_params.getlist(name)) > 1 and not repeatable[name]:
            raise InvalidValueError(f"give {name} only once", field=name)


for _module in (records, grades, pairs, analyses, trials, gate, reviews, status, stream):
    _router.include_router(_module.router, prefix="/v1", dependencies=[Depends(_refuse_stray_parameters)])


def install(app: FastAPI) -> None:
    app.state.changes = stream.Changes(app.state.ledger)
    app.router.routes.extend(_router.routes)  # include_router would analyse them again for each app
