"""How much a policy has acted and held, under each of its certificates."""

from datetime import datetime
from typing import NamedTuple

from sqlalchemy import Connection, case, func, select

from advice_ledger.store.tables.gate import rulings


class Totals(NamedTuple):
    acts: int
    audited: int
    holds: int
    first_act: datetime | None
    last_act: datetime | None


def count_rulings(connection: Connection, policy: str) -> dict[int | None, Totals]:
    """Rulings that no certificate covered are under `None`."""
    acted = rulings.c.outcome == "act"
    acted_at = case((acted, rulings.c.recorded_at))
    query = select(
        rulings.c.certificate,
        *(func.count(case((each, 1))) for each in (acted, acted & rulings.c.audited, ~acted)),
        func.min(acted_at),
        func.max(acted_at),
    )
    rows = connection.execute(query.where(rulings.c.policy == policy).group_by(rulings.c.certificate))
    return {row[0]: Totals._make(row[1:]) for row in rows}
