"""The OpenAPI document: FastAPI's, with our errors in place of its own."""

import json
import re
from typing import Any

from fastapi import APIRouter
from fastapi.openapi.utils import get_openapi

from advice_ledger import __version__
from advice_ledger.batches import MAX_BATCH_RECORDS
from advice_ledger.web.api.shapes import MAX_PAGE_SIZE
from advice_ledger.web.guards import MAX_BODY_BYTES
from advice_ledger.web.problems import MEDIA_TYPE, Problem

_DESCRIPTION = (
    "Log advice, decisions and outcomes, and find out whether the advice worked. "
    f"A body may hold {MAX_BODY_BYTES:,} bytes and a batch {MAX_BATCH_RECORDS:,} records; more is refused "
    f"with 413. A page holds up to {MAX_PAGE_SIZE:,} items. A GET never writes."
)
_ANY_ERRORS = {
    400: "The request cannot be read, or its Host is not allowed.",
    503: "The database is busy or away.",
}
_READ_ERRORS = _ANY_ERRORS | {
    401: "A token is needed.",
    404: "It does not exist.",
    422: "A value is refused.",
}
_WRITE_ERRORS = _READ_ERRORS | {
    403: "The token can only read, or another site's page sent this.",
    409: "It contradicts what the ledger holds.",
    413: "The body or the batch is too large.",
    415: "The body is not JSON.",
}

# Generated clients take their class names from these, and pydantic's would name private modules.
_RENAMED = {
    r"\w+__analysis__evidence__Evidence": "GradeEvidence",
    r"\w+__gate__evidence__Evidence|Evidence-Input": "GateEvidence",
    r"Items_(\w+)_": r"\1List",
    r"Page_(\w+)_": r"\1Page",
}


def describe(router: APIRouter) -> dict[str, Any]:
    generated = get_openapi(
        title="advice-ledger", version=__version__, description=_DESCRIPTION, routes=router.routes
    )
    text = json.dumps(generated)
    for pattern, name in _RENAMED.items():
        text = re.sub(rf"\b(?:{pattern})\b", name, text)
    document: dict[str, Any] = json.loads(text)
    schemas = document["components"]["schemas"]
    for name, schema in schemas.items():
        schema["title"] = name
    schemas["Problem"] = Problem.model_json_schema()
    for methods in document["paths"].values():
        for method, operation in methods.items():
            _finish(operation, writes=method != "get")
    # The types of internal fields, and FastAPI's own errors.
    while unused := schemas.keys() - set(re.findall(r"#/components/schemas/(\w+)", json.dumps(document))):
        for name in unused:
            del schemas[name]
    return document


def query_parameters(document: dict[str, Any], operation_id: str) -> dict[str, bool]:
    """Return an operation's query parameters, and whether each may be repeated."""
    return {
        parameter["name"]: parameter["schema"].get("type") == "array"
        for methods in document["paths"].values()
        for operation in methods.values()
        if operation["operationId"] == operation_id
        for parameter in operation.get("parameters", ())
        if parameter["in"] == "query"
    }


def _finish(operation: dict[str, Any], *, writes: bool) -> None:
    errors = _ANY_ERRORS
    if "security" in operation:
        errors = _WRITE_ERRORS if writes else _READ_ERRORS
        operation["security"] = [{"token": []}, {}]  # on loopback, none is needed
    content = {MEDIA_TYPE: {"schema": {"$ref": "#/components/schemas/Problem"}}}
    for status, description in sorted(errors.items()):
        operation["responses"][str(status)] = {"description": description, "content": content}
