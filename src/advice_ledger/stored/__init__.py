"""The public types of what a ledger keeps. The store fills them in, and front doors show them."""
