"""The ledger against the bare database: python -m benchmarks.speed --help"""
