"""The built package, away from the checkout. Its dependencies are this environment's, so nothing is downloaded."""

import json
import os
import subprocess
import sys
import zipfile
from pathlib import Path

import pytest
from hatchling.builders.wheel import WheelBuilder

ROOT = Path(__file__).resolve().parents[1]
EXTRAS = ["fastapi", "jinja2", "matplotlib", "mcp", "pyarrow", "python_calamine", "uvicorn", "xlsxwriter"]
PROGRAM = """
import sys
sys.modules.update(dict.fromkeys(sys.argv.pop(1).split()))  # importing any of these now fails
import advice_ledger.cli
assert "site" in advice_ledger.__file__.split("/")[-3], advice_ledger.__file__
advice_ledger.cli.main()
"""


@pytest.fixture(scope="module")
def site(tmp_path_factory):
    folder = tmp_path_factory.mktemp("site")
    (wheel,) = WheelBuilder(str(ROOT)).build(directory=str(folder), versions=["standard"])
    with zipfile.ZipFile(wheel) as archive:
        archive.extractall(folder)
    return folder


def run(site, *arguments, without=EXTRAS):
    command = [sys.executable, "-c", PROGRAM, " ".join(without), *arguments]
    environment = os.environ | {"PYTHONPATH": str(site)}
    return subprocess.run(
        command, env=environment, stdin=subprocess.DEVNULL, capture_output=True, text=True, check=False
    )


def test_the_main_job_runs_from_a_wheel_with_no_extras_and_pages_with_them(site):
    demo = run(site, "demo", "--file", "advice-ledger.db", "--json")

    assert demo.returncode == 0, demo.stderr
    assert {each["grade"]["verdict"] for each in json.loads(demo.stdout)["grades"]} == {
        "holding",
        "not-holding",
        "refused",
    }
    assert run(site, "report", "report.html", without=[]).returncode == 0
    assert (site / "advice_ledger" / "py.typed").exists()


@pytest.mark.parametrize(
    ("command", "extra"),
    [
        ("serve", "web"),
        ("report out.html", "web"),
        ("mcp", "mcp"),
        ("import observations.parquet", "parquet"),
        ("import observations.xlsx", "excel"),
        ("grades --output out.xlsx", "excel"),
        ("calibration --plot out.png", "plot"),
    ],
)
def test_a_missing_extra_says_how_to_install_it(site, sqlite_url, command, extra):
    Path("observations.parquet").write_bytes(b"PAR1....PAR1")
    with zipfile.ZipFile("observations.xlsx", "w") as workbook:
        workbook.writestr("xl/workbook.xml", "")

    done = run(site, "--db", sqlite_url, *command.split())

    assert (done.returncode, f'pip install ".[{extra}]"' in done.stderr, "Traceback" in done.stderr) == (
        1,
        True,
        False,
    )
