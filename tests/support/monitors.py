"""Prometheus and Alertmanager on loopback, with the compose file's flags and settings."""

import subprocess
from contextlib import contextmanager, suppress
from pathlib import Path

import httpx
import yaml

from support.deployments import find_program, get_mounts, replace_paths
from support.system import find_free_port, wait_until


@contextmanager
def run_alertmanager(service, directory):
    command = find_program("alertmanager", "prometheus-alertmanager")
    with _run_server(command, service, directory / "alertmanager") as client:
        yield client


@contextmanager
def run_prometheus(service, directory, addresses):
    """`addresses` maps each HOST:PORT of the compose network to one on this machine."""
    file = Path(get_mounts(service)["/etc/prometheus"], "prometheus.yml")
    config = yaml.safe_load(replace_paths(file.read_text(), addresses))
    config["global"] |= {"scrape_interval": "1s", "evaluation_interval": "1s"}
    for job in config["scrape_configs"]:
        for lookup in job.pop("dns_sd_configs"):
            targets = [addresses[f"{name}:{lookup['port']}"] for name in lookup["names"]]
            job["static_configs"].append({"targets": targets})
    file.write_text(yaml.safe_dump(config))
    with _run_server(find_program("prometheus"), service, directory / "prometheus") as client:
        yield client


@contextmanager
def _run_server(command, service, data):
    address, log = f"127.0.0.1:{find_free_port()}", data.with_suffix(".log")
    places = {f"=/{data.name}": f"={data}", **get_mounts(service)}
    flags = [replace_paths(flag, places) for flag in service["command"]]
    with log.open("wb") as output:
        process = subprocess.Popen(
            [command, *flags, f"--web.listen-address={address}"], stderr=output
        )

    def is_ready():
        assert process.poll() is None, log.read_text()
        with suppress(httpx.TransportError):
            return client.get("/-/ready").is_success

    try:
        with httpx.Client(base_url=f"http://{address}", timeout=60, trust_env=False) as client:
            wait_until(is_ready, data.name)
            yield client
    finally:
        process.kill()
        process.wait()
