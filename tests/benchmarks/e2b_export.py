"""Times the E2B(R3) export of synthetic cases: `python e2b_export.py COUNT...`.

Run it with `tests` on PYTHONPATH. Each case has two reactions, three drugs and six details.
"""

import resource
import sys
import time
from contextlib import closing
from itertools import batched
from tempfile import TemporaryDirectory

from adrwatch.cases.e2b import BatchEncoder
from adrwatch.config.settings import Settings
from adrwatch.export import export_cases
from adrwatch.store.filters import PostFilter
from adrwatch.store.store import Store
from adrwatch_models.lexicon import Lexicon
from support.cases import CASE_TEXT, make_case_report
from support.reporting import commit_reports


def measure_export(case_count, directory):
    settings = Settings(db=f"sqlite:///{directory}/cases.db")
    store = Store(settings)
    with closing(store.database):
        for indexes in batched(range(case_count), 1_000, strict=False):
            reports = [make_case_report(id=str(i), text=f"{CASE_TEXT} w{i}") for i in indexes]
            commit_reports(store, *reports)
        start = time.process_time()
        chunks = export_cases(store.database, PostFilter(), BatchEncoder(settings, Lexicon()))
        byte_count = sum(len(chunk) for chunk, _ in chunks)
        seconds = time.process_time() - start
    peak_mib = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1024
    print(
        f"{case_count:,} cases: {seconds:.2f} s CPU, {byte_count:,} bytes, {peak_mib:.0f} MiB RSS"
    )


if __name__ == "__main__":
    for argument in sys.argv[1:]:
        with TemporaryDirectory() as directory:
            measure_export(int(argument), directory)
