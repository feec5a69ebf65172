"""The template environment, which escapes everything, and the report: one file that loads and runs nothing."""

from collections.abc import Iterable
from datetime import datetime
from functools import cache
from importlib.resources import files
from pathlib import Path

from jinja2 import ChoiceLoader, Environment, PackageLoader, StrictUndefined

from advice_ledger.analysis.effect import prose as effect_prose
from advice_ledger.analysis.evidence import in_words
from advice_ledger.analysis.grading import prose
from advice_ledger.analysis.grading.snapshot import Snapshot
from advice_ledger.analysis.groups import label_of, noun_of
from advice_ledger.errors import InvalidValueError
from advice_ledger.files.pages.actions import by_action, say_currencies, say_money, say_what_to_do
from advice_ledger.files.pages.curves import lay_out
from advice_ledger.files.pages.watches import lay_out_watch
from advice_ledger.files.paths import new_file
from advice_ledger.gate.scope import describe_scope
from advice_ledger.instants import format_instant
from advice_ledger.text import plural, printable, show

STYLESHEET = files(__package__).joinpath("style.css").read_text(encoding="utf-8")
_NOTHING = "\N{EN DASH}"


@cache
def make_environment(*packages: str) -> Environment:
    """Return an environment with the shared templates, and those in each package's `templates` folder."""
    environment = Environment(
        loader=ChoiceLoader([PackageLoader(package) for package in (*packages, __package__)]),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        auto_reload=False,
    )
    environment.filters.update(
        at=at,
        day=day,
        figure=figure,
        instant=format_instant,
        minute=minute,
        plural=plural,
        printable=printable,
        words=words,
    )
    environment.globals.update(
        prose=prose,
        footnotes_of=footnotes_of,
        effect_prose=effect_prose,
        describe_scope=describe_scope,
        lay_out=lay_out,
        by_action=by_action,
        label_of=label_of,
        noun_of=noun_of,
        say_currencies=say_currencies,
        say_money=say_money,
        say_what_to_do=say_what_to_do,
        lay_out_watch=lay_out_watch,
    )
    return environment


def at(share: float) -> str:
    """Return a share of a chart's width or height as an SVG length."""
    return f"{100 * share:.2f}%"


def day(moment: datetime) -> str:
    return f"{moment.day} {moment:%b} {moment.year}"


def minute(moment: datetime) -> str:
    return f"{day(moment)}, {moment:%H:%M} UTC"


def figure(number: float | None, form: str = ",") -> str:
    return _NOTHING if number is None else format(number, form).replace("-", "\N{MINUS SIGN}")


def words(code: str) -> str:
    """Return "Not holding" for `not-holding`."""
    return in_words(code).replace("-", " ").replace("_", " ").capitalize()


def footnotes_of(snapshots: Iterable[Snapshot]) -> list[str]:
    """Return each distinct warning on these grades once."""
    return list(dict.fromkeys(warning for each in snapshots for warning in prose.warnings_on(each.grade)))


def check_report_path(path: Path) -> Path:
    # Insisting on the suffix also keeps a slip of the hand from replacing a database or an export.
    if path.suffix.lower() not in (".html", ".htm"):
        raise InvalidValueError(f"the report's name must end in .html, not {show(path.name)}", field="path")
    if path.is_dir() or not path.parent.is_dir():
        message = f"the report needs a file in a folder that exists, not {show(str(path))}"
        raise InvalidValueError(message, field="path")
    return path


def save_report(path: Path, **contents: object) -> None:
    page = make_environment().get_template("report.html").render(stylesheet=STYLESHEET, **contents)
    with new_file(path) as draft:
        draft.write_text(page, encoding="utf-8")
