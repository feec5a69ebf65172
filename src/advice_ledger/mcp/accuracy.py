"""The tools that say how often an engine is right. Each docstring is what the agent is told."""

from typing import Any

from advice_ledger.analysis.accuracy.comparison import CaseOptions
from advice_ledger.analysis.accuracy.estimate import Accuracy
from advice_ledger.analysis.breakdown import Split
from advice_ledger.analysis.calibration.pairs import Labelling
from advice_ledger.analysis.calibration.settings import CalibrationSettings
from advice_ledger.analysis.filters import PairFilter
from advice_ledger.ledger import Ledger
from advice_ledger.mcp.arguments import takes
from advice_ledger.options import take
from advice_ledger.results import to_plain
from advice_ledger.values import check_integer

_MOST_GROUPS = 40
_MOST_CASES = 200


class AccuracyTools:
    def __init__(self, ledger: Ledger) -> None:
        self._ledger = ledger

    @takes(Labelling, Split, PairFilter)
    def accuracy(self, **options: Any) -> object:
        """Estimate how often an engine is right over all of its calls, with a 95% interval. Pass on its warnings.

        `classes` has each word's precision and recall, and `commonest` what one fixed answer would score.
        """
        found = self._ledger.accuracy(**options)
        return shortened(found.to_dict(), "groups", "ungrouped") | _largest_classes(found)

    @takes(CaseOptions, Labelling, PairFilter, without=["source", "limit"])
    def compare(self, first: str, second: str, limit: int = 20, **options: Any) -> object:
        """Compare two sources on the cases that they share, and list up to `limit` that the second got worse.

        `difference` is the second's accuracy minus the first's.
        """
        limit = check_integer(limit, "limit", maximum=_MOST_CASES)
        found = self._ledger.compare(first, second, limit=limit, **options)
        return found.to_dict() | {"description": found.describe()}

    @takes(Labelling, Split, PairFilter, CalibrationSettings)
    def calibration(self, **options: Any) -> object:
        """Compare an engine's stated confidence with how often it was right. Give a `source` to see its own bins.

        The `suggested_threshold` is uncertified: only the gate certifies one.
        """
        found = self._ledger.calibration(take(CalibrationSettings, options), **options)
        plain = shortened(found.to_dict(), "by_source", "groups")
        del plain["by_source_field"], plain["warnings_by_source"]
        for each in (*plain["by_source"], *plain["groups"]):
            del each["bins"]
        for each in plain["by_source"]:
            each["warnings"] = [warning.code for warning in found.warnings_by_source.get(each["source"], ())]
        return plain | {"description": found.describe()}


def _largest_classes(found: Accuracy) -> dict[str, Any]:
    confusion = sorted(found.confusion, key=lambda each: -each.estimated)
    cut = {"more_classes": "only the commonest classes and confusion cells are listed"}
    return {
        "classes": to_plain(found.classes[:_MOST_GROUPS]),
        "confusion": to_plain(confusion[:_MOST_GROUPS]),
        "description": found.describe(),
        **(cut if max(len(found.classes), len(confusion)) > _MOST_GROUPS else {}),
    }


def shortened(plain: dict[str, Any], *lists: str) -> dict[str, Any]:
    """Cut long lists to fit a client's context, keeping the latest periods. A trend only repeats its groups."""
    latest = plain.pop("trend") is not None
    for name in lists:
        if (length := len(plain[name])) > _MOST_GROUPS:
            plain[name] = plain[name][-_MOST_GROUPS:] if latest else plain[name][:_MOST_GROUPS]
            plain["more"] = (
                f"{name} has {_MOST_GROUPS} of {length:,}; for others, filter by source, group or time"
            )
    return plain
