"""Changing facts behind the ledger's back, as an administrator could."""


def tamper(engine, table, statement):
    """Run `statement`, in which {} stands for the table, with its guards out of the way."""
    with engine.begin() as connection:
        if engine.dialect.name == "sqlite":
            for action in ("update", "delete"):
                connection.exec_driver_sql(f"DROP TRIGGER {table}_no_{action}")
        else:
            connection.exec_driver_sql("SET LOCAL session_replication_role = replica")
        connection.exec_driver_sql(statement.format(table))
