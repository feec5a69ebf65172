"""The pages that ask how far an engine can be trusted."""

from functools import partial
from typing import Literal

from fastapi import APIRouter, Response

from advice_ledger.analysis.calibration.pairs import Label
from advice_ledger.analysis.group_effect import GroupEffect
from advice_ledger.analysis.groups import Grouping
from advice_ledger.errors import NotFoundError
from advice_ledger.text import show
from advice_ledger.track_record.groups import GroupRanking
from advice_ledger.web.console.rendering import Page

router = APIRouter()


@router.get("/divergence")
def divergence(page: Page, by: Literal["group", "source"] = "group") -> Response:
    result = page.remembered(
        ("divergence", by),
        partial(page.ledger.divergence, {"group_by": by}),
        lambda each: each.overall.total_pairs,
    )
    return page.show("divergence.html", result=result, by=by)


@router.get("/calibration")
def calibration(page: Page, label: Label = Label.AGREEMENT, source: str | None = None) -> Response:
    result = page.remembered(
        ("calibration", label),
        partial(page.ledger.calibration, label=label),
        lambda each: each.sample_count + each.skipped_count,
    )
    shown = {None: result.overall} | {each.source: each for each in result.by_source}
    if source not in shown:
        raise NotFoundError(f"no pair that can be measured has the source {show(source)}")
    return page.show("calibration.html", result=result, shown=shown[source], source=source)


@router.get("/track-records")
def track_records(page: Page, by: Grouping = Grouping.SOURCE) -> Response:
    ranking = page.remembered(("rank", by), partial(page.ledger.rank, by=by), _decisions_ranked)
    places = {entry.id: place for place, entry in enumerate(ranking.entries)}
    records = sorted(ranking.track_records, key=lambda each: places.get(each.group or "", len(places)))
    return page.show("track_records.html", ranking=ranking, records=records, by=by)


@router.get("/effects")
def effects(page: Page, by: Grouping = Grouping.CHECK) -> Response:
    found = page.remembered(("effect", by), partial(page.ledger.effect, by=by), _subjects_compared)
    reach = max((abs(end) for each in found for end in each.interval or ()), default=1.0)
    return page.show("effects.html", effects=found, reach=reach, by=by)


def _decisions_ranked(ranking: GroupRanking) -> int:
    return sum(each.runs + each.refused + each.dismissed for each in ranking.track_records)


def _subjects_compared(found: list[GroupEffect]) -> int:
    return sum(
        each.adopted.subjects + each.dismissed.subjects + sum(each.left_out.values()) for each in found
    )
