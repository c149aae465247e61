"""The `adrwatch` command, run as a user runs it."""

import http.client
import json
import os
import subprocess
import sys
from pathlib import Path

import psutil
from prometheus_client.parser import text_string_to_metric_families

from support.system import find_free_port, wait_until

TESTS = str(Path(__file__).parents[1])


class CommandRunner:
    """Runs commands in `directory`, with the ADRWATCH_* variables in `env`."""

    def __init__(self, directory):
        self.directory = directory
        self.env = {}
        self.module = "adrwatch"
        self.daemons = []

    def __call__(self, *arguments, stdin=b"", stdout=subprocess.PIPE, status=0):
        done = subprocess.run(
            self._build_command(*arguments),
            input=stdin,
            stdout=stdout,
            stderr=subprocess.PIPE,
            timeout=300,
            **self._build_process_options(),
        )
        done.stdout, done.stderr = (done.stdout or b"").decode(), done.stderr.decode()
        assert done.returncode == status, done.stderr
        return done

    def export_posts(self, *arguments):
        return [json.loads(line) for line in self("export", *arguments).stdout.split("\n") if line]

    def start(self, *arguments):
        """Start `run` or `demo` on a free port, without waiting for it."""
        port = find_free_port()
        log = self.directory / f"daemon-{len(self.daemons)}.log"
        command = self._build_command(*arguments, "--http", f"127.0.0.1:{port}")
        with log.open("wb") as output:
            process = subprocess.Popen(
                command, stdout=output, stderr=output, **self._build_process_options()
            )
        self.daemons.append(Daemon(process, port, log))
        return self.daemons[-1]

    def _build_command(self, *arguments):
        return [sys.executable, "-m", self.module, *map(str, arguments)]

    def _build_process_options(self):
        path = os.pathsep.join(filter(None, [os.environ.get("PYTHONPATH"), TESTS]))
        return {"cwd": self.directory, "env": os.environ | {"PYTHONPATH": path} | self.env}


class Daemon:
    def __init__(self, process, port, log):
        self.process = process
        self.port = port
        self.url = f"http://127.0.0.1:{port}"
        self.log = log

    def get(self, path):
        """Return the status and body. The status is None if the connection fails."""
        assert self.process.poll() is None, self.log.read_text()
        connection = http.client.HTTPConnection("127.0.0.1", self.port, timeout=120)
        try:
            connection.request("GET", path)
            response = connection.getresponse()
            return response.status, response.read().decode()
        except ConnectionError:
            return None, ""
        finally:
            connection.close()

    def wait_until_ready(self):
        wait_until(lambda: self.get("/readyz")[0] == 200, "readiness")
        return self

    def wait_until_unready(self, component):
        """Wait until /readyz reports `component`, and assert that /healthz still passes."""
        wait_until(
            lambda: f'"{component}"' in self.get("/readyz")[1], f"a problem with the {component}"
        )
        assert self.get("/healthz")[0] != 503

    def get_memory(self):
        return psutil.Process(self.process.pid).memory_info().rss

    def get_peak_memory(self):
        """Return the peak resident set size in bytes (Linux only)."""
        status = Path(f"/proc/{self.process.pid}/status").read_text()
        return int(status.partition("VmHWM:")[2].split()[0]) << 10

    def get_metric(self, name, **labels):
        """Return the sum of the samples of `name` that match `labels`."""
        return sum(
            sample.value
            for family in text_string_to_metric_families(self.get("/metrics")[1])
            for sample in family.samples
            if sample.name == name and labels.items() <= sample.labels.items()
        )

    def wait_for_records(self, count):
        wait_until(lambda: self.get_metric("adrwatch_received_total") >= count, f"{count} records")

    def stop(self):
        """Send SIGTERM and return the exit status."""
        self.process.terminate()
        return self.process.wait(60)

    def kill(self):
        self.process.kill()
        self.process.wait()
