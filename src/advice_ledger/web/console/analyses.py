"""The pages that ask how far an engine can be trusted. Their filters and settings are kept in the address."""

from collections.abc import Callable, Mapping
from http import HTTPStatus
from typing import Annotated, Any, TypeVar

from fastapi import APIRouter, Form, Request, Response

from advice_ledger.analysis.accuracy import prose as accuracy_prose
from advice_ledger.analysis.calibration.pairs import PairCalibration
from advice_ledger.analysis.calibration.samples import UNKNOWN
from advice_ledger.errors import InvalidValueError, NotFoundError
from advice_ledger.text import show
from advice_ledger.web.access import Writing
from advice_ledger.web.console.rendering import Page, see

_T = TypeVar("_T")
_Kinds = Mapping[str, type]

router = APIRouter()

_FILTERS: _Kinds = dict.fromkeys(("source", "group", "since", "until", "group_by", "every"), str)
_LABELLED: _Kinds = {**_FILTERS, "label": str}
_CASES: _Kinds = dict.fromkeys(("first", "second", "on", "group", "since", "until", "label"), str)
_FLOORS: _Kinds = {
    "min_comparable_pairs": int,
    "min_divergent_count": int,
    "min_divergent_rate": float,
    "min_resolved_divergent": int,
    "example_limit": int,
}
_BINS: _Kinds = {
    "bin_count": int,
    "binning": str,
    "target_accuracy": float,
    "min_bin_samples": int,
    "window_days": float,
    "include_auto_accepted": bool,
}


@router.get("/accuracy")
def accuracy(page: Page, request: Request) -> Response:
    return _show(
        page,
        "accuracy.html",
        _asked(request, _LABELLED),
        lambda asked: page.ledger.accuracy(**asked),
        lambda each: each.overall.calls,
    )


@router.post("/accuracy/sample")
def draw_sample(
    ledger: Writing,
    size: Annotated[int, Form()],
    source: Annotated[str, Form()] = "",
    group: Annotated[str, Form()] = "",
) -> Response:
    ledger.reviews.sample(size, source=source or None, group=group or None)
    return see("/review")


@router.get("/compare")
def compare(page: Page, request: Request) -> Response:
    return _show(
        page,
        "compare.html",
        _asked(request, _CASES),
        lambda asked: page.ledger.compare(**asked) if asked.keys() >= {"first", "second"} else None,
        lambda each: each.first.calls + each.second.calls if each else 0,
    )


@router.get("/divergence")
def divergence(page: Page, request: Request, by: str = "") -> Response:
    return _show(
        page,
        "divergence.html",
        ({"group_by": by} if by else {}) | _asked(request, {**_FILTERS, **_FLOORS}),
        lambda asked: page.ledger.divergence(_read(asked, _FLOORS), **_read(asked, _FILTERS)),
        lambda each: each.overall.total_pairs,
    )


@router.get("/calibration")
def calibration(page: Page, request: Request) -> Response:
    def measure(asked: Mapping[str, str]) -> PairCalibration:
        found = page.ledger.calibration(_read(asked, _BINS), **_read(asked, _LABELLED))
        if "source" in asked and not found.sample_count + found.skipped_count:
            raise NotFoundError(f"no pair of the source {show(asked['source'])} matches")
        return found

    return _show(
        page,
        "calibration.html",
        _asked(request, {**_LABELLED, **_BINS}),
        measure,
        lambda each: each.sample_count + each.skipped_count,
    )


def _asked(request: Request, kinds: _Kinds) -> dict[str, str]:
    """A form sends its empty boxes too."""
    return {name: text for name in kinds if (text := request.query_params.get(name))}


def _read(asked: Mapping[str, str], kinds: _Kinds) -> Any:
    found = {}
    for name in kinds.keys() & asked.keys():
        try:
            found[name] = asked[name] in ("true", "yes") if kinds[name] is bool else kinds[name](asked[name])
        except ValueError:
            number = "a whole number" if kinds[name] is int else "a number"
            raise InvalidValueError(f"{name} must be {number}, not {show(asked[name])}", field=name) from None
    return found


def _show(
    page: Page,
    template: str,
    asked: dict[str, str],
    compute: Callable[[Any], _T],
    size_of: Callable[[_T], int],
) -> Response:
    """A mistake is shown beside the form that made it, which keeps what was typed."""
    contents: dict[str, Any] = {"asked": asked, "accuracy_prose": accuracy_prose, "UNKNOWN": UNKNOWN}
    try:
        result = page.remembered((template, *asked.items()), lambda: compute(asked), size_of)
    except (InvalidValueError, NotFoundError) as error:
        status = HTTPStatus.NOT_FOUND if isinstance(error, NotFoundError) else HTTPStatus.UNPROCESSABLE_ENTITY
        return page.show(template, status=status, problem=str(error), result=None, **contents)
    return page.show(template, problem=None, result=result, **contents)
