import gzip
import json

import pytest

from tests.support.files import HEADER, write
from tests.support.shared import DATA, assert_contains, needs_shared

EXPORT = "Host;When;Result\nweb;03/04/2026 10:00;Pass\nweb;04/04/2026 10:00;FAIL\n"
FLAGS = [
    *("--rename", "Host=subject_id", "--rename", "When=observed_at", "--rename", "Result=state"),
    *("--map", "Pass=good", "--map", "state:Fail=bad", "--set", "check_key=backup"),
]


@needs_shared
def test_real_data_gets_the_expected_grades(cli):
    folder = DATA / "castle-doctrine"

    assert cli.json("import", folder) == {"added": 650, "duplicates": 0}
    assert cli.json("regrade")["changed"] == 50
    grades = {snapshot["decision_id"]: snapshot["grade"] for snapshot in cli.json("grades")}
    assert {
        id_: [
            grade["verdict"],
            *(grade[side][count] for side in ("baseline", "result") for count in ("observations", "bad")),
        ]
        for id_, grade in grades.items()
    } == json.loads((folder / "expected.json").read_text())["decisions"]
    assert cli.json("import", folder) == {"added": 0, "duplicates": 650}
    assert cli.json("regrade")["changed"] == 0


@needs_shared
@pytest.mark.parametrize("name", ["pretrial-psa", "cifar10-label-review"])
def test_real_pairs_give_the_expected_divergence(cli, name):
    expected = json.loads((DATA / name / "expected.json").read_text())
    total = expected["overall"]["total_pairs"]

    assert cli.json("import", DATA / name) == {"added": total, "duplicates": 0}
    assert cli.json("import", DATA / name) == {"added": 0, "duplicates": total}
    found = cli.json("divergence")
    reports = {
        report["group"]: report | report["calibration"] for report in [found["overall"], *found["groups"]]
    }
    assert_contains(reports, {None: expected["overall"], **expected["groups"]})


def test_every_problem_is_reported_with_its_line_and_column(cli, tmp_path):
    lines = [HEADER, *(f"o{number},s,c,2026-02-01,good" for number in range(5000))]
    lines[4320], lines[4899] = "x,s,c,2026-02-01,broken", "y,s,c,2025-02-29,good"

    result = cli("import", write(tmp_path / "a.csv", "\n".join(lines)), exit_code=1)

    assert "line 4321, column 'state': state must be 'good' or 'bad', not 'broken'" in result.stderr
    assert "line 4900, column 'observed_at': observed_at '2025-02-29' is not a real date" in result.stderr
    assert result.stdout == ""


def test_each_ambiguity_names_the_flag_that_settles_it(plain_cli, tmp_path):
    command = ["import", write(tmp_path / "export.csv", EXPORT), *FLAGS]

    assert "--date-order" in plain_cli(*command, exit_code=1).stderr
    assert "--timezone" in plain_cli(*command, "--date-order", "dmy", exit_code=1).stderr
    assert plain_cli(*command, "--date-order", "dmy", "--timezone", "UTC").stdout == "Added 2 observations.\n"


def test_flags_are_laid_over_a_saved_mapping(plain_cli, tmp_path):
    saved = write(
        tmp_path / "m.toml",
        'timezone = "UTC"\ndate_order = "mdy"\n[build]\nid = "{Result}"\n[set]\nexposed = true',
    )

    plain_cli(
        "import", write(tmp_path / "export.csv", EXPORT), "--mapping", saved, "--date-order", "dmy", *FLAGS
    )

    [revision] = plain_cli.json("show", "observation", "Pass")
    assert_contains(
        revision["record"], {"observed_at": "2026-04-03T10:00:00Z", "exposed": True, "state": "good"}
    )


def test_gzip_on_standard_input_with_rejects(cli, tmp_path):
    content = gzip.compress(f"{HEADER}\no1,s,c,2026-02-01,good\no2,s,c,2026-02-01,broken\n".encode())

    printed = cli.json("import", "-", "--rejects", "bad.jsonl", input=content)

    assert printed == {"added": 1, "duplicates": 0, "rejected": 1}
    assert json.loads((tmp_path / "bad.jsonl").read_text())["state"] == "broken"


def test_a_dry_run_creates_no_database_and_warnings_go_to_standard_error(plain_cli, tmp_path):
    path = write(tmp_path / "a.csv", f"Title\n{HEADER}\no1,s,c,2026-02-01,good\n")

    result = plain_cli("import", path, "--dry-run")

    assert result.stdout == "Would add 1 observation. Nothing was written.\n"
    assert "Warning" in result.stderr
    assert list(tmp_path.iterdir()) == [path]


def test_a_files_text_cannot_drive_the_terminal(plain_cli, tmp_path):
    path = write(tmp_path / "a\x1b[2J.csv", f"{HEADER}\no1,s,c,2026-02-01,\x1b[31mred\n")

    assert plain_cli("import", path, exit_code=1).stderr.count("\\x1b") == 2


@pytest.mark.parametrize("flags", [["--set", "exposed"], ["--map", "Y=keep"], ["--commit-every", "0"]])
def test_a_malformed_flag_is_bad_usage(plain_cli, flags):
    assert flags[0] in plain_cli("import", "a.csv", *flags, exit_code=2).stderr
