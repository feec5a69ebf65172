import os
import re
import sqlite3
import subprocess
import sys
from contextlib import closing
from enum import Enum
from pathlib import Path

import pytest

import advice_ledger
from advice_ledger.cli import main
from advice_ledger.results import Result
from tests.support import warm

ROOT = Path(__file__).resolve().parents[1]
README = ROOT / "README.md"
DOCS = sorted((ROOT / "docs").rglob("*.md"))
PAGES = {page.relative_to(ROOT).as_posix(): page.read_text(encoding="utf-8") for page in [README, *DOCS]}
BLOCK = re.compile(r"^```(\w*)\n(.*?)^```$", re.MULTILINE | re.DOTALL)
LINK = re.compile(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)")
NOT_FOLLOWED = [
    "alembic",
    "django",
    "lark",
    "matplotlib",
    "numpy",
    "pandas",
    "polars",
    "psycopg",
    "pyarrow",
    "scipy",
]


def released_pages():
    """What is kept of each released manual: a file for the release, with a section for each page."""
    for release in sorted((ROOT / "tests" / "compatibility" / "examples").glob("*.md")):
        for section in release.read_text(encoding="utf-8").split("\n## ")[1:]:
            name, _, text = section.partition("\n")
            yield f"{release.stem}/{name}", text


EXAMPLES = PAGES | dict(released_pages())


def blocks_of(text, *languages):
    return [(language, code) for language, code in BLOCK.findall(text) if language in languages]


def as_one_program(text):
    """Python blocks share their names, and shell blocks run between them, in the page's order."""
    lines = ["import subprocess as _subprocess"]
    for language, code in blocks_of(text, "python", "sh"):
        lines.append(
            code if language == "python" else f"_subprocess.run(['bash', '-ec', {code!r}], check=True)"
        )
    return "\n".join(lines)


# A page that has not changed since a release runs once.
PROGRAMS = {as_one_program(text): page for page, text in EXAMPLES.items() if blocks_of(text, "python", "sh")}


@pytest.fixture(scope="module")
def path(tmp_path_factory, demo_file):
    """A PATH whose `advice-ledger` starts quickly, and builds the demo only once."""
    command = tmp_path_factory.mktemp("bin") / "advice-ledger"
    command.write_text(
        f'#!/bin/sh\n[ "$*" = "demo --file demo.db" ] && [ ! -e demo.db ] && exec cp "{demo_file}" demo.db\n'
        f'exec "{warm.python()}" -m advice_ledger "$@"\n'
    )
    command.chmod(0o755)
    return os.pathsep.join([str(command.parent), str(Path(sys.executable).parent), os.environ["PATH"]])


@pytest.mark.parametrize("program", PROGRAMS, ids=PROGRAMS.get)
def test_a_pages_examples_run_as_written(program, path):
    done = subprocess.run(
        [warm.python(), "-c", program],
        env=os.environ | {"PATH": path},
        stdin=subprocess.DEVNULL,
        capture_output=True,
        text=True,
        check=False,
    )

    assert done.returncode == 0, done.stderr


def test_the_sql_examples_run(sqlite_url):
    queries = [code for text in EXAMPLES.values() for _, code in blocks_of(text, "sql")]

    with closing(sqlite3.connect(sqlite_url.removeprefix("sqlite:///"))) as connection:
        assert {connection.execute(query).fetchone() for query in queries} == {None}


def python_of(text):
    """Blank out all but a page's Python, so that an error has the line number that it has in the page."""
    lines = [""] * text.count("\n")
    for block in BLOCK.finditer(text):
        if block[1] == "python":
            first, code = text.count("\n", 0, block.start(2)), block[2].splitlines()
            lines[first : first + len(code)] = code
    return "\n".join(lines)


def test_the_python_examples_type_check(tmp_path):
    modules = {re.sub(r"\W", "_", page) + ".py": python_of(text) for page, text in PAGES.items()}
    for name, code in modules.items():
        (tmp_path / name).write_text(code, encoding="utf-8")
    # Faults inside the package are for `make lint`. These libraries are slow to read, and in no signature.
    (tmp_path / "mypy.ini").write_text(
        f"[mypy]\nstrict = True\nfollow_imports = silent\nmypy_path = {ROOT / 'src'}\n"
        f"cache_dir = {ROOT / '.mypy_cache' / 'manual'}\n"
        f"[mypy-{','.join(f'{library}.*' for library in NOT_FOLLOWED)}]\n"
        "follow_imports = skip\nfollow_imports_for_stubs = True\nignore_missing_imports = True\n"
    )

    done = subprocess.run(
        [sys.executable, "-m", "mypy", *modules], cwd=tmp_path, capture_output=True, text=True, check=False
    )

    assert done.returncode == 0, done.stdout + done.stderr


def test_the_reference_names_every_command_method_and_public_name():
    reference = "".join(text for page, text in PAGES.items() if page.startswith("docs/reference/"))
    named = set(re.findall(r"`([\w-]+)`", reference))
    methods = [name for name in dir(advice_ledger.Ledger) if not name.startswith("_")]
    # The types of results, words and settings are met through the methods that take or give them.
    exported = {name: getattr(advice_ledger, name) for name in advice_ledger.__all__}
    names = [
        name
        for name, each in exported.items()
        if not (isinstance(each, type) and issubclass(each, (Result, Enum, dict)))
    ]

    assert {*main.commands, *methods, *names} - named == set()


def anchors_of(path):
    headings = re.findall(r"^#+ (.*)", BLOCK.sub("", path.read_text(encoding="utf-8")), re.MULTILINE)
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


def links_of(page):
    path = ROOT / page
    links = LINK.findall(BLOCK.sub("", PAGES[page]))
    return [((path.parent / target).resolve() if target else path, anchor) for target, anchor in links]


def test_every_link_leads_somewhere():
    broken = [
        f"{page} links to {target}#{anchor}"
        for page in PAGES
        for target, anchor in links_of(page)
        if not target.exists() or (anchor and anchor not in anchors_of(target))
    ]

    assert broken == []


def test_the_readme_leads_to_every_page():
    assert set(DOCS) - {target for target, _ in links_of("README.md")} == set()
