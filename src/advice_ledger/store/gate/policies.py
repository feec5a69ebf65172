"""Versions of policies and of their settings, their certificates, and the alarms on those."""

import hashlib
import json
from collections.abc import Sequence
from datetime import datetime
from functools import cache
from typing import Any, NamedTuple

from sqlalchemy import Connection, Executable, Table, Text, bindparam, cast, func, literal_column, select

from advice_ledger.errors import NotFoundError
from advice_ledger.gate.chart import Chart
from advice_ledger.gate.learning import CandidateTest, Provenance
from advice_ledger.gate.limits import Limit
from advice_ledger.gate.scope import THRESHOLD, Certificate, PolicyTerms, source_of
from advice_ledger.gate.settings import GateSettings
from advice_ledger.results import to_plain
from advice_ledger.store.db.dialects import POSTGRESQL, same, take_lock, upsert
from advice_ledger.store.gate import watch
from advice_ledger.store.tables.base import Stamp
from advice_ledger.store.tables.gate import alarms, policies, settings
from advice_ledger.stored.gate import BrokenCertificate
from advice_ledger.text import show, suggest
from advice_ledger.values import canonical_json


class PolicyHead(NamedTuple):
    """What is in force under a policy's name, without the long texts.

    `certificate` is the newest one's version. `findings` are those of the watch's last reading, and it
    `has_unread` audits if any has changed since.
    """

    name: str
    policy_version: int
    fingerprint: str
    terms: str | None
    settings_version: int
    settings_digest: str
    settings_at: datetime
    ever_certified: bool
    certificate: int | None
    findings: str | None
    has_unread: bool
    alarmed: frozenset[int]


def lock_policy(connection: Connection, name: str) -> None:
    """Keep two writers from taking the same next version."""
    take_lock(connection, f"gate-policy:{name}")


def load_names(connection: Connection) -> list[str]:
    return list(connection.scalars(select(policies.c.policy).distinct().order_by(policies.c.policy)))


def find_head(connection: Connection, name: str) -> PolicyHead | None:
    row = connection.execute(_head_query(connection.dialect.name), {"name": name}).first()
    if row is None:
        return None
    return PolicyHead._make((*row[:-1], frozenset(map(int, (row[-1] or "").split()))))


def require_head(connection: Connection, name: str) -> PolicyHead:
    if (head := find_head(connection, name)) is None:
        hint = suggest(name, load_names(connection)) or (
            "; save it with save_threshold or save_policy, or with: advice-ledger gate save"
        )
        raise NotFoundError(f"there is no gate policy {show(name)}{hint}")
    return head


def load_policy(connection: Connection, head: PolicyHead) -> str | Chart:
    row = _load(connection, policies, head.name, head.policy_version, "text", "chart")
    return Chart(**json.loads(row.chart)) if row.text is None else str(row.text)


def terms_of(head: PolicyHead) -> PolicyTerms:
    return PolicyTerms(**json.loads(head.terms or "{}"))


def load_settings(connection: Connection, name: str, version: int) -> GateSettings:
    return GateSettings(**json.loads(_load(connection, settings, name, version, "settings").settings))


def load_certificates(connection: Connection, name: str, version: int) -> tuple[Certificate, ...]:
    """Return those that were in force under a version of the settings. The earliest releases kept none."""
    found = json.loads(_load(connection, settings, name, version, "certificates").certificates or "[]")
    return tuple(_to_certificate(connection, name, each) for each in found)


def load_endings(connection: Connection, name: str) -> dict[int, datetime | None]:
    """Return the version of every certificate, oldest first, with when it was replaced or given up."""
    query = select(*settings.c["recorded_at", "certificate", "certificates"]).where(settings.c.policy == name)
    ends: dict[int, datetime | None] = {}
    in_force: set[int] = set()
    for at, newest, text in connection.execute(query.order_by(settings.c.version)):
        before, in_force = (
            in_force,
            {newest, *(each["version"] for each in json.loads(text or "[]"))} - {None},
        )
        ends |= dict.fromkeys(in_force) | dict.fromkeys(before - in_force, at)
    return ends


def load_withdrawals(connection: Connection, name: str) -> dict[str | None, tuple[int, datetime]]:
    """Return the version and the end of the last certificate of each source that no longer has one."""
    endings = load_endings(connection, name)
    last = {}
    query = select(settings.c.version, settings.c.certificates).where(
        settings.c.policy == name, settings.c.certificate == settings.c.version
    )
    for version, text in connection.execute(query.order_by(settings.c.version)):
        *_, newest = json.loads(text or "[{}]")
        last[newest["sources"][0] if newest.get("fingerprint") == THRESHOLD else None] = version
    return {source: (version, at) for source, version in last.items() if (at := endings[version])}


def load_origin(connection: Connection, name: str, version: int) -> tuple[datetime, str]:
    """Return when a version of the settings was saved, and the fingerprint of the policy then."""
    saved_at = _load(connection, settings, name, version, "recorded_at").recorded_at
    then = (policies.c.recorded_at <= saved_at) | (policies.c.version == 1)
    query = select(policies.c.fingerprint).where(policies.c.policy == name, then)
    return saved_at, connection.execute(query.order_by(policies.c.version.desc()).limit(1)).scalar_one()


def load_provenance(connection: Connection, name: str, version: int) -> Provenance | None:
    text = _load(connection, settings, name, version, "provenance").provenance
    return None if text is None else _to_provenance(text)


def require_provenance(connection: Connection, name: str, version: int) -> Provenance:
    if (provenance := load_provenance(connection, name, version)) is None:
        raise NotFoundError(f"the gate policy {show(name)} has no certificate of version {version}")
    return provenance


