"""The tables, and repositories of plain functions over them. The only place with SQL.

A repository function takes a connection and never commits.
"""
