"""From tables to batches of records, by the user's mapping."""
