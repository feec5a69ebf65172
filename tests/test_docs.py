import os
import re
import sqlite3
import subprocess
import sys
from contextlib import closing
from pathlib import Path

import pytest

import advice_ledger
from advice_ledger.cli import main

ROOT = Path(__file__).resolve().parents[1]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
BLOCK = re.compile(r"^```(\w*)\n(.*?)^```$", re.MULTILINE | re.DOTALL)


def blocks_of(page, *languages):
    return [(language, code) for language, code in BLOCK.findall(page.read_text()) if language in languages]


def as_one_program(page):
    """Python blocks share their names, and shell blocks run between them, in the page's order."""
    lines = ["import subprocess as _subprocess"]
    for language, code in blocks_of(page, "python", "sh"):
        lines.append(
            code if language == "python" else f"_subprocess.run(['bash', '-ec', {code!r}], check=True)"
        )
    return "\n".join(lines)


@pytest.mark.parametrize(
    "page", [page for page in PAGES if blocks_of(page, "python", "sh")], ids=lambda page: page.name
)
def test_a_pages_examples_run_as_written(page):
    path = f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"

    done = subprocess.run(
        [sys.executable, "-c", as_one_program(page)],
        env=os.environ | {"PATH": path},
        stdin=subprocess.DEVNULL,
        capture_output=True,
        text=True,
        check=False,
    )

    assert done.returncode == 0, done.stderr


def test_the_sql_examples_run(sqlite_url):
    queries = [code for page in PAGES for _, code in blocks_of(page, "sql")]

    with closing(sqlite3.connect(sqlite_url.removeprefix("sqlite:///"))) as connection:
        assert {connection.execute(query).fetchone() for query in queries} == {None}


def test_the_reference_names_every_command_method_and_public_name():
    named = set(re.findall(r"`([\w-]+)`", (ROOT / "docs" / "reference.md").read_text()))
    methods = [name for name in dir(advice_ledger.Ledger) if not name.startswith("_")]

    assert {*main.commands, *methods, *advice_ledger.__all__} - named == set()


def anchors_of(page):
    headings = re.findall(r"^#+ (.*)", BLOCK.sub("", page.read_text()), re.MULTILINE)
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


def test_every_link_leads_somewhere_and_the_readme_leads_to_every_page():
    for page in PAGES:
        for target, anchor in re.findall(
            r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", BLOCK.sub("", page.read_text())
        ):
            found = page.parent / target if target else page
            assert found.exists(), f"{page.name} links to {target}"
            assert not anchor or anchor in anchors_of(found), f"{page.name} links to {target}#{anchor}"
    assert [page.name for page in PAGES[1:] if f"(docs/{page.name})" not in PAGES[0].read_text()] == []
