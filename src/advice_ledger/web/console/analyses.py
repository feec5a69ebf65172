"""The pages that ask how far an engine can be trusted. Their filters and settings are kept in the address."""

from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from typing import Annotated, Any, TypeVar

from fastapi import APIRouter, Request, Response
from fastapi import Form as Posted

from advice_ledger.analysis.accuracy.comparison import CaseOptions
from advice_ledger.analysis.accuracy.estimate import AccuracySettings
from advice_ledger.analysis.breakdown import Split
from advice_ledger.analysis.calibration.pairs import Labelling
from advice_ledger.analysis.calibration.settings import CalibrationSettings
from advice_ledger.analysis.divergence.report import Thresholds
from advice_ledger.analysis.filters import PairFilter
from advice_ledger.errors import InvalidValueError, NotFoundError
from advice_ledger.options import option, take
from advice_ledger.web.access import Writing
from advice_ledger.web.console.forms import Form
from advice_ledger.web.console.rendering import Page, see, url

_T = TypeVar("_T")
_Text = Annotated[str, Posted()]
# A name may begin or end with a space, which a form would trim.
_EXACT = ("source", "group", "first", "second")

router = APIRouter()


@dataclass(frozen=True)
class _Rivals:
    first: str | None = option(None, "First source", "The one in use.")
    second: str | None = option(None, "Second source", "The one that may replace it.")


@router.get("/accuracy")
def accuracy(page: Page, request: Request) -> Response:
    return _show(
        page,
        "accuracy.html",
        _form(request, PairFilter, Split, AccuracySettings),
        lambda options: page.ledger.accuracy(**options),
        lambda each: each.overall.calls,
        can_sample=page.ledger.reviews.can_sample,
    )


@router.post("/accuracy/sample")
def draw_sample(
    ledger: Writing, size: Annotated[int, Posted()], source: _Text = "", group: _Text = "", by: _Text = ""
) -> Response:
    # Someone else may have drawn the last of them since the page was shown.
    with suppress(NotFoundError):
        ledger.reviews.sample(
            size, source=source or None, group=group or None, by="engine_judgment" if by else None
        )
        return see("/review")
    return see(url("/accuracy", source=source, group=group))


@router.get("/compare")
def compare(page: Page, request: Request) -> Response:
    return _show(
        page,
        "compare.html",
        _comparison_form(request),
        lambda options: page.ledger.compare(**options) if options.keys() >= {"first", "second"} else None,
        lambda each: each.first.calls + each.second.calls if each else 0,
    )


@router.post("/compare")
def queue_disagreements(ledger: Writing, request: Request, size: Annotated[int, Posted()]) -> Response:
    form = _comparison_form(request)
    options: dict[str, Any] = {"first": "", "second": ""} | form.values
    queued = not form.problems and ledger.compare(**options, queue=size).queued
    return see("/review" if queued else url("/compare", **form.typed))


@router.get("/divergence")
def divergence(page: Page, request: Request) -> Response:
    return _show(
        page,
        "divergence.html",
        _form(request, PairFilter, Split, Thresholds),
        lambda options: page.ledger.divergence(take(Thresholds, options), **options),
        lambda each: each.overall.total_pairs,
    )


@router.get("/calibration")
def calibration(page: Page, request: Request) -> Response:
    return _show(
        page,
        "calibration.html",
        _form(request, PairFilter, Split, Labelling, CalibrationSettings),
        lambda options: page.ledger.calibration(take(CalibrationSettings, options), **options),
        lambda each: each.sample_count + each.skipped_count,
    )


def _comparison_form(request: Request) -> Form:
    return _form(request, _Rivals, CaseOptions, PairFilter, Labelling, without="source")


def _form(request: Request, *shapes: Any, without: str = "") -> Form:
    given = {name: text for name, text in request.query_params.items() if text and name != without}
    if older := given.pop("group_by", None):
        given.setdefault("by", older)
    form = Form(given, *shapes)
    form.options = {name: each for name, each in form.options.items() if name not in ("group_by", without)}
    exact = {name: given[name] for name in _EXACT if name in form.values}
    form.typed |= exact
    form.values |= exact
    return form


def _show(
    page: Page,
    template: str,
    form: Form,
    compute: Callable[[Any], _T],
    size_of: Callable[[_T], int],
    **contents: object,
) -> Response:
    """A mistake is shown beside the form that made it, which keeps what was typed."""
    result = None
    try:
        if not form.problems:
            result = page.remembered(
                (template, *form.typed.items()), lambda: compute(dict(form.values)), size_of
            )
    except (InvalidValueError, NotFoundError) as error:
        form.refuse(error)
    # Listing the sources takes a pass over the pairs, so only a page with nothing else to show does it.
    sources = [] if result is not None and size_of(result) else page.ledger.sources()
    contents["sources"] = sources
    return page.show(template, status=form.status, form=form, asked=form.typed, result=result, **contents)
