"""Search is one plain query. Its own tables go, and so do the indexes of likely findings."""

from alembic import op

from advice_ledger.store.ddl import on_postgresql

revision = "0006"
down_revision = "0005"

# Search works without pg_trgm, so a server that lacks it, or a role that may not install it, is no error.
# It goes into `public`, where the application would look for it if it ever wanted it too.
_INDEX_WITH_PG_TRGM = """
    DO $$
    DECLARE
        home text;
    BEGIN
        CREATE EXTENSION IF NOT EXISTS pg_trgm WITH SCHEMA public;
        SELECT extnamespace::regnamespace INTO home FROM pg_extension WHERE extname = 'pg_trgm';
        EXECUTE 'CREATE INDEX ledger_recommendations_search ON ledger_recommendations USING gin ((
            id || '' '' || subject_id || '' '' || coalesce(check_key, '''') || '' '' || coalesce(source, '''')
            || '' '' || coalesce(text, '''')
        ) ' || home || '.gin_trgm_ops)';
    EXCEPTION WHEN insufficient_privilege OR undefined_file OR feature_not_supported OR invalid_schema_name THEN
        NULL;
    END $$
"""


def upgrade() -> None:
    for finding in ("improved", "worsened"):
        op.drop_index(f"ledger_snapshots_maybe_{finding}", "ledger_snapshots")
        op.drop_index(f"ledger_snapshots_maybe_{finding}_by_verdict", "ledger_snapshots")
    for name in ("ledger_heads_index", "ledger_heads_unindex", "ledger_heads_reindex"):
        op.execute(f"DROP FUNCTION {name}() CASCADE" if on_postgresql() else f"DROP TRIGGER {name}")
    op.drop_table("ledger_search_texts")
    if on_postgresql():
        op.execute("DROP FUNCTION ledger_trigrams(text)")
        op.execute(_INDEX_WITH_PG_TRGM)
    else:
        op.drop_table("ledger_search_trigrams_vocabulary")
        op.drop_table("ledger_search_trigrams")
