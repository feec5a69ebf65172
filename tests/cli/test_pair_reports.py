import csv
import json
import shutil
import sys
from pathlib import Path
from xml.etree import ElementTree

import pytest

from advice_ledger import JudgmentPair, Ledger, compute_divergence, plot
from advice_ledger.ledger.demo.pairs import fill_pairs
from tests.support.shared import DATA, assert_contains, needs_shared


@pytest.fixture
def add(sqlite_url):
    """Add copies of a pair to the default ledger."""
    shutil.copy(sqlite_url.removeprefix("sqlite:///"), "advice-ledger.db")
    with Ledger.open() as ledger:

        def add(count, engine, human, outcome=None, **more):
            pair = JudgmentPair(engine_judgment=engine, human_judgment=human, later_outcome=outcome, **more)
            ledger.add(*[pair] * count)

        yield add


def rows(result):
    return [" ".join(line.split()) for line in result.stdout.splitlines()]


@needs_shared
@pytest.mark.parametrize("folder", ["cifar10-label-review", "pretrial-psa"])
def test_divergence_on_public_data_gives_the_reference_counts(cli, folder):
    cli("import", DATA / folder)

    found = cli.json("divergence")

    flat = {each["group"]: each | each["calibration"] for each in (found["overall"], *found["groups"])}
    assert_contains(
        {"overall": flat[None], "groups": flat}, json.loads((DATA / folder / "expected.json").read_text())
    )
    with (DATA / folder / "pairs.csv").open(newline="") as stream:
        pairs = [
            {name: float(cell) if name == "confidence" else cell for name, cell in row.items() if cell}
            for row in csv.DictReader(stream)
        ]
    assert found == compute_divergence(pairs).to_dict()


@needs_shared
def test_calibration_on_public_data_warns_of_its_selected_outcomes(cli):
    cli("import", DATA / "cifar10-label-review")

    on_all, on_settled = cli.json("calibration"), cli.json("calibration", "--label", "outcome")

    assert (on_all["overall"]["expected_calibration_error"], on_all["warnings"]) == (0.0322, [])
    assert (on_settled["overall"]["expected_calibration_error"], on_settled["sample_count"]) == (0.8789, 243)
    assert [warning["code"] for warning in on_settled["warnings"]] == ["outcome_coverage_differs"]


def test_the_commands_print_what_the_ledger_returns_for_the_demo(cli, ledger):
    fill_pairs(ledger)

    divergence = cli.json("divergence", "--group-by", "source", "--group", "day-shift", "--example-limit", 0)
    calibration = cli.json("calibration", "--binning", "equal-count", "--bins", 4, "--since", "2020-01-01")

    assert (
        divergence
        == ledger.divergence({"group_by": "source", "example_limit": 0}, group="day-shift").to_dict()
    )
    assert calibration == ledger.calibration({"binning": "equal-count", "bin_count": 4}).to_dict()
    assert (len(divergence["groups"]), len(calibration["skipped"])) == (4, 3)
    assert "From a confidence of 0.9 up" in " ".join(
        cli("calibration", "--source", "vibration-model").stdout.split()
    )


def test_divergence_shows_who_was_right_only_for_groups_that_clear_the_floors(plain_cli, add):
    add(9, "keep", "drop", "keep", group="big")
    add(1, "keep", "drop", "drop", group="big")
    add(10, "drop", "drop", group="big")
    add(4, "keep", "drop", "drop", group="small")

    shown = rows(plain_cli("divergence"))

    assert "big 20 10 50.0% - 9 1 0 p = 0.021" in shown
    assert "small 4 4 100.0% - - - - refused" in shown
    assert "Refused for fewer than 10 comparable pairs: 'small'." in shown
    assert "disagreements keep 14 9 5 9" in shown
    assert shown.index("keep drop 14 9 5 0 0") < shown.index("drop drop 10 0 0 0 10")


def test_a_refused_report_is_a_result_and_says_what_is_short(plain_cli, add):
    add(20, "keep", "keep")

    assert "0 disagreements, 3 short of the 3 needed" in plain_cli("divergence").stdout
    assert plain_cli.json("divergence")["overall"]["status"] == "refused"


def test_a_warning_comes_before_the_tables(plain_cli, add):
    add(60, "keep", "keep", confidence=0.9)
    add(10, "keep", "drop", "bad", confidence=0.9)

    assert rows(plain_cli("divergence"))[2].startswith(
        "Warning: No outcome ('bad') uses the judgments' words"
    )
    assert rows(plain_cli("calibration", "--label", "outcome"))[2].startswith(
        "Warning: Outcomes cover 0 of 60"
    )


