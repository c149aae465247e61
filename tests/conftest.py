import logging
import os
import shutil
import uuid
from contextlib import closing

import pytest
from hypothesis import settings

from support.kafka_server import KafkaServer
from support.postgres_server import PostgresServer
from support.processes import CommandRunner
from support.stores import PipelineHarness
from support.topics import TopicClient

settings.register_profile("seeded", derandomize=True, deadline=None, database=None)
settings.load_profile("seeded")


@pytest.fixture(autouse=True)
def _no_outside_settings(monkeypatch):
    for name in list(os.environ):
        if name.startswith("ADRWATCH_"):
            monkeypatch.delenv(name)


@pytest.fixture(autouse=True)
def _default_log_level():
    """A command that ran in this process may have changed the level."""
    logging.getLogger("adrwatch").setLevel(logging.NOTSET)


@pytest.fixture(scope="session", autouse=True)
def _temporary_state_directory(tmp_path_factory):
    """The default key file of a PostgreSQL database is in this directory."""
    with pytest.MonkeyPatch.context() as monkeypatch:
        monkeypatch.setenv("XDG_STATE_HOME", str(tmp_path_factory.mktemp("state")))
        yield


@pytest.fixture(scope="session")
def kafka(tmp_path_factory):
    """A test that stops it must start it again."""
    server = KafkaServer(tmp_path_factory.mktemp("kafka"))
    server.start()
    yield server
    server.stop()


@pytest.fixture(scope="session")
def postgres():
    """A test that stops it must start it again."""
    server = PostgresServer()
    server.start()
    yield server
    server.stop()
    shutil.rmtree(server.directory)


@pytest.fixture(params=["sqlite", "postgres"])
def db(request, tmp_path):
    """The URL of an empty database, parametrized over SQLite and PostgreSQL."""
    if request.param == "sqlite":
        return f"sqlite:///{tmp_path}/test.db"
    return request.getfixturevalue("postgres").create_database()


@pytest.fixture
def harness(db):
    harness = PipelineHarness(db)
    yield harness
    harness.store.database.close()


@pytest.fixture
def adrwatch(tmp_path):
    runner = CommandRunner(tmp_path)
    yield runner
    for daemon in runner.daemons:
        daemon.kill()


@pytest.fixture
def cluster(adrwatch, kafka, postgres):
    """`adrwatch`, set to use a new topic, consumer group and PostgreSQL database."""
    name = f"test-{uuid.uuid4().hex}"
    adrwatch.env |= {
        "ADRWATCH_BROKER": kafka.address,
        "ADRWATCH_DB": postgres.create_database(),
        "ADRWATCH_KAFKA__TOPIC": name,
        "ADRWATCH_KAFKA__GROUP": name,
        "ADRWATCH_KAFKA__PARTITIONS": "3",
    }
    return adrwatch


@pytest.fixture
def topics(cluster):

    with closing(TopicClient(cluster.env)) as topics:
        yield topics
