"""The tools that only look. Each docstring is what the agent is told."""

from typing import Any

from advice_ledger.analysis.accuracy.comparison import CaseOptions
from advice_ledger.analysis.accuracy.estimate import Accuracy, AccuracySettings
from advice_ledger.analysis.breakdown import Split
from advice_ledger.analysis.calibration.pairs import Labelling
from advice_ledger.analysis.calibration.settings import CalibrationSettings
from advice_ledger.analysis.divergence.report import DivergenceSettings, Thresholds
from advice_ledger.analysis.effect.comparison import GroupEffect
from advice_ledger.analysis.effect.settings import EffectSettings, ForWhom
from advice_ledger.analysis.effect.trials import TrialResult
from advice_ledger.analysis.filters import GradeFilter, PairFilter
from advice_ledger.analysis.grading import describe_grade
from advice_ledger.analysis.grading.snapshot import Snapshot
from advice_ledger.ledger import Ledger
from advice_ledger.ledger.reviews import ItemKind, QueueFilter
from advice_ledger.mcp.arguments import takes
from advice_ledger.options import take
from advice_ledger.records import Kind
from advice_ledger.results import to_plain
from advice_ledger.values import check_integer, convert_settings

MAX_PAGE_SIZE = 200
_MOST_GROUPS = 40


class ReadingTools:
    def __init__(self, ledger: Ledger) -> None:
        self._ledger = ledger

    def grade(self, decision_id: str, as_of: str | None = None) -> object:
        """Grade one decision from its readings, saving nothing: holding, not-holding or refused, and why.

        With `as_of`, such as 2026-02-01T09:30:00Z, it uses only what had been recorded by then.
        """
        return described(self._ledger.grade(decision_id, save=False, as_of=as_of))

    @takes(GradeFilter, without=["stale", "changed_since"])
    def list_grades(self, after: str | None = None, limit: int = 20, **filters: Any) -> object:
        """List the latest saved grade of each decision. For more, pass `next` as `after`."""
        limit = _check_limit(limit)
        found = self._ledger.grades(after=after, limit=limit + 1, **filters)
        return {"items": found[:limit], "next": found[limit - 1].decision_id if found[limit:] else None}

    def history(self, decision_id: str, after: int = 0, limit: int = 20) -> object:
        """List a decision's saved grades, oldest first, each with the change that led to it.

        For more, pass `next` as `after`.
        """
        limit = _check_limit(limit)
        found = self._ledger.history(decision_id, after=after, limit=limit + 1)
        return {"items": found[:limit], "next": found[limit - 1].number if found[limit:] else None}

    def get_record(
        self, kind: Kind, id: str, subject_id: str | None = None, check_key: str | None = None
    ) -> object:
        """List every version of one record, with who wrote it. Only an observation takes a subject and check."""
        return {"items": self._ledger.revisions(kind, id, subject_id=subject_id, check_key=check_key)}

    @takes(EffectSettings, ForWhom)
    def answers(self, checks: list[str] | None = None, **options: Any) -> object:
        """Say whether the advice on each check worked, how we know, and what it was worth. Prefer this to grades.

        It goes by the check's trial if there is one. An option that is left out is as stored for the check.
        """
        found = self._ledger.answers(checks, **options)
        return {"items": [each.to_dict() | {"result": _without_curve(each.result)} for each in found]}

    def status(self) -> object:
        """List what needs a person, such as a broken certificate or advice that harms, with each next step."""
        return self._ledger.status()

    def list_trials(self) -> object:
        """List the randomised trials. Before showing advice on the check of one, call `assign_to_trial`."""
        return {"items": self._ledger.trials.list()}

    @takes(Split, PairFilter)
    def divergence(self, thresholds: Thresholds | None = None, **options: Any) -> object:
        """Say how often the engine and people judged differently, and who turned out to be right."""
        settings = DivergenceSettings(**convert_settings(Thresholds, thresholds).to_dict())
        found = self._ledger.divergence(settings, **options)
        plain = _shortened(found.to_dict(), "groups") if found.trend else found.to_dict()
        return plain | {"description": found.describe()}

    @takes(AccuracySettings, Split, PairFilter)
    def accuracy(self, **options: Any) -> object:
        """Estimate how often an engine is right over all of its calls, with a 95% interval. Pass on its warnings.

        `classes` has each word's precision and recall, and `commonest` what one fixed answer would score.
        """
        found = self._ledger.accuracy(**options)
        return _shortened(found.to_dict(), "groups", "ungrouped") | _largest_classes(found)

    @takes(CaseOptions, Labelling, PairFilter, without=["source", "limit"])
    def compare(self, first: str, second: str, limit: int = 20, **options: Any) -> object:
        """Compare two sources on the cases that they share, and list up to `limit` that the second got worse.

        `difference` is the second's accuracy minus the first's.
        """
        limit = check_integer(limit, "limit", maximum=MAX_PAGE_SIZE)
        found = self._ledger.compare(first, second, limit=limit, **options)
        return found.to_dict() | {"description": found.describe()}

    @takes(Labelling, Split, PairFilter, CalibrationSettings)
    def calibration(self, **options: Any) -> object:
        """Compare an engine's stated confidence with how often it was right. Give a `source` to see its own bins.

        The `suggested_threshold` is uncertified: only the gate certifies one.
        """
        found = self._ledger.calibration(take(CalibrationSettings, options), **options)
        plain = _shortened(found.to_dict(), "by_source", "groups")
        del plain["by_source_field"], plain["warnings_by_source"]
        for each in (*plain["by_source"], *plain["groups"]):
            del each["bins"]
        for each in plain["by_source"]:
            each["warnings"] = [warning.code for warning in found.warnings_by_source.get(each["source"], ())]
        return plain | {"description": found.describe()}

    def list_policies(self) -> object:
        """List the gate's policies. Use `propose` for the kind threshold, and `ask_gate` for checks.

        In a policy's text, test(x) is an event and act(y) an action.
        """
        shown = (
            "name",
            "kind",
            "standing",
            "text",
            "audit_rate",
            "hold_reason",
            "watch",
            "certificates",
            "progress",
        )
        return {
            "items": [{name: getattr(each, name) for name in shown} for each in self._ledger.gate.policies()]
        }

    def get_ruling(self, ruling_id: str) -> object:
        """Return a ruling of the gate. Once a person has reviewed it, `human_judgment` has their call."""
        return self._ledger.gate.ruling(ruling_id)

    @takes(QueueFilter)
    def review_queue(self, after: str | None = None, limit: int = 20, **filters: Any) -> object:
        """List what waits for a person: the gate's holds and audits, other unjudged pairs, and open advice.

        For more, pass `next` as `after`.
        """
        return self._ledger.reviews.queue(after=after, limit=_check_limit(limit), **filters)

    def get_review_item(self, kind: ItemKind, id: str) -> object:
        """Return a recommendation or a pair with its reviews, its revision and the actions that it takes now."""
        return self._ledger.reviews.item(kind, id)


