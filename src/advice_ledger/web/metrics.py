"""`/metrics`, for Prometheus. A label holds a name that people chose, such as a policy's, and never an id."""

import time
from collections import Counter as Tally
from collections.abc import Iterable, Iterator, Sequence
from http import HTTPMethod

from fastapi import APIRouter, FastAPI, Request, Response
from prometheus_client import CollectorRegistry, Counter, Histogram, generate_latest
from prometheus_client.core import CounterMetricFamily, GaugeMetricFamily, Metric
from prometheus_client.registry import Collector
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from advice_ledger.gate.ruling import Outcome
from advice_ledger.ledger import Ledger
from advice_ledger.ledger.gate import PolicyStatus
from advice_ledger.ledger.metrics import Meter
from advice_ledger.ledger.status import NeedCode, survey
from advice_ledger.web.access import Reading

_PREFIX = "advice_ledger_"
_API = "/api/v1/"
_MEDIA_TYPE = "text/plain; version=0.0.4; charset=utf-8"
_STANDINGS = ("stands", "unwatched", "broken", "outdated")
_SECONDS = (0.01, 0.05, 0.25, 1, 5, 30)

router = APIRouter()


def install(app: FastAPI) -> None:
    # A registry of its own, since one process may run several applications.
    app.state.meter, app.state.request_metrics = Meter(), CollectorRegistry()
    app.add_middleware(CountRequests, registry=app.state.request_metrics)
    app.include_router(router, include_in_schema=False)


@router.get("/metrics")
def metrics(request: Request, ledger: Reading) -> Response:
    state, registry = request.app.state, CollectorRegistry()
    registry.register(_OfTheLedger(ledger, state.meter))
    return Response(
        generate_latest(registry) + generate_latest(state.request_metrics), media_type=_MEDIA_TYPE
    )


class _OfTheLedger(Collector):
    def __init__(self, ledger: Ledger, meter: Meter) -> None:
        self._ledger, self._meter = ledger, meter

    def collect(self) -> Iterator[Metric]:
        status, saved, policies = survey(self._ledger)
        totals, needs = self._meter.read(self._ledger, saved), Tally(each.code for each in status.needs)
        rulings = CounterMetricFamily(
            f"{_PREFIX}rulings", "Rulings of the gate.", labels=("policy", "outcome")
        )
        for key in ((each.name, outcome.value) for each in policies for outcome in Outcome):
            rulings.add_metric(key, totals.rulings[key])
        yield rulings
        yield from _of_certificates(policies)
        queue = totals.queue.items()
        yield _gauge("queue_size", "Items that wait for review.", ["kind"], ((k, n) for k, (n, _) in queue))
        yield _gauge(
            "queue_age_seconds", "The oldest item's wait.", ["kind"], ((k, s) for k, (_, s) in queue)
        )
        yield _gauge("stale_grades", "Decisions that wait to be graded.", [], [(totals.stale_grades,)])
        unsent = ((each.name, each.pending) for each in self._ledger.webhooks())
        yield _gauge("unsent_messages", "Messages that a receiver has yet to accept.", ["webhook"], unsent)
        yield _gauge(
            "needs", "What `status` lists.", ["code"], ((each.value, needs[each]) for each in NeedCode)
        )


def _of_certificates(policies: Sequence[PolicyStatus]) -> Iterator[Metric]:
    found = {(policy.name, each.source or ""): each for policy in policies for each in policy.certificates}
    certificates, labels = found.items(), ["policy", "source"]
    yield _gauge(
        "certificate_standing",
        "1 for how the certificate stands, and 0 for the others.",
        [*labels, "standing"],
        ((*key, word, each.standing == word) for key, each in certificates for word in _STANDINGS),
    )
    yield _gauge(
        "certificate_watch_level",
        "The watch's level, for the limit that is nearest to breaking.",
        labels,
        ((*key, each.watch.level) for key, each in certificates),
    )
    yield _gauge(
        "certificate_watch_breaks_at",
        "The level at which that limit breaks.",
        labels,
        ((*key, each.watch.breaks_at) for key, each in certificates),
    )
    yield _gauge(
        "certificate_audits",
        "Audits under that limit that proved right or wrong, and those that are pending.",
        [*labels, "result"],
        (
            (*key, *pair)
            for key, each in certificates
            for pair in (("right", each.watch.right), ("wrong", each.watch.wrong), ("pending", each.pending))
        ),
    )
    rates = [(key, each.act_rate) for key, each in certificates if each.act_rate]
    yield _gauge(
        "certificate_act_ratio",
        "The share of calls acted on, lately and when certified.",
        [*labels, "when"],
        ((*key, when, getattr(rate, when)) for key, rate in rates for when in ("recent", "certified")),
    )


def _gauge(name: str, about: str, labels: Sequence[str], rows: Iterable[Sequence[str | float]]) -> Metric:
    """Each row has its labels' values, and then the figure."""
    gauge = GaugeMetricFamily(_PREFIX + name, about, labels=labels)
    for *values, figure in rows:
        gauge.add_metric(list(map(str, values)), float(figure))
    return gauge


class CountRequests:
    """ASGI middleware. A request goes by its route's pattern, since its own path may hold an id."""

    def __init__(self, app: ASGIApp, *, registry: CollectorRegistry) -> None:
        self._app = app
        self._requests = Counter(
            f"{_PREFIX}requests", "Requests to this server.", ("method", "route", "status"), registry=registry
        )
        self._seconds = Histogram(
            f"{_PREFIX}request_seconds",
            "Time until an answer began.",
            ["route"],
            registry=registry,
            buckets=_SECONDS,
        )

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        started, answered = time.perf_counter(), scope["type"] != "http"

        def count(status: int) -> None:
            nonlocal answered
            answered, route = True, getattr(scope.get("route"), "path_format", "unknown")
            if scope["path"].startswith(_API):  # FastAPI may leave out the prefix of an included router
                route = _API + route.removeprefix(_API).removeprefix("/")
            method = scope["method"] if scope["method"] in HTTPMethod.__members__ else "other"
            self._requests.labels(method, route, status).inc()
            self._seconds.labels(route).observe(time.perf_counter() - started)

        async def send_and_count(message: Message) -> None:
            if message["type"] == "http.response.start":
                count(message["status"])
            await send(message)

        try:
            await self._app(scope, receive, send_and_count)
        except Exception:
            if not answered:
                count(500)
            raise
