"""Small named values, such as a source's cursor."""

from typing import Any

import sqlalchemy as sa

from adrwatch.store.database import build_insert
from adrwatch.store.tables import state


def get_value(connection: sa.Connection, name: str) -> Any:
    return connection.scalar(sa.select(state.c.value).where(state.c.name == name))


def set_value(connection: sa.Connection, name: str, value: Any) -> None:
    statement = build_insert(connection, state).values(name=name, value=value)
    connection.execute(
        statement.on_conflict_do_update(
            index_elements=[state.c.name], set_={"value": statement.excluded.value}
        )
    )
