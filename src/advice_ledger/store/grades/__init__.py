"""Readings and their counts, heads, snapshots, and lists of grades."""
