"""Indexes for the list of decisions: by verdict and finding, and by any part of a decision's names."""

import sqlalchemy as sa
from alembic import op

from advice_ledger.store.ddl import KEY, create_partial_index, create_table, on_postgresql, optional, required

revision = "0005"
down_revision = "0004"

_NAMES = ("decision_id", "recommendation_id", "subject_id", "check_key", "source")
_WATCHED = (*_NAMES[1:], "status")


def upgrade() -> None:
    op.create_index("ledger_heads_by_verdict", "ledger_heads", ["verdict", "decision_id"])
    _index_findings()
    if on_postgresql():
        _index_with_gin()
    else:
        _index_with_fts5()


def _index_findings() -> None:
    rise = (
        "(CAST(result_bad AS DOUBLE PRECISION) * baseline_observations"
        " - CAST(baseline_bad AS DOUBLE PRECISION) * result_observations)"
    )
    total, bad = "(baseline_observations + result_observations)", "(baseline_bad + result_bad)"
    for finding, direction in (("improved", "<"), ("worsened", ">")):
        might_be = (
            f"CASE WHEN {rise} {direction} 0 AND {rise} * {rise} * {total} > CAST(8.9 AS DOUBLE PRECISION)"
            f" * baseline_observations * result_observations * {bad} * ({total} - {bad}) THEN 1 END = 1"
        )
        name = f"ledger_snapshots_maybe_{finding}"
        op.drop_index(name, "ledger_snapshots")
        create_partial_index(name, "ledger_snapshots", ["decision_id"], where=might_be)
        create_partial_index(
            f"{name}_by_verdict", "ledger_snapshots", ["verdict", "decision_id"], where=might_be
        )


def _insert_text(head: str) -> str:
    names = " || 'X' || ".join(f"lower(coalesce({head}.{name}, ''))" for name in _NAMES)
    return (
        "INSERT INTO ledger_search_texts (decision_id, check_key, source, text) "
        f"SELECT {head}.decision_id, {head}.check_key, {head}.source, "
        f"upper({head}.status) || 'X' || {names} || 'XX'"
    )


def _create_texts(*own: sa.schema.SchemaItem, key: str) -> None:
    columns = (
        required("decision_id", KEY),
        required("check_key", KEY),
        optional("source", KEY),
        required("text", KEY),
    )
    create_table("ledger_search_texts", *columns, *own, key=[key])
    op.execute(f"{_insert_text('head')} FROM ledger_heads AS head")
    for column in ("check_key", "source"):
        op.create_index(f"ledger_search_texts_by_{column}", "ledger_search_texts", [column, "decision_id"])


def _follow_heads(*, differs: str) -> dict[str, tuple[str, str]]:
    """Return each trigger's event and statements, by its name."""
    insert, delete = (
        _insert_text("NEW"),
        "DELETE FROM ledger_search_texts WHERE decision_id = OLD.decision_id",
    )
    old, new = (", ".join(f"{row}.{name}" for name in _WATCHED) for row in ("OLD", "NEW"))
    each = "ON ledger_heads FOR EACH ROW"
    return {
        "ledger_heads_index": (f"INSERT {each}", insert),
        "ledger_heads_unindex": (f"DELETE {each}", delete),
        "ledger_heads_reindex": (
            f"UPDATE OF {', '.join(_WATCHED)} {each} WHEN (({old}) {differs} ({new}))",
            f"{delete}; {insert}",
        ),
    }


def _index_with_gin() -> None:
    _create_texts(key="decision_id")
    # pg_trgm would have to be installed in the host's database.
    op.execute("""
        CREATE FUNCTION ledger_trigrams(whole text) RETURNS tsvector
        LANGUAGE plpgsql IMMUTABLE STRICT AS $$
        DECLARE
            bytes bytea := convert_to(whole, 'UTF8');
        BEGIN
            RETURN array_to_tsvector(ARRAY(
                SELECT encode(substr(bytes, start, 3), 'hex') FROM generate_series(1, length(bytes) - 2) AS start
            ));
        END $$
    """)
    # Every search reads the whole pending list, so it is kept short.
    op.execute(
        "CREATE INDEX ledger_search_trigrams ON ledger_search_texts USING gin (ledger_trigrams(text)) "
        "WITH (gin_pending_list_limit = 512)"
    )
    # No query's plan goes by them, and sampling would work out 30,000 texts' trigrams.
    op.execute("ALTER INDEX ledger_search_trigrams ALTER COLUMN 1 SET STATISTICS 0")
    op.execute("ANALYZE ledger_search_texts")
    for name, (event, statements) in _follow_heads(differs="IS DISTINCT FROM").items():
        op.execute(
            f"CREATE FUNCTION {name}() RETURNS trigger LANGUAGE plpgsql "
            f"SET search_path FROM CURRENT SET enable_seqscan = off AS $$ BEGIN {statements}; RETURN NULL; END $$"
        )
        op.execute(f"CREATE TRIGGER {name} AFTER {event} EXECUTE FUNCTION {name}()")


def _index_with_fts5() -> None:
    # FTS5 knows a row by an integer, and VACUUM may change a rowid that has no column of its own.
    _create_texts(required("entry", sa.Integer), sa.UniqueConstraint("decision_id"), key="entry")
    index = "ledger_search_trigrams"
    op.execute(
        f"CREATE VIRTUAL TABLE {index} USING fts5(text, content = ledger_search_texts, content_rowid = entry, "
        "tokenize = 'trigram case_sensitive 1', detail = none, columnsize = 0)"
    )
    op.execute(f"CREATE VIRTUAL TABLE {index}_vocabulary USING fts5vocab({index}, row)")
    op.execute(f"INSERT INTO {index} ({index}) VALUES ('rebuild')")
    triggers = _follow_heads(differs="IS NOT") | {
        "ledger_search_texts_index": (
            "INSERT ON ledger_search_texts",
            f"INSERT INTO {index} (rowid, text) VALUES (NEW.entry, NEW.text)",
        ),
        "ledger_search_texts_unindex": (
            "DELETE ON ledger_search_texts",
            f"INSERT INTO {index} ({index}, rowid, text) VALUES ('delete', OLD.entry, OLD.text)",
        ),
    }
    for name, (event, statements) in triggers.items():
        op.execute(f"CREATE TRIGGER {name} AFTER {event} BEGIN {statements}; END")
