"""Versions of policies and of their settings, and the alarms on their certificates."""

import hashlib
import json
from functools import cache
from typing import Any, NamedTuple

from sqlalchemy import Connection, Executable, Table, bindparam, exists, func, select

from advice_ledger.errors import NotFoundError
from advice_ledger.gate.chart import Chart
from advice_ledger.gate.learning import CandidateTest, Provenance
from advice_ledger.gate.settings import GateSettings
from advice_ledger.store.db.dialects import same, take_lock, upsert
from advice_ledger.store.tables.base import Stamp
from advice_ledger.store.tables.gate import alarms, policies, settings
from advice_ledger.text import show, suggest
from advice_ledger.values import canonical_json


class Certificate(NamedTuple):
    """The version of the settings that was certified, and the risk that it promises."""

    version: int
    max_risk: float


class PolicyHead(NamedTuple):
    """What is in force under a policy's name, without the long texts."""

    name: str
    policy_version: int
    fingerprint: str
    settings_version: int
    settings_digest: str
    ever_certified: bool
    alarmed: bool
    certificate: Certificate | None


def lock_policy(connection: Connection, name: str) -> None:
    """Keep two writers from taking the same next version."""
    take_lock(connection, f"gate-policy:{name}")


def load_names(connection: Connection) -> list[str]:
    return list(connection.scalars(select(policies.c.policy).distinct().order_by(policies.c.policy)))


def find_head(connection: Connection, name: str) -> PolicyHead | None:
    row = connection.execute(_head_query(), {"name": name}).first()
    if row is None:
        return None
    certificate = None if row.certificate is None else Certificate(row.certificate, row.max_risk)
    return PolicyHead._make((*row[:-2], certificate))


def require_head(connection: Connection, name: str) -> PolicyHead:
    if (head := find_head(connection, name)) is None:
        hint = suggest(name, load_names(connection)) or "; save it with: advice-ledger gate save"
        raise NotFoundError(f"there is no gate policy {show(name)}{hint}")
    return head


def load_policy(connection: Connection, head: PolicyHead) -> str | Chart:
    row = _load(connection, policies, head.name, head.policy_version, "text", "chart")
    return Chart(**json.loads(row.chart)) if row.text is None else str(row.text)


def load_settings(connection: Connection, name: str, version: int) -> GateSettings:
    return GateSettings(**json.loads(_load(connection, settings, name, version, "settings").settings))


def load_provenance(connection: Connection, head: PolicyHead) -> Provenance | None:
    version = head.certificate.version if head.certificate else head.settings_version
    if (text := _load(connection, settings, head.name, version, "provenance").provenance) is None:
        return None
    fields = json.loads(text)
    return Provenance(**fields | {"tested": tuple(CandidateTest(**each) for each in fields["tested"])})


def insert_policy(
    connection: Connection, name: str, version: int, *, chart: Chart, text: str | None, stamp: Stamp
) -> None:
    row = {
        "policy": name,
        "version": version,
        "text": text,
        "chart": canonical_json(chart.to_dict()) if text is None else None,
        "fingerprint": chart.fingerprint,
    }
    connection.execute(policies.insert(), row | stamp._asdict())


def insert_settings(
    connection: Connection,
    name: str,
    chosen: GateSettings,
    *,
    after: PolicyHead | None,
    certificate: Certificate | None = None,
    provenance: Provenance | None = None,
    stamp: Stamp,
) -> None:
    text = canonical_json(chosen.to_dict())
    row = {
        "policy": name,
        "version": after.settings_version + 1 if after else 1,
        "digest": hashlib.sha256(text.encode()).hexdigest(),
        "certificate": certificate and certificate.version,
        "max_risk": certificate and certificate.max_risk,
        "ever_certified": bool(certificate or (after and after.ever_certified)),
        "provenance": provenance and canonical_json(provenance.to_dict()),
        "settings": text,
    }
    connection.execute(settings.insert(), row | stamp._asdict())


def raise_alarm(connection: Connection, name: str, certificate: Certificate, stamp: Stamp) -> None:
    statement = upsert(connection.dialect.name, alarms).on_conflict_do_nothing()
    connection.execute(statement, {"policy": name, "certificate": certificate.version, **stamp._asdict()})


def _load(connection: Connection, table: Table, name: str, version: int, *columns: str) -> Any:
    query = select(*table.c[columns]).where(table.c.policy == name, table.c.version == version)
    if (row := connection.execute(query).first()) is None:
        raise NotFoundError(f"the gate policy {show(name)} has no settings of version {version}")
    return row


@cache
def _head_query() -> Executable:
    name = bindparam("name", type_=policies.c.policy.type)
    latest = (
        table.c.version
        == select(func.max(table.c.version)).where(table.c.policy == name).correlate(None).scalar_subquery()
        for table in (policies, settings)
    )
    return (
        select(
            *policies.c["policy", "version", "fingerprint"],
            *settings.c["version", "digest", "ever_certified"],
            exists().where(same(alarms, settings, "policy", "certificate")),
            *settings.c["certificate", "max_risk"],
        )
        .join_from(policies, settings, same(policies, settings, "policy"))
        .where(policies.c.policy == name, *latest)
    )
