"""The report: one HTML file that holds its own styles, runs no script and loads nothing."""

from pathlib import Path

from advice_ledger.errors import InvalidValueError
from advice_ledger.files.pages.environment import STYLESHEET, make_environment
from advice_ledger.text import show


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
    path.write_text(page, encoding="utf-8")
