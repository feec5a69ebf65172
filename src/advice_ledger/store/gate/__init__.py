"""Repositories for the gate."""
