"""The public surface, one promise to a line. Run this module to rewrite `surface.txt`."""

import asyncio
import dataclasses
import enum
import functools
import inspect
import typing
from pathlib import Path
from types import FunctionType, MethodType

import click
from sqlalchemy import inspect as inspect_database

import advice_ledger
from advice_ledger import Ledger, gate, track_record
from advice_ledger.cli import main
from advice_ledger.mcp.server import LedgerServer
from advice_ledger.values import public_fields
from advice_ledger.web.app import create_app

PINNED = Path(__file__).with_name("surface.txt")
MODULES = (advice_ledger, gate, track_record)


def surface():
    with Ledger.open("sqlite://") as ledger:
        return sorted({*python_names(), *commands(main), *routes(ledger), *tools(ledger), *views(ledger)})


def exported():
    return {
        f"{module.__name__}.{name}": getattr(module, name) for module in MODULES for name in module.__all__
    }


def python_names():
    for name, thing in exported().items():
        yield from describe(name, thing)


def describe(name, thing):
    yield f"python {name}"
    if inspect.isclass(thing):
        yield from describe_class(name, thing)
    elif inspect.isroutine(thing):
        yield from parameters(name, thing)


def describe_class(name, kind):
    if issubclass(kind, enum.Enum):
        yield from (f"python {name}.{word.name} = {word.value!r}" for word in kind)
    elif issubclass(kind, Exception):
        yield f"python {name}.code = {kind.code!r}"
    else:
        if is_made_by_users(name):
            yield from parameters(name, kind)
        yield from (f"python {name}.{field}" for field in fields_of(kind))
        for attribute, member in members_of(kind):
            yield from describe(f"{name}.{attribute}", member)


def is_made_by_users(name):
    """A result's constructor is no promise: it needs more arguments whenever the result gains a field."""
    return any(line.startswith(f"python {name}(") for line in pinned()) or name.endswith("Settings")


@functools.cache
def pinned():
    return PINNED.read_text().splitlines()


def fields_of(kind):
    if typing.is_typeddict(kind):
        return kind.__annotations__
    fields = public_fields(kind) if dataclasses.is_dataclass(kind) else {}
    return {name: hint for name, hint in fields.items() if not name.startswith("_")}


def members_of(kind):
    for name, member in inspect.getmembers(kind):
        if not name.startswith("_") and isinstance(member, FunctionType | MethodType | property):
            yield name, member


def parameters(name, function):
    given = [each for each in inspect.signature(function).parameters.values() if each.name != "self"]
    for position, each in enumerate(given):
        place = "keyword" if each.kind in (each.KEYWORD_ONLY, each.VAR_KEYWORD) else position
        stars = {each.VAR_POSITIONAL: "*", each.VAR_KEYWORD: "**"}.get(each.kind, "")
        plain = isinstance(each.default, str | float | int | None)
        default = "" if each.default is each.empty else f"={each.default!r}" if plain else "=..."
        yield f"python {name}({place}: {stars}{each.name}{default})"
        if typing.get_origin(each.annotation) is typing.Unpack:
            (keywords,) = typing.get_args(each.annotation)
            yield from (f"python {name}(keyword: {keyword})" for keyword in fields_of(keywords))


def commands(command, path="advice-ledger"):
    yield f"command {path}"
    arguments = [each for each in command.params if isinstance(each, click.Argument)]
    for each in command.params:
        names = (
            [f"argument {arguments.index(each)}"] if each in arguments else each.opts + each.secondary_opts
        )
        for name in names:
            yield f"command {path} {name}" + " (required)" * each.required
            yield from (f"command {path} {name} {choice}" for choice in getattr(each.type, "choices", ()))
    for name, child in getattr(command, "commands", {}).items():
        yield from commands(child, f"{path} {name}")


def routes(ledger):
    for path, methods in create_app(ledger).openapi()["paths"].items():
        for method, operation in methods.items():
            yield f"route {method.upper()} {path}"
            yield from (
                f"route {method.upper()} {path} {each['in']} {each['name']}"
                for each in operation.get("parameters", ())
            )


def tools(ledger):
    for tool in asyncio.run(LedgerServer(ledger, allow_writes=True, allow_reviews=True).list_tools()):
        yield f"tool {tool.name}"
        yield from (f"tool {tool.name} {name}" for name in tool.input_schema.get("properties", ()))


def views(ledger):
    ledger.upgrade()
    with ledger._context.database.reading() as connection:
        inspector = inspect_database(connection)
        for view in inspector.get_view_names():
            yield from (f"view {view} {column['name']}" for column in inspector.get_columns(view))


if __name__ == "__main__":
    PINNED.write_text("".join(f"{line}\n" for line in surface()))
