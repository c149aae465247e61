import re

import pytest

from support.workload import HASH_KEY


@pytest.fixture
def adrwatch(adrwatch):
    adrwatch.module = "support.failing_detector"
    adrwatch.env |= {
        "ADRWATCH_HASH_KEY": HASH_KEY,
        "ADRWATCH_KAFKA__SESSION_TIMEOUT": "6",
        "ADRWATCH_LOG_LEVEL": "debug",
    }
    return adrwatch


@pytest.fixture
def load_reference(adrwatch):
    """Return a function that ingests lines, without faults, and returns the database URL."""

    def ingest_lines(lines):
        url = f"sqlite:///{adrwatch.directory}/undisturbed.db"
        text = b"\n".join(lines)
        done = adrwatch("ingest", "-", "--broker", "", "--db", url, stdin=text, status=1)
        summary = done.stderr.splitlines()[-1].replace(",", "")
        received, *outcomes = map(int, re.findall(r"\d+", summary))
        assert len(lines) == received == sum(outcomes) and len(outcomes) == 6 and all(outcomes)
        return url

    return ingest_lines
