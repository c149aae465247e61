from contextlib import closing

import pytest

from support.deployments import Processes, copy_deploy_directory, load_compose_services
from support.kafka_server import KafkaServer


@pytest.fixture(scope="module")
def directory(tmp_path_factory):
    return tmp_path_factory.mktemp("deployment")


@pytest.fixture(scope="module")
def services(directory):
    return load_compose_services(copy_deploy_directory(directory))


@pytest.fixture(scope="module")
def broker(services, directory):
    """Kafka with the compose file's settings, except its addresses and data directory."""
    properties = {
        name.removeprefix("KAFKA_").lower().replace("_", "."): value
        for name, value in services["kafka"]["environment"].items()
        if not any(part in name for part in ("LISTENER", "VOTERS", "DIRS"))
    }
    server = KafkaServer(directory, properties)
    server.start()
    yield server
    server.stop()


@pytest.fixture
def processes(tmp_path):
    with closing(Processes(tmp_path)) as processes:
        yield processes
