"""The text by which each decision is found, and its index of trigrams.

Triggers on the heads keep these, whoever writes, so a restore rebuilds them. They differ between the
databases, so they stand outside the ledger's metadata, and only what queries use is declared.
"""

from sqlalchemy import Column, Integer, MetaData, Table, Text

from advice_ledger.store.tables.base import Key

_metadata = MetaData()

# A search text is a decision's status in capitals, and then each of these with A to Z in lower case. A capital
# stands between them, and twice at the end. So no search matches anything else, and a trigram starts at every
# character of a name.
SEARCHED_NAMES = ("decision_id", "recommendation_id", "subject_id", "check_key", "source")
SEPARATOR = "X"

# These indexes are not on the heads, where each regrade that changed a verdict would have to add to them.
search_texts = Table(
    "ledger_search_texts",
    _metadata,
    Column("decision_id", Key),
    Column("check_key", Key),
    Column("source", Key),
    Column("text", Key),
    Column("entry", Integer),  # on SQLite alone
)

# SQLite's FTS5 index, whose rowid is the text's `entry`, and the trigrams in it. PostgreSQL has a GIN index.
trigram_index = Table(
    "ledger_search_trigrams", _metadata, Column("rowid", Integer), Column("ledger_search_trigrams", Text)
)
trigram_vocabulary = Table(f"{trigram_index.name}_vocabulary", _metadata, Column("term", Text))

SEARCH_TABLE_NAMES = {
    *_metadata.tables,
    *(f"{trigram_index.name}_{own}" for own in ("config", "data", "idx")),
}
