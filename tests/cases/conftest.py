from contextlib import closing

import pytest

from support.stores import PipelineHarness


@pytest.fixture
def store(tmp_path):
    """A store in the default database file of the `adrwatch` fixture."""
    store = PipelineHarness(f"sqlite:///{tmp_path}/adrwatch.db").store
    with closing(store.database):
        yield store
