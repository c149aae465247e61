import pytest
from prometheus_client import REGISTRY

from adrwatch.config.settings import Settings
from adrwatch.core.health import Health
from adrwatch.stream.flood_monitor import FloodMonitor


def get_warning(batches, **settings):
    """Observe each (record count, dead letter count), and return the resulting warning."""
    monitor = FloodMonitor(Settings(**settings), health := Health())
    for record_count, dead_count in batches:
        monitor.observe_batch(record_count, dead_count)
    assert not health.problems
    assert REGISTRY.get_sample_value("adrwatch_dead_letter_flood") == len(health.warnings)
    return health.warnings.get("dead_letters")


@pytest.mark.parametrize(
    "batches",
    [
        [(1, 1)] * 500,
        [(1, 1), (1, 0)] * 2_000,
        [(400, 400), (1_000, 0), (0, 0)] * 5,
        [(5_000, 2_500)] * 3,
    ],
)
def test_the_warning_starts_above_flood_share_and_ends_below_it(batches):
    assert get_warning(batches) is None
    assert get_warning([*batches, (501, 501)])
    assert get_warning([*batches, (501, 501), (500, 0)]) is None


def test_records_outside_the_window_are_ignored():
    assert get_warning([(1_000_000, 0), *[(1, 1)] * 501]).startswith("501 of the last 1,000")


def test_flood_share_1_disables_the_warning():
    assert get_warning([(700, 700)] * 5, flood_share=1) is None
