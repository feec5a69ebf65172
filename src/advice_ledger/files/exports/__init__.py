"""The folder that holds a whole ledger."""