def test_long_tables_are_cut_and_say_so(plain_cli, add):
    for number in range(30):
        add(1, "keep", "keep", group=f"g{number:02}")

    assert "These are 20 of 31 rows" in plain_cli("divergence").stdout
    assert "g29 1 0" in " ".join(rows(plain_cli("divergence", "--full")))


def test_calibration_shows_the_bins_the_sources_and_what_a_threshold_lacks(plain_cli, add):
    add(60, "keep", "keep", confidence=0.95, source="good")
    add(20, "keep", "drop", confidence=0.95, source="poor")
    add(3, "keep", None, confidence=0.95, auto_accepted=True)

    shown = rows(plain_cli("calibration"))

    assert shown[0].startswith("Used 80 of 83 pairs, skipping 3 accepted automatically.")
    assert "0.9 to 1 80 60 95.00% 75.00% 66.31%" in shown
    assert "good 60 95.0% 100.0% 0.0500 0.0025 0.9" in shown
    assert "A threshold belongs to one source: 1 of these 2 has an uncertified one" in shown[-2]
    assert "has 20 samples, and the minimum is 30" in plain_cli("calibration", "--source", "poor").stdout


@pytest.mark.parametrize("command", ["divergence", "calibration"])
def test_with_no_pairs_a_command_says_why(plain_cli, add, command):
    assert "There are no judgment pairs yet" in plain_cli(command).stdout
    add(1, "keep", "keep")
    assert "leaves out pairs with no judged_at" in plain_cli(command, "--since", "2026-01-01").stdout


@pytest.mark.parametrize("command", ["divergence", "calibration"])
def test_users_text_is_neither_markup_nor_control_codes(plain_cli, add, command):
    name = "[red]\x1b[2J"
    add(10, name, "drop", name, group=name, source=name, confidence=0.5)
    add(1, name, "drop", confidence=0.5)

    shown = plain_cli(command).stdout

    assert r"[red]\x1b[2J" in shown


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("calibration --target-accuracy nan", "target_accuracy must be a finite number"),
        ("calibration --window-days -1", "window_days must be at least 0"),
        ("calibration --bins 0", "bin_count must be from 1 to 10000"),
        ("calibration --plot curve.gif", "must end in .png, .svg or .pdf"),
        ("calibration --plot missing/curve.svg", "No such file or directory"),
        ("calibration --plot curve.png --source nobody", "there is nothing to plot"),
        ("divergence --min-divergent-rate 2", "min_divergent_rate must be from 0 to 1"),
        ("divergence --group-by team", "by must be 'group'"),
        ("divergence --since yesterday", "since must look like 2026-02-01"),
    ],
)
def test_a_bad_option_gets_one_clear_message(plain_cli, add, arguments, message):
    add(1, "keep", "keep", confidence=0.5)

    result = plain_cli(*arguments.split(), exit_code=1)

    assert (message in result.stderr, result.stdout, list(Path().glob("curve.*"))) == (True, "", [])


def test_the_plot_carries_its_warning_and_shows_source_names_as_text(plain_cli, add):
    name = r"$\nonsense$ <b>& 模型"
    add(60, "keep", "keep", confidence=0.9)
    add(5, "keep", "drop", "keep", confidence=0.9, source=name)
    add(5, "keep", "drop", "drop", confidence=0.4, source="other")

    plain_cli.json("calibration", "--label", "outcome", "--plot", "curve.svg")
    plain_cli("calibration", "--plot", "curve.PNG")

    text = " ".join(ElementTree.parse("curve.svg").getroot().itertext())
    assert f"source {name}" in text
    assert "Warning: Outcomes cover 0 of 60 agreements" in text
    assert Path("curve.PNG").read_bytes().startswith(b"\x89PNG")


def test_the_plot_shows_a_threshold_only_for_one_source(add):
    for source in "ab":
        add(60, "keep", "keep", confidence=0.95, source=source)
    with Ledger.open() as ledger:
        alone, pooled = ledger.calibration(source="a"), ledger.calibration()

    legends = [plot(each).axes[0].get_legend_handles_labels()[1] for each in (alone, pooled)]

    assert pooled.overall.suggested_threshold == 0.9
    assert ["uncertified threshold 0.9 and up" in each for each in legends] == [True, False]


def test_without_matplotlib_the_plot_says_what_to_install(plain_cli, add, monkeypatch):
    add(1, "keep", "keep", confidence=0.5)
    monkeypatch.setitem(sys.modules, "matplotlib", None)

    assert 'pip install ".[plot]"' in plain_cli("calibration", "--plot", "curve.png", exit_code=1).stderr
