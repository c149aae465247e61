"""Times the pages over HTTP, on a database that fill_store.py has filled.

PYTHONPATH=tests python tests/benchmarks/pages.py URL [PATH...]
"""

import re
import statistics
import sys
import time

import psutil
import sqlalchemy as sa

from adrwatch.config.settings import Settings
from adrwatch.store.store import Store
from support.site import serve_site

REQUEST_COUNT = 3


def list_paths(site):
    pairs = site.get("/api/v1/signals?drug=sertraline&all=true&limit=1000").json()["pairs"]
    terms = [pair["reaction"] for pair in sorted(pairs, key=lambda pair: -pair["count"])]
    drugs = re.findall(r'href="/drugs/(\w+)"', site.get("/drugs").text)
    post = site.get("/api/v1/findings?limit=1").json()["findings"][0]
    return [
        "/",
        "/?cursor=0_0_0.7_500000",
        "/?status=rejected",
        "/?serious=false&unlisted=true",
        "/?source=mastodon",
        "/?source=reviews&mark=pregnancy",
        "/?mark=misuse",
        "/?mark=pregnancy",
        f"/?since={post['day']}",
        *(f"/?drug={drugs[rank]}" for rank in (0, 40, 80, 199)),
        f"/?drug={drugs[9]}&status=confirmed",
        *(f"/?drug=sertraline&reaction={terms[rank]}" for rank in (0, 9, 15, 300)),
        *(f"/drugs/{drugs[rank]}" for rank in (0, 9, 199)),
        f"/drugs/sertraline?reaction={terms[12]}",
        "/drugs/montelukast",
        "/drugs",
        "/signals",
        f"/posts/{post['key']}",
        "/api/v1/findings?drug=sertraline",
        "/api/v1/findings?drug=ssri&serious=true",
        "/api/v1/findings?serious=true&unlisted=true",
        *(f"/api/v1/findings?q={words}" for words in ("week", "montelukast+nightmares", "4321")),
        "/api/v1/findings?q=week&drug=montelukast",
        "/?q=sertraline",
        "/?q=week",
        "/?q=week&status=rejected",
        *(f"/api/v1/findings?q=week&order=priority{query}" for query in ("", "&status=open")),
        "/api/v1/findings?order=priority",
        *(f"/queue/counts?{query}" for query in ("", "drug=sertraline", "q=week")),
        "/api/v1/feed?after=500000",
    ]


def read_backend_cpu_seconds(url):
    """Return the CPU time of the PostgreSQL backends on this machine that serve `url`."""
    url = sa.make_url(url)
    title = f"postgres: {url.username} {url.database} "
    backends = [
        p
        for p in psutil.process_iter(["cmdline"])
        if " ".join(p.info["cmdline"] or ()).startswith(title)
    ]
    return sum(sum(backend.cpu_times()[:2]) for backend in backends)


def time_request(site, url, path):
    """Return elapsed and CPU milliseconds. The HTTP server is a thread of this process."""
    start_backend_cpu = read_backend_cpu_seconds(url)
    start_time, start_cpu = time.perf_counter(), time.process_time()
    site.get(path).raise_for_status()
    elapsed, cpu = time.perf_counter() - start_time, time.process_time() - start_cpu
    return 1_000 * elapsed, 1_000 * (cpu + read_backend_cpu_seconds(url) - start_backend_cpu)


if __name__ == "__main__":
    with serve_site(Store(Settings(db=sys.argv[1]))) as site:
        print(f"elapsed     CPU  (median ms of {REQUEST_COUNT})")
        for path in sys.argv[2:] or list_paths(site):
            times = [time_request(site, sys.argv[1], path) for _ in range(REQUEST_COUNT)]
            elapsed, cpu = map(statistics.median, zip(*times, strict=True))
            print(f"{elapsed:7.0f} {cpu:7.0f}  {path}", flush=True)
