"""The public surface, one promise to a line. Run this module to rewrite `surface.txt`."""

import asyncio
import dataclasses
import enum
import inspect
import typing
from pathlib import Path

import click
from sqlalchemy import inspect as inspect_database

import advice_ledger
from advice_ledger import Ledger, gate, track_record
from advice_ledger.cli import main
from advice_ledger.mcp.server import LedgerServer
from advice_ledger.web.app import create_app

PINNED = Path(__file__).with_name("surface.txt")


def surface():
    with Ledger.open("sqlite://") as ledger:
        return sorted({*python_names(), *commands(main), *routes(ledger), *tools(ledger), *views(ledger)})


def python_names():
    seen = set()
    for module in (advice_ledger, gate, track_record):
        for name in module.__all__:
            yield from describe(f"{module.__name__}.{name}", getattr(module, name), seen)


def describe(name, thing, seen):
    """Yield a name's lines, then those of the types that it hands back. Private types go by their own names."""
    yield f"python {name}"
    if inspect.isclass(thing):
        seen.add(thing)
        yield from describe_class(name, thing, seen)
    elif inspect.isroutine(thing):
        yield from parameters(name, thing)
        yield from describe_types(thing.__annotations__.get("return"), seen)


def describe_class(name, kind, seen):
    if issubclass(kind, enum.Enum):
        yield from (f"python {name}.{word.name} = {word.value!r}" for word in kind)
        return
    if issubclass(kind, Exception):
        yield f"python {name}.code = {kind.code!r}"
        return
    if name.startswith("advice_ledger") and kind is not Ledger:
        yield from parameters(name, kind)
    for field in dataclasses.fields(kind) if dataclasses.is_dataclass(kind) else ():
        if not field.name.startswith("_"):
            yield f"python {name}.{field.name}"
            yield from describe_types(field.type, seen)
    for attribute, member in inspect.getmembers(kind):
        if not attribute.startswith("_") and (inspect.isfunction(member) or inspect.ismethod(member)):
            yield from describe(f"{name}.{attribute}", member, seen)
        elif not attribute.startswith("_") and isinstance(member, property):
            yield f"python {name}.{attribute}"
            yield from describe_types(getattr(member.fget, "__annotations__", {}).get("return"), seen)


def describe_types(annotation, seen):
    for argument in typing.get_args(annotation):
        yield from describe_types(argument, seen)
    is_ours = inspect.isclass(annotation) and annotation.__module__.startswith("advice_ledger")
    is_exported = any(
        getattr(module, name) is annotation
        for module in (advice_ledger, gate, track_record)
        for name in module.__all__
    )
    if is_ours and not is_exported and annotation not in seen:
        yield from describe(f"<{annotation.__name__}>", annotation, seen)


def parameters(name, function):
    given = [each for each in inspect.signature(function).parameters.values() if each.name != "self"]
    for position, each in enumerate(given):
        place = "keyword" if each.kind in (each.KEYWORD_ONLY, each.VAR_KEYWORD) else position
        stars = {each.VAR_POSITIONAL: "*", each.VAR_KEYWORD: "**"}.get(each.kind, "")
        plain = isinstance(each.default, str | float | int | None)
        default = "" if each.default is each.empty else f"={each.default!r}" if plain else "=..."
        yield f"python {name}({place}: {stars}{each.name}{default})"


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
