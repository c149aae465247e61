"""Workers on Kafka and PostgreSQL store the same rows with faults as without."""

import os
import random
import time

import pytest

from support import workload
from support.faults import FaultInjector
from support.system import wait_until

MAX_MEMORY_MIB = 1_536


@pytest.fixture
def run_with_faults(cluster, kafka, postgres, topics, load_reference):
    def run(names, lines, seed):
        faults = FaultInjector(cluster, kafka, postgres, topics, seed)
        start_time = time.monotonic()
        for number, name in enumerate(names):
            line_range = slice(*(n * len(lines) // len(names) for n in (number, number + 1)))
            faults.inject_fault(name, lines[line_range])
            peak_mib = faults.worker.get_peak_memory() >> 20
            assert peak_mib < MAX_MEMORY_MIB
            print(f"{number + 1:2} {time.monotonic() - start_time:5.0f} s {peak_mib} MiB {name}")
        wait_until(lambda: topics.count_uncommitted() == 0, "every offset to be committed", 600)
        assert faults.worker.get_peak_memory() >> 20 < MAX_MEMORY_MIB
        wait_until(
            lambda: faults.worker.get_metric("adrwatch_consumer_lag") == 0, "the lag to clear"
        )
        output = faults.worker.get("/metrics")[1]
        output += "".join(daemon.log.read_text() for daemon in cluster.daemons)
        assert (
            workload.PRIVATE not in output and "zqsecret" not in output and "nausea" not in output
        )

        posts, letters = workload.assert_same_contents(
            cluster.env["ADRWATCH_DB"], load_reference(lines + faults.extra_lines)
        )
        print(
            f"Seed {seed}: {len(lines):,} records, {len(names)} faults, {len(cluster.daemons)}",
            f"processes. {posts:,} posts and {letters:,} dead letters, as in the undisturbed run.",
            f"The slowest exit after SIGTERM took {max(faults.stop_seconds, default=0):.1f} s.",
        )

    return run


def test_each_fault_once(run_with_faults):
    # The omitted faults have their own tests, or are part of another fault.
    names = [
        name
        for name in FaultInjector.INFRASTRUCTURE_FAULTS
        if name not in ("lock_database", "terminate_worker", "stall_exports")
    ]
    run_with_faults(names, list(workload.generate_lines(18_000, seed=1, eventful=0.15)), seed=1)


@pytest.mark.soak
def test_soak(run_with_faults):
    posts, count, seed = (
        int(os.environ.get(f"SOAK_{name}", default))
        for name, default in (("POSTS", 1_000_000), ("FAULTS", 50), ("SEED", 1))
    )
    kinds = os.environ.get("SOAK_KINDS", "").split() or FaultInjector.ALL
    names = list(kinds * count)[:count]
    random.Random(seed).shuffle(names)
    run_with_faults(names, list(workload.generate_lines(posts, seed, eventful=0.05)), seed)
