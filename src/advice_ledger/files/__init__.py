"""Reading and writing users' files. No SQL."""
