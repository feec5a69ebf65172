"""The pages that ask what advice did: effects and trials, and each source's track record."""

from collections.abc import Iterable
from dataclasses import dataclass
from functools import partial
from typing import Any

from fastapi import APIRouter, Request, Response

from advice_ledger.analysis.effect.comparison import GroupEffect
from advice_ledger.analysis.effect.settings import CheckMeaning
from advice_ledger.analysis.effect.trials import TrialResult
from advice_ledger.analysis.groups import METADATA, Grouping, check_by, check_grouping
from advice_ledger.errors import ConflictError, InvalidValueError, NotFoundError
from advice_ledger.options import option
from advice_ledger.track_record.groups import GroupRanking
from advice_ledger.web.access import Writing
from advice_ledger.web.console.forms import Form, Posted
from advice_ledger.web.console.rendering import Page, see

router = APIRouter()
_READINGS_A_RECORD = 100


@dataclass(frozen=True)
class _Compared:
    since: str | None = option(None, "Decided from", "Only decisions made on or after this day.")
    until: str | None = option(None, "And before", "Only decisions made before this day.")
    key: str | None = option(None, "Group by a metadata key", "A key of the recommendations' metadata.")


@dataclass(frozen=True)
class _NewTrial:
    name: str | None = option(None, "Name", "What to call the trial.")
    check_key: str | None = option(None, "Check key", "The check whose advice it withholds.")
    withhold: float | None = option(None, "Share to withhold", "Such as 0.1 for a tenth.")
    follow_up_days: int | None = option(None, "Days of follow-up", "How long each subject is followed.")
    planned_subjects: int | None = option(
        None, "Planned subjects (optional)", "For a narrower, final answer."
    )


@router.get("/effects")
def effects(request: Request, page: Page, by: str = Grouping.CHECK) -> Response:
    form = Form(request.query_params, _Compared, CheckMeaning)
    return _show(page, by, form, Form({"withhold": 0.1, "follow_up_days": 90}, _NewTrial))


def _show(page: Page, by: str, form: Form, new_trial: Form) -> Response:
    by = METADATA + form.typed["key"] if "key" in form.typed else by
    found: list[GroupEffect] = []
    trials: list[TrialResult] = []
    try:
        if not form.problems:
            found, trials = _judge(page, by, form.values)
    except (InvalidValueError, NotFoundError) as error:
        is_key = "key" in form.typed and getattr(error, "field", None) in ("by", None)
        form.refuse(error, "key" if is_key else None)
    return page.show(
        "effects.html",
        status=max(form.status, new_trial.status),
        effects=found,
        trials=trials,
        by=check_by(by),
        form=form,
        new_trial=new_trial,
    )


def _judge(page: Page, by: str, asked: dict[str, Any]) -> tuple[list[GroupEffect], list[TrialResult]]:
    ledger = page.ledger
    options = {name: value for name, value in asked.items() if not hasattr(_Compared, name)}
    compare = partial(ledger.effect, by=by, since=asked.get("since"), until=asked.get("until"), **options)
    version = ledger.settings.show().version
    found = compare() if asked else page.remembered(("effect", by, version), compare, size_of)
    trials = []
    for terms in ledger.trials.list():
        judge = partial(ledger.trials.result, terms.name, **options)
        trials.append(
            judge() if options else page.remembered((terms, version), judge, lambda each: size_of([each]))
        )
    return found, trials


@router.post("/effects/start-trial")
def start_trial(ledger: Writing, page: Page, posted: Posted) -> Response:
    form = Form(posted, _NewTrial)
    form.require("name", "check_key", "withhold", "follow_up_days")
    try:
        if not form.problems:
            ledger.trials.start(**form.values)
            return see("/effects")
    except (ConflictError, InvalidValueError) as error:
        form.refuse(error, getattr(error, "field", None) or "name")
    return _show(page, Grouping.CHECK, Form({}, _Compared, CheckMeaning), form)


@router.post("/effects/stop-trial")
def stop_trial(ledger: Writing, name: str) -> Response:
    ledger.trials.stop(name)
    return see("/effects")


@router.get("/track-records")
def track_records(page: Page, by: str = Grouping.SOURCE) -> Response:
    by = check_grouping(by)
    ranking = page.remembered(("rank", by), partial(page.ledger.rank, by=by), _decisions_ranked)
    places = {entry.id: place for place, entry in enumerate(ranking.entries)}
    records = sorted(ranking.track_records, key=lambda each: places.get(each.group or "", len(places)))
    return page.show("track_records.html", ranking=ranking, records=records, by=by)


def size_of(results: Iterable[GroupEffect | TrialResult]) -> int:
    """Weigh the work behind results, to which a few long logs add as much as many short ones."""
    return sum(
        (each.savings.readings // _READINGS_A_RECORD if each.savings else 0)
        + (
            each.advised.assigned + each.withheld.assigned
            if isinstance(each, TrialResult)
            else each.adopted.subjects + each.dismissed.subjects + sum(each.left_out.values())
        )
        for each in results
    )


def _decisions_ranked(ranking: GroupRanking) -> int:
    return sum(each.runs + each.refused + each.dismissed for each in ranking.track_records)
