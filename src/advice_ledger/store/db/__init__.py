"""Reaching the database: engines, transactions, dialects, the schema's revision, and Citus."""
