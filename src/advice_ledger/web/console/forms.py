"""Forms, made from the options that an analysis declares. `forms.html` draws their fields."""

import re
from collections.abc import Mapping
from http import HTTPStatus
from typing import Annotated, Any

from fastapi import Depends, Request

from advice_ledger.errors import InvalidValueError, LedgerError
from advice_ledger.options import Option, options_of, split_keys
from advice_ledger.text import show
from advice_ledger.web.problems import status_of

_BOOLEANS = {"true": True, "on": True, "yes": True, "1": True, "false": False, "no": False, "0": False}
_QUOTED_OR_WORD = re.compile(r"(?<!\w)'[^']*'|\w+")


async def _read_posted(request: Request) -> Mapping[str, Any]:
    return await request.form()


Posted = Annotated[Mapping[str, Any], Depends(_read_posted)]


class Form:
    """What was `typed`, the `values` that it gives, and the `problems` to show beside its fields."""

    def __init__(self, typed: Mapping[str, Any], *shapes: Any) -> None:
        self.options = {name: each for shape in shapes for name, each in options_of(shape).items()}
        self.typed = {name: text for name in self.options if (text := _as_typed(typed.get(name)).strip())}
        self.values: dict[str, Any] = {}
        self.problems: dict[str, str] = {}
        self._refused_with: int | None = None
        for name, text in self.typed.items():
            try:
                self.values[name] = self.options[name].check(_parse(self.options[name], text), name)
            except InvalidValueError as error:
                self.refuse(error, name)

    @property
    def status(self) -> int:
        """The status of the page that shows it, which is what the API would answer."""
        return self._refused_with or (HTTPStatus.UNPROCESSABLE_ENTITY if self.problems else HTTPStatus.OK)

    def require(self, *names: str) -> None:
        self.problems |= {name: "fill this in" for name in names if name not in self.typed}

    def refuse(self, error: LedgerError, field: str | None = None) -> None:
        """Put an error beside its field, in the labels' words. One that has no field here goes under ""."""
        field, self._refused_with = field or getattr(error, "field", None) or "", status_of(error)

        def relabel(found: re.Match[str]) -> str:
            word = found.group()
            leads, has_value = (
                word == field and found.start() == 0,
                found.string.startswith(" (", found.end()),
            )
            is_name = word in self.options and ("_" in word or leads or has_value)
            return f"“{self.options[word].label}”" if is_name else word

        self.problems[field if field in self.options else ""] = _QUOTED_OR_WORD.sub(relabel, str(error))


def _as_typed(value: object) -> str:
    if isinstance(value, (list, tuple)):
        return ", ".join(value)
    if isinstance(value, bool):
        return str(value).lower()
    return "" if value is None else f"{value:.15g}" if isinstance(value, float) else str(value)


def _parse(option: Option, text: str) -> object:
    if option.kind is bool:
        return _BOOLEANS.get(text.lower(), text)
    if option.kind == list[str]:
        return split_keys(text)
    if option.kind in (int, float):
        try:
            return float(text)
        except ValueError:
            raise InvalidValueError(f"{option.name} must be a number, not {show(text)}") from None
    return text
