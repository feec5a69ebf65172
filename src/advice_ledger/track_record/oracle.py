"""Signals: a confidence with its reason, drawn from a subject's history or combined from several."""

import math
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, replace
from enum import StrEnum
from typing import Any, ClassVar, Literal

from advice_ledger.analysis.numbers import check_comparable, read_field
from advice_ledger.errors import InvalidTypeError
from advice_ledger.results import Result
from advice_ledger.text import plural, show
from advice_ledger.track_record.runs import Run
from advice_ledger.track_record.scoring import (
    HistoryScore,
    Posture,
    ScoreSettings,
    ScoreSettingsDict,
    score_history,
)
from advice_ledger.values import check_items, check_share, check_word, convert, set_fields


class CombineStrategy(StrEnum):
    MIN = "min"
    MEAN = "mean"


CombineStrategyLike = CombineStrategy | Literal["min", "mean"]


@dataclass(frozen=True, kw_only=True, slots=True)
class Signal(Result):
    confidence: float
    detail: str | None = None

    def describe(self) -> str:
        return f"The confidence is {self.confidence:.3f}."


@dataclass(frozen=True, kw_only=True, slots=True)
class OracleSettings(ScoreSettings):
    """`neutral` is the confidence without a score: by default 0 under `skip` and 1 under `suppress`."""

    neutral: float | None = None
    resolve_efficiency: Callable[[Any, list[Run]], float] | None = None
    format_detail: Callable[[HistoryScore | None, Any, list[Run]], str | None] | None = None

    def __post_init__(self) -> None:
        ScoreSettings.__post_init__(self)
        if self.neutral is not None:
            set_fields(self, neutral=check_share(self.neutral, "neutral"))
        for name in ("resolve_efficiency", "format_detail"):
            if getattr(self, name) is not None:
                _check_function(getattr(self, name), name)


class OracleSettingsDict(ScoreSettingsDict, total=False):
    neutral: float | None
    resolve_efficiency: Callable[[Any, list[Run]], float] | None
    format_detail: Callable[[HistoryScore | None, Any, list[Run]], str | None] | None


@dataclass(frozen=True, slots=True)
class HistoryOracle:
    """Scores a subject's history afresh each time it is asked."""

    type: ClassVar[str] = "history"

    _load_runs: Callable[[Any], Iterable[Run]]
    _settings: OracleSettings

    def signal(self, subject: Any) -> Signal:
        settings = self._settings
        runs = list(check_items(self._load_runs(subject), "runs"))
        if settings.resolve_efficiency is not None:
            efficiency = check_comparable(settings.resolve_efficiency(subject, runs), "efficiency")
            settings = replace(settings, efficiency=efficiency)
        score = score_history(runs, settings)
        confidence = _neutral(settings) if score is None else score.confidence
        if settings.format_detail is not None:
            return Signal(confidence=confidence, detail=settings.format_detail(score, subject, runs))
        detail = f"too little history to score: {plural(len(runs), 'run')}" if score is None else score.detail
        return Signal(confidence=confidence, detail=detail)


def make_history_oracle(
    load_runs: Callable[[Any], Iterable[Run]], settings: OracleSettings | OracleSettingsDict
) -> HistoryOracle:
    """Return an oracle that scores `load_runs(subject)`. It caches nothing and catches nothing."""
    _check_function(load_runs, "load_runs")
    return HistoryOracle(load_runs, convert(OracleSettings, settings, "settings"))


def combine(
    results: Iterable[Signal | HistoryScore | Mapping[str, Any]], strategy: CombineStrategyLike = "min"
) -> Signal:
    """Return the lowest or the mean confidence, which is 1 when there is none, and every detail."""
    strategy = CombineStrategy.MIN if strategy is None else check_word(strategy, "strategy", CombineStrategy)
    given = enumerate(check_items(results, "results"))
    signals = [_read_signal(result, f"results[{index}]") for index, result in given]
    confidences = [signal.confidence for signal in signals] or [1.0]
    mean = math.fsum(confidences) / len(confidences)
    return Signal(
        confidence=mean if strategy is CombineStrategy.MEAN else min(confidences),
        detail="\n".join(signal.detail for signal in signals if signal.detail) or None,
    )


def _neutral(settings: OracleSettings) -> float:
    if settings.neutral is not None:
        return settings.neutral
    # Where a vanishing history tends, so that having none is never better than having one success.
    return 0.0 if settings.posture is Posture.SKIP else 1.0


def _read_signal(result: object, place: str) -> Signal:
    detail = read_field(result, "detail", place)
    if not isinstance(detail, str | None):
        raise InvalidTypeError(f"{place}.detail must be text, not {show(detail)}", field="detail")
    confidence = check_share(read_field(result, "confidence", place), f"{place}.confidence")
    return Signal(confidence=confidence, detail=detail)


def _check_function(value: object, field: str) -> None:
    if not callable(value):
        raise InvalidTypeError(f"{field} must be a function, not {show(value)}", field=field)
