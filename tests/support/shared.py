"""The reference vectors, and the public data beside the checkout. Tests that need the data skip without it."""

import json
from pathlib import Path

import pytest

from advice_ledger.results import to_plain

SHARED = Path(__file__).resolve().parents[3] / "shared"
VECTORS = Path(__file__).resolve().parents[1] / "vectors"
DATA = SHARED / "data"

needs_shared = pytest.mark.skipif(not SHARED.is_dir(), reason="no ../shared folder")


def vectors(name, call=None):
    """Return the cases of one vector file, for `pytest.mark.parametrize("case", ...)`."""
    lines = (VECTORS / f"{name}.jsonl").read_text(encoding="utf-8").split("\n")
    cases = [json.loads(line) for line in lines if line]
    return [pytest.param(case, id=case["name"]) for case in cases if call in (None, case["call"])]


def check_vector(function, case):
    if case["expect"] == {"error": "invalid"}:
        with pytest.raises((ValueError, TypeError)):
            function(**case["input"])
    else:
        assert_contains(to_plain(function(**case["input"])), case["expect"])


def assert_contains(actual, expected, place="result"):
    """Every expected key is there, with numbers within 1e-9. More keys are allowed."""
    if isinstance(expected, dict):
        for key, value in expected.items():
            assert key in actual, f"{place} lacks {key}"
            assert_contains(actual[key], value, f"{place}.{key}")
    elif isinstance(expected, list):
        assert len(actual) == len(expected), place
        for index, value in enumerate(expected):
            assert_contains(actual[index], value, f"{place}[{index}]")
    elif expected is None or isinstance(expected, bool):
        assert actual is expected, place
    elif isinstance(expected, str):
        assert actual == expected, place
    else:
        assert actual == pytest.approx(expected, rel=0, abs=1e-9), place
