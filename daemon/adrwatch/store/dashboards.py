"""The role through which Grafana reads counts. Migrations create the views that it reads."""

from typing import Any

import sqlalchemy as sa
from psycopg import sql

from adrwatch.core.errors import UsageError
from adrwatch.store.database import Database
from adrwatch.store.tables import metadata

_VIEW_PREFIX = "dashboard_"
_HAS_PRIVILEGE = sa.text(
    "SELECT has_any_column_privilege(:role, :table, 'SELECT, INSERT, UPDATE')"
    " OR has_table_privilege(:role, :table, 'DELETE, TRUNCATE')"
)


def grant_reader_role(database: Database, role: str, password: str | None) -> None:
    """Grant `role` the views. Raise UsageError, changing nothing, if it can access a table."""
    if database.engine.name != "postgresql":
        raise UsageError("SQLite has no roles. --reader needs a PostgreSQL `db`.")
    name = sql.Identifier(role)
    with database.begin_write() as connection:
        driver: Any = connection.connection.driver_connection

        def execute_sql(template: str, *values: sql.Composable) -> None:
            statement = sql.SQL(template).format(*values).as_string(driver)
            connection.exec_driver_sql(statement, execution_options={"no_parameters": True})

        if not connection.scalar(sa.text("SELECT 1 FROM pg_roles WHERE rolname = :r"), {"r": role}):
            if not password:
                raise UsageError(f"There is no role {role}. Set READER_PASSWORD to create it.")
            execute_sql("CREATE ROLE {} LOGIN", name)
        for table in metadata.tables:
            if connection.scalar(_HAS_PRIVILEGE, {"role": role, "table": table}):
                raise UsageError(f"The role {role} can reach the table `{table}`. Choose another.")
        if password:  # hashed here, because the server may log the statement
            hashed = driver.pgconn.encrypt_password(password.encode(), role.encode()).decode()
            execute_sql("ALTER ROLE {} PASSWORD {}", name, sql.Literal(hashed))
            execute_sql("ALTER ROLE {} SET default_transaction_read_only = on", name)
            execute_sql("ALTER ROLE {} SET statement_timeout = '30s'", name)
        for view in sa.inspect(connection).get_view_names():
            if view.startswith(_VIEW_PREFIX):
                execute_sql("GRANT SELECT ON {} TO {}", sql.Identifier(view), name)
