"""`study` on one CSV file, against pandas with statsmodels. Each side is a new process, so start-up counts.

python -m benchmarks.study [--rows N] [--rounds N]
"""

import argparse
import json
import os
import statistics
import subprocess
import sys
import tempfile
from functools import partial
from pathlib import Path

import numpy
import pandas

from benchmarks.timing import median_seconds

RIVAL = """
import sys, pandas, statsmodels.formula.api as models
table = pandas.read_csv(sys.argv[1])
table["treated"] = (table.arm == "mail").astype(int)
errors = {"cov_type": "cluster", "cov_kwds": {"groups": table.household}} if sys.argv[3] else {"cov_type": "HC2"}
fitted = models.ols(sys.argv[2], table).fit(**errors)
print(fitted.params["treated"], fitted.bse["treated"])
"""
_ADJUSTED = "spend ~ treated + age + income + site", "--adjust-for age,income,site"
# A name, the file, the rival's formula and our flags.
JOBS = (
    ("One outcome", "plain.csv", "spend ~ treated", ""),
    ("Adjusted", "plain.csv", *_ADJUSTED),
    ("Adjusted and clustered", "plain.csv", _ADJUSTED[0], f"{_ADJUSTED[1]} --subject household"),
    ("Adjusted, with quoted text", "quoted.csv", *_ADJUSTED),
)


def main():
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("--rows", type=int, default=1_000_000)
    parser.add_argument("--rounds", type=int, default=3)
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        table = make_table(options.rows)
        table.to_csv(Path(folder, "plain.csv"), index=False)
        table.to_csv(Path(folder, "quoted.csv"), index=False, quoting=2)
        for name, file, formula, flags in JOBS:
            measure(name, str(Path(folder, file)), formula, flags, options.rounds)


def make_table(rows):
    draw = numpy.random.default_rng(0)
    arm, income = draw.choice(["control", "mail"], rows), draw.lognormal(10, 0.5, rows).round(2)
    return pandas.DataFrame(
        {
            "id": range(rows),
            "household": draw.integers(0, rows // 4, rows),
            "arm": arm,
            "age": draw.integers(18, 90, rows),
            "income": income,
            "site": draw.choice(["north", "south", "east", "west"], rows),
            "spend": (income / 1000 + 0.5 * (arm == "mail") + draw.normal(0, 10, rows)).round(2),
        }
    )


def measure(name, file, formula, flags, rounds):
    printed, used = {}, {"study": [], "rival": []}

    def run(side, *arguments):
        before = sum(os.times()[2:4])
        printed[side] = subprocess.run([sys.executable, *arguments], check=True, capture_output=True).stdout
        used[side].append(sum(os.times()[2:4]) - before)

    ours = f"--arm arm --outcome spend --randomised --json {flags}".split()
    sides = {
        "study": partial(run, "study", "-m", "advice_ledger", "study", file, *ours),
        "rival": partial(run, "rival", "-c", RIVAL, file, formula, "clustered" * ("--subject" in flags)),
    }
    times = median_seconds(sides, rounds=rounds)
    estimate = json.loads(printed["study"])[0]["estimates"]["adjusted"]
    numpy.testing.assert_allclose([*estimate.values()], [*map(float, printed["rival"].split())], rtol=1e-6)
    print(
        f"{name}: {times['study']:.1f} s against {times['rival']:.1f} s, {times['study'] / times['rival']:.2f} times"
    )
    print(f"  in CPU time, {statistics.median(used['study']) / statistics.median(used['rival']):.2f} times")


if __name__ == "__main__":
    main()
