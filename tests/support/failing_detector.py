"""`adrwatch` with faults injected into the detector: `python -m support.failing_detector run`.

The detector raises on a batch that contains POISON. While the file LOW_MEMORY exists in the working
directory, it raises MemoryError on a large batch and appends a byte to that file. While the file
CRASH_ENABLED exists, it kills the process on a batch that contains FATAL.
"""

import signal
from pathlib import Path

from adrwatch.cli import main
from adrwatch.pipeline.processor import Pipeline

POISON = "xqpoison"
FATAL = f"{POISON}fatal"
LOW_MEMORY = "low-memory"
CRASH_ENABLED = "crash-enabled"

if __name__ == "__main__":

    class FailingDetector:
        def __init__(self, detector):
            self._detector = detector
            self.version = detector.version

        def screen(self, posts):
            if Path(CRASH_ENABLED).exists() and any(FATAL in post.text for post in posts):
                signal.raise_signal(signal.SIGKILL)
            if len(posts) > 4 and Path(LOW_MEMORY).exists():
                with open(LOW_MEMORY, "a") as counter_file:
                    counter_file.write(".")
                raise MemoryError
            for post in posts:
                if POISON in post.text:
                    raise ValueError(post.text)
            return self._detector.screen(posts)

    original_init = Pipeline.__init__
    Pipeline.__init__ = lambda self, detector, *a, **k: original_init(
        self, FailingDetector(detector), *a, **k
    )
    main()
