"""The state of each spike or signal rule between checks."""

from collections.abc import Sequence
from typing import Any

from adrwatch.store.batch import OutboxRow
from adrwatch.store.database import Database
from adrwatch.store.outbox import enqueue_alerts
from adrwatch.store.report_cache import get_seq_range
from adrwatch.store.state import get_value, set_value


def get_last_seq(database: Database) -> int:
    with database.begin_read() as connection:
        return get_seq_range(connection)[1]


def load_rule_state(database: Database, rule: str) -> Any:
    with database.begin_read() as connection:
        return get_value(connection, f"rule:{rule}")


def save_rule_state(
    database: Database, rule: str, old: Any, new: Any, alerts: Sequence[OutboxRow]
) -> None:
    """Commit a check with its alerts, unless another worker has made one since `old`."""
    with database.begin_write() as connection:
        if get_value(connection, f"rule:{rule}") == old:
            set_value(connection, f"rule:{rule}", new)
            enqueue_alerts(connection, alerts)
