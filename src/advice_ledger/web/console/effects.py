"""The pages that ask what advice did: effects and trials, and each source's track record."""

from collections.abc import Iterable
from functools import partial
from typing import Annotated, Any

from fastapi import APIRouter, Form, Response
from pydantic import BeforeValidator

from advice_ledger.analysis.effect.comparison import GroupEffect
from advice_ledger.analysis.effect.trials import TrialResult, describe_terms
from advice_ledger.analysis.groups import METADATA, Grouping, check_grouping_or_key, noun_of
from advice_ledger.track_record.groups import GroupRanking
from advice_ledger.web.access import Writing
from advice_ledger.web.console.rendering import Page, see

router = APIRouter()
# A form sends its empty boxes too.
_EMPTY_IS_NONE = BeforeValidator(lambda typed: typed or None)
_Cost = Annotated[float | None, _EMPTY_IS_NONE]
_READINGS_A_RECORD = 100


@router.get("/effects")
def effects(
    page: Page,
    by: str = Grouping.CHECK,
    key: str = "",
    since: str = "",
    until: str = "",
    measure: str = "",
    higher_is_better: Annotated[bool | None, _EMPTY_IS_NONE] = None,
    cost_per_unit: _Cost = None,
    cost_per_adoption: _Cost = None,
) -> Response:
    ledger, grouping = page.ledger, check_grouping_or_key(METADATA + key.strip() if key.strip() else by)
    dates = _given(since=since, until=until)
    options = _given(
        measure=measure,
        higher_is_better=higher_is_better,
        cost_per_unit=cost_per_unit,
        cost_per_adoption=cost_per_adoption,
    )
    trials = []
    for terms in ledger.trials.list():
        judge = partial(ledger.trials.result, terms.name, **options)
        result = (
            judge()
            if options
            else page.remembered(("trial", terms.name), judge, lambda each: size_of([each]))
        )
        trials.append((terms, result))
    compare, is_fixed = (
        partial(ledger.effect, by=grouping, **dates, **options),
        isinstance(grouping, Grouping),
    )
    found = (
        page.remembered(("effect", grouping), compare, size_of)
        if is_fixed and not dates | options
        else compare()
    )
    return page.show(
        "effects.html",
        effects=found,
        trials=trials,
        by=grouping,
        metadata_key="" if is_fixed else noun_of(grouping),
        asked=dates | options,
        describe_terms=describe_terms,
    )


@router.post("/effects/start-trial")
def start_trial(
    ledger: Writing,
    name: Annotated[str, Form()],
    check_key: Annotated[str, Form()],
    withhold: Annotated[float, Form()],
    follow_up_days: Annotated[int, Form()],
) -> Response:
    ledger.trials.start(
        name.strip(), check_key=check_key.strip(), withhold=withhold, follow_up_days=follow_up_days
    )
    return see("/effects")


@router.post("/effects/stop-trial")
def stop_trial(ledger: Writing, name: str) -> Response:
    ledger.trials.stop(name)
    return see("/effects")


@router.get("/track-records")
def track_records(page: Page, by: Grouping = Grouping.SOURCE) -> Response:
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


def _given(**values: object) -> dict[str, Any]:
    return {name: value for name, value in values.items() if value is not None and value != ""}


def _decisions_ranked(ranking: GroupRanking) -> int:
    return sum(each.runs + each.refused + each.dismissed for each in ranking.track_records)
