"""Serves the API and the pages over HTTP from a thread, without a detector."""

import re
import threading
from contextlib import contextmanager
from itertools import count

import httpx
import uvicorn

from adrwatch.config.settings import Settings
from adrwatch.core.health import Health
from adrwatch.core.post import Batch
from adrwatch.web.app import create_app
from adrwatch.web.auth import AuthMiddleware
from adrwatch.web.server import get_listener_url, open_listener
from adrwatch_models.lexicon import Lexicon
from adrwatch_models.verdict import Drug, Reaction, Verdict
from support.reporting import commit_reports
from support.samples import encode_jsonl

_ids = count()


@contextmanager
def serve_site(store, **settings):
    """Yield an HTTP client whose `base_url` is the site's URL."""
    settings = Settings(**settings)
    with open_listener("127.0.0.1", 0) as listener:
        app = create_app(
            settings,
            store.database,
            Lexicon(settings.detector_options),
            Health(),
            AuthMiddleware(settings.web, listener),
        )
        server = uvicorn.Server(uvicorn.Config(app, log_config=None))
        thread = threading.Thread(target=server.run, args=([listener],))
        url = get_listener_url(listener)
        thread.start()
        try:
            with httpx.Client(base_url=url, timeout=300, trust_env=False, verify=False) as client:
                yield client
        finally:
            server.should_exit = True
            thread.join()


def make_flagged_post(
    drug="sertraline", term="nausea", score=0.9, serious=False, listed=None, **fields
):
    """Return a post and the verdict that the arguments describe. The default text is unique."""
    number = next(_ids)
    fields = {"id": f"auto-{number}", "text": f"{drug} gave me {term} ({number})"} | fields
    batch = Batch()
    batch.add_lines([encode_jsonl([fields])], "test")
    [post] = batch.posts
    drug_span, term_span = (re.search(re.escape(words), post.text).span() for words in (drug, term))
    mentions = [Drug(drug, *drug_span, "suspect")], [Reaction(term, *term_span, drug, listed)]
    return post, Verdict(post.id, True, score, serious, [], None, "model-7", *mentions)


class WebClient:
    def __init__(self, harness, http):
        self.harness = harness
        self.http = http
        self.url = str(http.base_url).rstrip("/")

    def add_posts(self, *posts):
        commit_reports(self.harness.store, *posts)

    def get_key(self, post_id, source="default"):
        return self.harness.store.hasher.hash_post(source, post_id).hex()

    def get_json(self, path, **query):
        return self.http.get(f"/api/v1/{path}", params=query).raise_for_status().json()

    def list_ids(self, **query):
        return [post["id"] for post in self.get_json("findings", **query)["findings"]]

    def get_post(self, post_id):
        return self.get_json(f"findings/{self.get_key(post_id)}")

    def post_decision(self, post_id, status, headers=None, **more):
        path = f"/api/v1/findings/{self.get_key(post_id)}/decisions"
        return self.http.post(path, json={"status": status, **more}, headers=headers)


@contextmanager
def open_web_client(harness, **settings):
    with serve_site(harness.store, **settings) as http:
        yield WebClient(harness, http)
