"""Grade settings, stored once each under a digest of their content."""

import hashlib
import json
from collections.abc import Iterable
from functools import lru_cache

from sqlalchemy import ColumnElement, Connection, case, literal

from advice_ledger.analysis.grading.rule import RULES_VERSION
from advice_ledger.analysis.grading.settings import GradePolicy, GradeSettings
from advice_ledger.store.db.dialects import upsert
from advice_ledger.store.tables.grades import grade_settings, heads
from advice_ledger.values import canonical_json, convert_settings


@lru_cache(maxsize=1024)
def settings_id(settings: GradeSettings, rules_version: int = RULES_VERSION) -> str:
    return hashlib.sha256(f"{rules_version}:{_to_json(settings)}".encode()).hexdigest()[:16]


def wanted_settings_id(policy: GradePolicy) -> ColumnElement[str]:
    """Return the id of the settings that the policy gives each head."""
    default = literal(settings_id(policy.default))
    by_check = {check_key: settings_id(settings) for check_key, settings in policy.by_check.items()}
    return case(by_check, value=heads.c.check_key, else_=default) if by_check else default


def save_settings(connection: Connection, used: Iterable[GradeSettings]) -> None:
    rows = [
        {"id": settings_id(settings), "rules_version": RULES_VERSION, "settings": _to_json(settings)}
        for settings in sorted(set(used), key=settings_id)
    ]
    if rows:
        connection.execute(upsert(connection.dialect.name, grade_settings).on_conflict_do_nothing(), rows)


@lru_cache(maxsize=1024)
def settings_from_json(text: str) -> GradeSettings:
    return convert_settings(GradeSettings, json.loads(text))


def _to_json(settings: GradeSettings) -> str:
    # Unset limits are left out, so that a later release can add one without changing any id.
    return canonical_json({name: value for name, value in settings.to_dict().items() if value is not None})
