"""The reports across the ledger. Their settings are query parameters, under their names in Python."""

from dataclasses import dataclass
from datetime import datetime
from typing import Annotated

from fastapi import APIRouter, Response
from pydantic import SkipValidation

from advice_ledger.analysis.effect.answers import Answer
from advice_ledger.analysis.effect.comparison import GroupEffect
from advice_ledger.analysis.effect.settings import EffectSettings, ForWhom
from advice_ledger.analysis.groups import Grouping
from advice_ledger.analysis.ranking import RankingSettings
from advice_ledger.track_record.groups import GroupRanking, TrackRecord
from advice_ledger.track_record.settings import TrackRecordSettings
from advice_ledger.web.access import Reading
from advice_ledger.web.api.grades import Settings
from advice_ledger.web.api.shapes import Arguments, Items, answer, from_query

router = APIRouter(tags=["analyses"])


@dataclass(frozen=True, kw_only=True)
class _Groups:
    by: Grouping
    groups: list[str]


@dataclass(frozen=True, kw_only=True)
class _Compared:
    by: str
    groups: list[str]
    since: datetime
    until: datetime


@dataclass(frozen=True, kw_only=True)
class _Answered:
    checks: list[str]


Groups = Annotated[Arguments, from_query(_Groups)]
Scoring = Annotated[Arguments, from_query(TrackRecordSettings)]
Now = Annotated[datetime | None, SkipValidation]


@router.get("/answers", response_model=Items[Answer])
def get_answers(
    ledger: Reading, options: Annotated[Arguments, from_query(_Answered, EffectSettings, ForWhom)]
) -> Response:
    """Say whether the advice on each check worked, how we know, and what it was worth."""
    return answer(Items(items=ledger.answers(**options)))


@router.get("/effect", response_model=Items[GroupEffect])
def get_effect(
    ledger: Reading,
    groups: Annotated[Arguments, from_query(_Compared)],
    settings: Settings,
    options: Annotated[Arguments, from_query(EffectSettings)],
) -> Response:
    """Compare adopters with dismissers, `by` check_key, source or metadata.KEY."""
    return answer(Items(items=ledger.effect(settings or None, **groups, **options)))


@router.get("/track-record", response_model=Items[TrackRecord])
def get_track_record(
    ledger: Reading, groups: Groups, settings: Scoring, pool: bool = False, now: Now = None
) -> Response:
    """Score each source or check by the verdicts on its adopted advice."""
    return answer(Items(items=ledger.track_record(settings, pool=pool, now=now, **groups)))


@router.get("/rank", response_model=GroupRanking)
def get_rank(
    ledger: Reading,
    groups: Groups,
    settings: Annotated[Arguments, from_query(RankingSettings)],
    scoring: Scoring,
    now: Now = None,
) -> Response:
    """Order sources or checks by their track records, and say whether the first is a clear winner."""
    return answer(ledger.rank(settings, now=now, track_record_settings=scoring, **groups))
