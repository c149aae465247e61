"""Compares a GPU's verdicts and speed with those of one CPU thread.

PYTHONPATH=tests python -m benchmarks.devices DATA [DEVICE]
"""

import sys
import time
from pathlib import Path

import torch

from adrwatch_models import Detector, Options
from benchmarks.posts import Posts

_BATCH_SIZE = 4000
#: The number of posts that the CPU scores, by the value of `accurate`.
_CPU_POST_COUNTS = {False: 2000, True: 300}


def detect_timed(detector, posts):
    """Return the verdicts, and posts per second of elapsed time."""
    start = time.perf_counter()
    verdicts = detector.detect(posts)
    return verdicts, len(posts) / (time.perf_counter() - start)


def list_findings(verdict):
    return {(reaction.drug, reaction.term) for reaction in verdict.reactions}


def compare_devices(posts, device, *, accurate):
    cpu, gpu = (Detector.load(Options(device=name, accurate=accurate)) for name in ("cpu", device))
    for kind in "tweets", "reddit", "reviews":
        warm_up, batch = getattr(posts, kind)[:500], getattr(posts, kind)[500:][:_BATCH_SIZE]
        cpu.detect(warm_up[:50])
        gpu.detect(warm_up)
        actual, gpu_rate = detect_timed(gpu, batch)
        expected, cpu_rate = detect_timed(cpu, batch[: _CPU_POST_COUNTS[accurate]])
        pairs = list(zip(expected, actual, strict=False))
        print(
            f"{kind}, accurate={accurate}: CPU {cpu_rate:,.0f}/s, {device} {gpu_rate:,.0f}/s;"
            f" of {len(pairs):,} posts, {sum(a.adr != b.adr for a, b in pairs)} differ in flag and"
            f" {sum(list_findings(a) != list_findings(b) for a, b in pairs)} in findings;"
            f" maximum score difference {max(abs(a.score - b.score) for a, b in pairs):.3f}",
            flush=True,
        )


def main(data, device="cuda"):
    torch.set_num_threads(1)
    posts = Posts(Path(data))
    for accurate in False, True:
        compare_devices(posts, device, accurate=accurate)


if __name__ == "__main__":
    main(*sys.argv[1:])
