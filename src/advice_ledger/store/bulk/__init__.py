"""Whole files and tables, into the database and out of it."""
