"""The pages that ask how far an engine can be trusted."""

from functools import partial
from typing import Literal

from fastapi import APIRouter, Response

from advice_ledger.analysis.calibration.pairs import Label
from advice_ledger.errors import NotFoundError
from advice_ledger.text import show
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
