"""PostgreSQL on loopback, in a folder of its own."""

import os
import shutil
import subprocess
import tempfile
import uuid
from pathlib import Path

import psycopg

from support.certificates import create_certificate
from support.system import find_free_port, skip_missing


class PostgresServer:
    """Keeps its address and data across `stop` and `start`."""

    def __init__(self):
        debian = sorted(Path("/usr/lib/postgresql").glob("*/bin/initdb"))
        initdb = debian[-1] if debian else shutil.which("initdb")
        if not initdb:
            skip_missing("PostgreSQL's server programs are not installed")
        self._programs = Path(initdb).parent
        self._user = "nobody" if os.geteuid() == 0 else None  # it refuses to run as root
        self.directory = Path(tempfile.mkdtemp(prefix="adrwatch-postgres-"))
        self.certificate = create_certificate(self.directory / "server.pem")
        if self._user:
            for path in (self.directory, self.certificate):
                shutil.chown(path, self._user)
        self.port = find_free_port()
        self._run_program(
            "initdb", "--username=adrwatch", "--auth=trust", "--encoding=UTF8", "--no-sync"
        )

    def start(self):
        options = f"-h 127.0.0.1 -p {self.port} -k '' -c fsync=off -c timezone=Asia/Tokyo"
        options += f" -c ssl=on -c ssl_cert_file={self.certificate}"
        options += f" -c ssl_key_file={self.certificate}"
        self._run_program("pg_ctl", "start", "--wait", "--log=postgres.log", "-o", options)

    def stop(self):
        self._run_program("pg_ctl", "stop", "--wait", "--mode=immediate")

    def create_database(self):
        """The URL of a new, empty database."""
        name = f"test_{uuid.uuid4().hex}"
        server = f"postgresql://adrwatch@127.0.0.1:{self.port}"
        with psycopg.connect(f"{server}/postgres", autocommit=True) as connection:
            connection.execute(f"CREATE DATABASE {name}")
        return f"{server}/{name}"

    def _run_program(self, program, *arguments):
        command = [self._programs / program, "-D", self.directory / "data", *arguments]
        done = subprocess.run(
            command, cwd=self.directory, user=self._user, capture_output=True, text=True
        )
        assert done.returncode == 0, done.stderr
