"""Grade settings from `advice-ledger.toml`."""

import os
import tomllib
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from advice_ledger.analysis.grading.settings import GradePolicy, GradeSettings
from advice_ledger.errors import InvalidValueError
from advice_ledger.text import printable, show, suggest
from advice_ledger.values import convert_settings

DEFAULT_CONFIG = Path("advice-ledger.toml")


def read_grade_policy(
    path: str | os.PathLike[str] = DEFAULT_CONFIG, *, overrides: Mapping[str, Any] | None = None
) -> GradePolicy:
    """Read `[grade]` and each `[grade.checks.<check key>]` on top of it. `overrides` win over both."""
    name = printable(str(path))
    try:
        document = tomllib.loads(Path(path).read_text(encoding="utf-8-sig"))
    except OSError as error:
        raise InvalidValueError(f"cannot read {name}: {error.strerror}") from None
    except (RecursionError, ValueError) as error:
        raise InvalidValueError(f"{name} is not valid TOML in UTF-8: {printable(str(error))}") from None
    for section in document.keys() - {"grade"}:
        raise InvalidValueError(f"{name} has an unknown section {show(section)}{suggest(section, ['grade'])}")
    common = _table(document.get("grade", {}), f"{name}, [grade]")
    checks = _table(common.pop("checks", {}), f"{name}, [grade.checks]")

    def settings(own: object, place: str) -> GradeSettings:
        merged = {**common, **_table(own, place), **(overrides or {})}
        try:
            return convert_settings(GradeSettings, merged)
        except InvalidValueError as error:
            if error.field in (overrides or {}):
                raise
            raise InvalidValueError(f"{place}: {error}", field=error.field) from None

    return GradePolicy(
        settings({}, f"{name}, [grade]"),
        by_check={key: settings(own, f"{name}, check {show(key)}") for key, own in checks.items()},
    )


def _table(value: object, place: str) -> dict[str, Any]:
    if not isinstance(value, dict):
        raise InvalidValueError(f"{place} must be a table of settings, not {show(value)}")
    return dict(value)
