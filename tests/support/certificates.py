"""Certificates for servers on loopback."""

import shutil
import subprocess

from support.system import skip_missing


def create_certificate(path):
    """Write one PEM file with a key and a certificate for 127.0.0.1, which is its own authority."""
    if not shutil.which("openssl"):
        skip_missing("Certificates need openssl")
    command = "openssl req -x509 -newkey rsa:2048 -nodes -days 2 -keyout - -subj /CN=adrwatch-test"
    command += " -addext subjectAltName=IP:127.0.0.1"
    path.write_bytes(subprocess.run(command.split(), check=True, capture_output=True).stdout)
    path.chmod(0o600)
    return path