def load_last_attempts(connection: Connection, name: str) -> dict[str | None, tuple[datetime, Provenance]]:
    """Return when each source was last learned, and how. One that was learned with the others is under `None`."""
    query = select(settings.c.recorded_at, settings.c.provenance).where(
        settings.c.policy == name, settings.c.provenance.is_not(None)
    )
    found = (
        (at, _to_provenance(text)) for at, text in connection.execute(query.order_by(settings.c.version))
    )
    return {provenance.source: (at, provenance) for at, provenance in found}


def load_breaks(connection: Connection, name: str) -> tuple[BrokenCertificate, ...]:
    """Return the certificates that broke, oldest first."""
    broke = (settings.c.policy == alarms.c.policy) & (settings.c.version == alarms.c.certificate)
    query = select(alarms.c.certificate, alarms.c.recorded_at, settings.c.max_risk).join(settings, broke)
    breaks = []
    for version, at, risk in connection.execute(query.where(alarms.c.policy == name)).all():
        found = (each for each in load_certificates(connection, name, version) if each.version == version)
        source = next(map(source_of, found), None)
        breaks.append(BrokenCertificate(version=version, max_risk=risk, source=source, broken_at=at))
    return tuple(sorted(breaks, key=lambda each: (each.broken_at, each.version)))


def load_open_breaks(connection: Connection) -> list[tuple[str, BrokenCertificate]]:
    """Return the breaks since which their policy has earned no certificate, each with that policy."""
    earned = select(settings.c.version).where(
        settings.c.policy == alarms.c.policy,
        settings.c.version > alarms.c.certificate,
        settings.c.certificate == settings.c.version,
        settings.c.recorded_at >= alarms.c.recorded_at,
    )
    found = connection.execute(select(alarms.c.policy, alarms.c.certificate).where(~earned.exists())).all()
    return [
        (name, each)
        for name, version in found
        for each in load_breaks(connection, name)
        if each.version == version
    ]


def insert_policy(
    connection: Connection,
    name: str,
    version: int,
    *,
    chart: Chart | None,
    text: str | None,
    terms: PolicyTerms,
    stamp: Stamp,
) -> None:
    row = {
        "policy": name,
        "version": version,
        "text": text,
        "chart": canonical_json(chart.to_dict()) if chart and text is None else None,
        "fingerprint": chart.fingerprint if chart else THRESHOLD,
        "terms": canonical_json(terms.to_dict()),
    }
    connection.execute(policies.insert(), row | stamp._asdict())


def insert_settings(
    connection: Connection,
    name: str,
    chosen: GateSettings,
    *,
    after: PolicyHead | None,
    certificates: Sequence[Certificate] = (),
    provenance: Provenance | None = None,
    stamp: Stamp,
) -> None:
    text, earned = canonical_json(chosen.to_dict()), canonical_json(to_plain(certificates))
    newest = certificates[-1] if certificates else None
    row = {
        "policy": name,
        "version": after.settings_version + 1 if after else 1,
        "digest": hashlib.sha256((text + earned).encode()).hexdigest(),
        "certificate": newest and newest.version,
        "max_risk": newest and newest.max_risk,
        "ever_certified": bool(newest or (after and after.ever_certified)),
        "provenance": provenance and canonical_json(provenance.to_dict()),
        "settings": text,
        "certificates": earned,
    }
    connection.execute(settings.insert(), row | stamp._asdict())


def raise_alarm(connection: Connection, name: str, certificate: int, stamp: Stamp) -> bool:
    """Return `False` if the break was on record already."""
    statement = upsert(connection.dialect.name, alarms).on_conflict_do_nothing().returning(alarms.c.policy)
    row = {"policy": name, "certificate": certificate, **stamp._asdict()}
    return connection.scalar(statement, row) is not None


def _to_certificate(connection: Connection, name: str, stored: dict[str, Any]) -> Certificate:
    given: dict[str, Any] = {
        key: tuple(value) if isinstance(value, list) else value for key, value in stored.items()
    }
    given.pop("unbounded", None)
    limits = (
        {key: value for key, value in each.items() if key != "summary"} for each in given.get("limits", ())
    )
    given |= {
        "terms": PolicyTerms(**given["terms"]),
        "limits": tuple(Limit(**each) for each in limits),
        "earned_at": _load(connection, settings, name, given["version"], "recorded_at").recorded_at,
    }
    return Certificate(**given)


def _to_provenance(text: str) -> Provenance:
    fields = json.loads(text)
    return Provenance(**fields | {"tested": tuple(CandidateTest(**each) for each in fields["tested"])})


def _load(connection: Connection, table: Table, name: str, version: int, *columns: str) -> Any:
    query = select(*table.c[columns]).where(table.c.policy == name, table.c.version == version)
    if (row := connection.execute(query).first()) is None:
        raise NotFoundError(f"the gate policy {show(name)} has no settings of version {version}")
    return row


@cache
def _head_query(dialect: str) -> Executable:
    name = bindparam("name", type_=policies.c.policy.type)
    latest = (
        table.c.version
        == select(func.max(table.c.version)).where(table.c.policy == name).correlate(None).scalar_subquery()
        for table in (policies, settings)
    )
    # Not `aggregate_strings`, whose statement is written out again for every call.
    joined = func.string_agg if dialect == POSTGRESQL else func.group_concat
    broken = joined(cast(alarms.c.certificate, Text), literal_column("' '"))
    return (
        select(
            *policies.c["policy", "version", "fingerprint", "terms"],
            *settings.c["version", "digest", "recorded_at", "ever_certified", "certificate"],
            *watch.head_columns(dialect, name),
            select(broken).where(alarms.c.policy == name).scalar_subquery(),
        )
        .join_from(policies, settings, same(policies, settings, "policy"))
        .where(policies.c.policy == name, *latest)
    )
