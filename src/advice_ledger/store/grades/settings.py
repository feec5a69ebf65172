"""Grade settings: those that snapshots saw, those that are set for the ledger, and those of live servers."""

import hashlib
import json
from collections.abc import Iterable, Mapping
from datetime import datetime, timedelta
from functools import lru_cache
from typing import Any

from sqlalchemy import ColumnElement, Connection, case, delete, exists, literal, literal_column, or_, select

from advice_ledger.analysis.effect.settings import Meanings
from advice_ledger.analysis.grading.rule import RULES_VERSION
from advice_ledger.analysis.grading.settings import GradePolicy, GradeSettings, StoredSettings, layered_policy
from advice_ledger.store.db.dialects import take_lock, upsert
from advice_ledger.store.tables.base import Stamp
from advice_ledger.store.tables.grades import grade_settings, heads, regraders, stored_settings
from advice_ledger.values import canonical_json, convert_settings

_NEWEST_FIRST = select(stored_settings).order_by(stored_settings.c.version.desc())
_LATEST = _NEWEST_FIRST.limit(1)
_LATEST_GIVEN = _LATEST.with_only_columns(stored_settings.c.given)
POLICY_CELL = _LATEST_GIVEN.limit(literal_column("1")).scalar_subquery()
_NOTHING_GIVEN = '{"common":{},"overrides":{}}'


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


def load_policy(connection: Connection) -> GradePolicy:
    return read_policy(connection.scalar(_LATEST_GIVEN))


def read_policy(cell: str | None) -> GradePolicy:
    """Read the value of `POLICY_CELL`."""
    return _to_policy(cell or _NOTHING_GIVEN)


def load_meanings(connection: Connection, given: Mapping[str, Any]) -> Meanings:
    """Return what each check means, with the options that were `given` to one call on top."""
    stored = json.loads(connection.scalar(_LATEST_GIVEN) or _NOTHING_GIVEN)
    return Meanings(stored["common"], stored["overrides"], given)


def load_stored(connection: Connection) -> StoredSettings:
    return _to_stored(*connection.execute(_LATEST).first() or (0, _NOTHING_GIVEN, None, None))


def load_stored_history(connection: Connection) -> list[StoredSettings]:
    return [_to_stored(*row) for row in reversed(connection.execute(_NEWEST_FIRST).all())]


def lock_stored(connection: Connection) -> StoredSettings:
    """Keep two writers from building on the same version."""
    take_lock(connection, "settings")
    return load_stored(connection)


def insert_stored(
    connection: Connection,
    version: int,
    common: Mapping[str, Any],
    overrides: Mapping[str, Any],
    stamp: Stamp,
) -> StoredSettings:
    given = canonical_json({"common": common, "overrides": overrides})
    checked = _to_stored(version, given, *stamp)
    connection.execute(stored_settings.insert(), {"version": version, "given": given, **stamp._asdict()})
    return checked


def _to_stored(
    version: int, given: str, recorded_at: datetime | None, recorded_by: str | None
) -> StoredSettings:
    policy = _to_policy(given)
    return StoredSettings(
        version=version,
        **json.loads(given),
        default=policy.default,
        by_check=dict(policy.by_check),
        recorded_at=recorded_at,
        recorded_by=recorded_by,
    )


@lru_cache(maxsize=16)
def _to_policy(given: str) -> GradePolicy:
    return layered_policy(**json.loads(given))


def announce_regrader(
    connection: Connection, id: str, policy: GradePolicy, now: datetime, lifetime: timedelta
) -> None:
    connection.execute(delete(regraders).where(or_(regraders.c.id == id, regraders.c.live_until < now)))
    connection.execute(
        regraders.insert(), {"id": id, "policy_digest": policy_digest(policy), "live_until": now + lifetime}
    )


def remove_regrader(connection: Connection, id: str) -> None:
    connection.execute(delete(regraders).where(regraders.c.id == id))


def has_rival(connection: Connection, policy: GradePolicy, now: datetime) -> bool:
    """Say whether a live process regrades under another policy."""
    rival = exists().where(regraders.c.policy_digest != policy_digest(policy), regraders.c.live_until >= now)
    return bool(connection.scalar(select(rival)))


def policy_digest(policy: GradePolicy) -> str:
    by_check = {key: settings_id(each) for key, each in policy.by_check.items() if each != policy.default}
    return hashlib.sha256(canonical_json([settings_id(policy.default), by_check]).encode()).hexdigest()[:16]
