"""Triggers find the ledger's tables whichever role fires them, and writes are noticed whatever the clock says."""

import sqlalchemy as sa
from alembic import op

from advice_ledger.store.ddl import create_table, on_postgresql, required

revision = "0007"
down_revision = "0006"

_WATCHED = (
    "recommendations",
    "decisions",
    "pairs",
    "retractions",
    "snapshots",
    "reviews",
    "gate_rulings",
    "erasures",
)
_RULES = ("gate_policies", "gate_settings", "gate_alarms", "tokens")

# A server process has a row of its own, so writers never wait for each other here. A new one clears away those
# of the dead, unless it reads one moment, when that could fail its transaction.
_MARK_WRITE = """
    IF NOT EXISTS (SELECT FROM added) THEN
        RETURN NULL;
    END IF;
    IF current_setting('transaction_isolation') = 'read committed' THEN
        IF NOT EXISTS (SELECT FROM ledger_changes WHERE slot = pg_backend_pid()) THEN
            PERFORM pg_stat_clear_snapshot();
            DELETE FROM ledger_changes WHERE slot IN (
                SELECT slot FROM ledger_changes
                WHERE slot <> 0 AND slot NOT IN (SELECT pid FROM pg_stat_get_activity(NULL))
                FOR UPDATE SKIP LOCKED
            );
        END IF;
    END IF;
"""
_MARK = """
    INSERT INTO ledger_changes VALUES ({slot}, txid_current())
    ON CONFLICT (slot) DO UPDATE SET mark = excluded.mark WHERE ledger_changes.mark <> excluded.mark;
"""
# Earlier functions kept the migrating role's search path, in which "$user" is whoever fires them.
_PIN_SEARCH_PATH = """
    DO $$
    DECLARE
        home text;
        name text;
    BEGIN
        SELECT CAST(relnamespace AS regnamespace) INTO home FROM pg_class WHERE oid = to_regclass('ledger_pairs');
        FOREACH name IN ARRAY ARRAY[
            'ledger_pairs_enqueue', 'ledger_retractions_dequeue', 'ledger_mark_write', 'ledger_mark_rules'
        ] LOOP
            EXECUTE 'ALTER FUNCTION ' || name || '() SET search_path = ' || home || ', pg_temp';
        END LOOP;
    END $$
"""


def upgrade() -> None:
    create_table(
        "ledger_changes",
        sa.Column("slot", sa.BigInteger, nullable=False, autoincrement=False),
        required("mark", sa.BigInteger),
        key=["slot"],
    )
    if not on_postgresql():
        return
    op.execute("INSERT INTO ledger_changes VALUES (0, 0)")
    _create_function("ledger_mark_write", _MARK_WRITE + _MARK.format(slot="pg_backend_pid()"))
    _create_function("ledger_mark_rules", _MARK.format(slot=0))
    op.execute(_PIN_SEARCH_PATH)
    for table in _WATCHED:
        op.execute(
            f"CREATE TRIGGER ledger_{table}_mark AFTER INSERT ON ledger_{table} REFERENCING NEW TABLE AS added "
            "FOR EACH STATEMENT EXECUTE FUNCTION ledger_mark_write()"
        )
    for table in _RULES:
        op.execute(
            f"CREATE TRIGGER ledger_{table}_mark AFTER INSERT ON ledger_{table} "
            "FOR EACH ROW EXECUTE FUNCTION ledger_mark_rules()"
        )


def _create_function(name: str, body: str) -> None:
    # With the owner's rights, so that a role whose grants are older than this table can go on writing.
    op.execute(
        f"CREATE FUNCTION {name}() RETURNS trigger LANGUAGE plpgsql SECURITY DEFINER "
        f"AS $$ BEGIN {body} RETURN NULL; END $$"
    )
    op.execute(f"REVOKE EXECUTE ON FUNCTION {name}() FROM PUBLIC")
