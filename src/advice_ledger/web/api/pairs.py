"""How far an engine can be trusted, from its judgment pairs. Query parameters have their names in Python."""

from dataclasses import dataclass
from datetime import datetime
from typing import Annotated, Literal

from fastapi import APIRouter, Response

from advice_ledger.analysis.accuracy.cases import CASE_KEY
from advice_ledger.analysis.accuracy.comparison import CaseOptions, Comparison
from advice_ledger.analysis.accuracy.estimate import Accuracy, AccuracySettings
from advice_ledger.analysis.accuracy.samples import DrawnSample, ReviewSample
from advice_ledger.analysis.breakdown import Split
from advice_ledger.analysis.calibration.pairs import Labelling, PairCalibration
from advice_ledger.analysis.calibration.settings import CalibrationSettings
from advice_ledger.analysis.divergence.report import Divergence, Thresholds
from advice_ledger.analysis.filters import PairFilter
from advice_ledger.web.access import Reading, Writing
from advice_ledger.web.api.shapes import Arguments, Items, Limit, answer, from_body, from_query

router = APIRouter()


@dataclass(frozen=True, kw_only=True)
class SampleRequest:
    """`size` waiting pairs are drawn, or all if fewer wait."""

    size: int
    source: str | None = None
    group: str | None = None
    seed: int | None = None
    name: str | None = None
    by: Literal["engine_judgment"] | None = None


@dataclass(frozen=True, kw_only=True)
class QueueRequest:
    """Up to `queue` unlabelled cases on which the two sources differ are drawn."""

    first: str
    second: str
    queue: int
    on: str = CASE_KEY
    group: str | None = None
    since: datetime | None = None
    until: datetime | None = None


Pairs = Annotated[Arguments, from_query(PairFilter, Split)]


@router.get("/accuracy", response_model=Accuracy, tags=["analyses"])
def get_accuracy(
    ledger: Reading, options: Annotated[Arguments, from_query(PairFilter, Split, AccuracySettings)]
) -> Response:
    """Estimate how often the engine is right, over all of its calls, labelled or not."""
    return answer(ledger.accuracy(**options))


@router.get("/compare", response_model=Comparison, tags=["analyses"])
def get_comparison(
    ledger: Reading,
    first: str,
    second: str,
    cases: Annotated[Arguments, from_query(CaseOptions, Labelling, PairFilter, without=["source"])],
) -> Response:
    """Compare two sources on the cases that they share, and list those that the second got worse."""
    return answer(ledger.compare(first, second, **cases))


@router.post("/compare/queue", response_model=Comparison, tags=["reviews"])
def queue_disagreements(ledger: Writing, request: Annotated[Arguments, from_body(QueueRequest)]) -> Response:
    """Put the cases that would settle a comparison first in the review queue."""
    return answer(ledger.compare(**request))


@router.get("/divergence", response_model=Divergence, tags=["analyses"])
def get_divergence(
    ledger: Reading,
    pairs: Pairs,
    settings: Annotated[Arguments, from_query(Thresholds)],
) -> Response:
    """Say how often people overrule the engine, and who turned out to be right."""
    return answer(ledger.divergence(settings, **pairs))


@router.get("/calibration", response_model=PairCalibration, tags=["analyses"])
def get_calibration(
    ledger: Reading,
    options: Annotated[Arguments, from_query(PairFilter, Split, Labelling)],
    settings: Annotated[Arguments, from_query(CalibrationSettings)],
) -> Response:
    """Compare the engine's confidence with how often it was correct."""
    return answer(ledger.calibration(settings, **options))


@router.post("/reviews/samples", response_model=DrawnSample, tags=["reviews"])
def draw_sample(ledger: Writing, request: Annotated[Arguments, from_body(SampleRequest)]) -> Response:
    """Draw waiting pairs at random, and put them first in the queue. Their labels then speak for the rest."""
    return answer(DrawnSample.of(ledger.reviews.sample(**request), ledger.reviews.sample_of))


@router.get("/reviews/samples", response_model=Items[ReviewSample], tags=["reviews"])
def list_samples(ledger: Reading, limit: Limit = 50) -> Response:
    """Return the samples, newest first, each with how many of its pairs still wait."""
    return answer(Items(items=ledger.reviews.samples(limit=limit)))