def described(snapshot: Snapshot) -> object:
    return snapshot.to_dict() | {"description": describe_grade(snapshot.grade)}


def _without_curve(result: GroupEffect | TrialResult) -> object:
    return {name: value for name, value in result.to_dict().items() if name != "curve"}


def _check_limit(limit: object) -> int:
    return check_integer(limit, "limit", minimum=1, maximum=MAX_PAGE_SIZE)


def _largest_classes(found: Accuracy) -> dict[str, Any]:
    confusion = sorted(found.confusion, key=lambda each: -each.estimated)
    cut = {"more_classes": "only the commonest classes and confusion cells are listed"}
    return {
        "classes": to_plain(found.classes[:_MOST_GROUPS]),
        "confusion": to_plain(confusion[:_MOST_GROUPS]),
        "description": found.describe(),
        **(cut if max(len(found.classes), len(confusion)) > _MOST_GROUPS else {}),
    }


def _shortened(plain: dict[str, Any], *lists: str) -> dict[str, Any]:
    """Cut long lists to fit a client's context, keeping the latest periods. A trend only repeats its groups."""
    latest = plain.pop("trend") is not None
    for name in lists:
        if (length := len(plain[name])) > _MOST_GROUPS:
            plain[name] = plain[name][-_MOST_GROUPS:] if latest else plain[name][:_MOST_GROUPS]
            plain["more"] = (
                f"{name} has {_MOST_GROUPS} of {length:,}; for others, filter by source, group or time"
            )
    return plain
