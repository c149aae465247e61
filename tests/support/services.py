"""Loopback servers that implement the documented protocols of X, Jetstream and Mastodon.

Each connection to a stream runs the next script in `scripts`, or stays open and idle if there is
none. A script is an HTTP status for the handshake, or a list of messages and steps, after which the
server closes cleanly.
"""

import asyncio
import json
import threading
import time
from contextlib import suppress
from datetime import UTC, datetime
from itertools import count

from aiohttp import WSMsgType, web

TOKEN = "a-secret-token"
HOLD, CUT, PING = "hold the connection open", "abort the connection", "send a keep-alive"


class FakeService:
    def __init__(self):
        self.scripts = []
        self.connections = []  # the query of each
        self.received = []  # the frames from WebSocket clients
        self.refusal_headers = {}
        self._loop = asyncio.new_event_loop()
        self._thread = threading.Thread(target=self._loop.run_forever, daemon=True)

    def __enter__(self):
        app = web.Application()
        app.add_routes(self.get_routes())
        self._runner = web.AppRunner(app, handler_cancellation=True, shutdown_timeout=0.01)
        self._thread.start()
        self._run_coroutine(self._runner.setup())
        self._run_coroutine(web.TCPSite(self._runner, "127.0.0.1", 0).start())
        self.address = f"127.0.0.1:{self._runner.addresses[0][1]}"
        return self

    def __exit__(self, *_):
        self._run_coroutine(self._runner.cleanup())
        self._loop.call_soon_threadsafe(self._loop.stop)
        self._thread.join()
        self._loop.close()

    def _run_coroutine(self, coroutine):
        return asyncio.run_coroutine_threadsafe(coroutine, self._loop).result(60)

    async def handle_stream(self, request):
        self.connections.append(dict(request.query))
        script = self.scripts.pop(0) if self.scripts else [HOLD]
        if isinstance(script, int):
            return web.Response(status=script, text="<html>", headers=self.refusal_headers)
        response, send = await self.open_stream(request)
        with suppress(ConnectionError):
            for step in self.convert_script(request, script):
                if step is HOLD:
                    await self.hold_connection(response)
                elif step is CUT:
                    await asyncio.sleep(0.2)
                    request.transport.abort()
                elif isinstance(step, float):
                    await asyncio.sleep(step)
                else:
                    await send(json.dumps(step).encode() if isinstance(step, dict) else step)
        return response

    def convert_script(self, request, script):
        """Return the steps of `script` as the service sends them in response to `request`."""
        return script

    async def open_stream(self, request):
        socket = web.WebSocketResponse(timeout=1)
        await socket.prepare(request)

        async def send(data):
            await (socket.ping() if data is PING else socket.send_frame(data, WSMsgType.TEXT))

        return socket, send

    async def hold_connection(self, socket):
        async for frame in socket:
            self.received.append(json.loads(frame.data))

    def check_token(self, request):
        if request.headers.get("Authorization") != f"Bearer {TOKEN}":
            raise web.HTTPUnauthorized()


class FakeJetstream(FakeService):
    """Scripts hold v1 events, which the v2 endpoint converts and numbers from `next_seq`."""

    V2 = "/xrpc/network.bsky.jetstream.subscribeEvents"
    MIN_TIMESTAMP_CURSOR = 10**15
    next_seq = 1
    oldest_seq = 0  # the start of the replay window

    @property
    def settings(self):
        return {"url": f"ws://{self.address}{self.V2}"}

    async def handle_v2_stream(self, request):
        if int(request.query.get("cursor", self.oldest_seq)) < self.oldest_seq:
            self.connections.append(dict(request.query))
            return web.json_response({"error": "CursorTooOld"}, status=400)
        return await self.handle_stream(request)

    def convert_script(self, request, script):
        cursor = int(request.query.get("cursor", 0))
        for step in script:
            if not (isinstance(step, dict) and "time_us" in step):
                yield step
            elif cursor < self.MIN_TIMESTAMP_CURSOR or step["time_us"] >= cursor:
                yield self._convert_event(step) if request.path == self.V2 else step

    def _convert_event(self, event):
        payload = {k: v for k, v in event.items() if k not in ("time_us", "kind", "commit")}
        payload |= event.get("commit", {}) | {
            "$type": f"network.bsky.jetstream.subscribeEvents#{event['kind']}",
            "seq": self.next_seq,
            "time": datetime.fromtimestamp(event["time_us"] / 1e6, UTC).isoformat(),
        }
        self.next_seq += 1
        return {"$type": "message", "payload": payload}

    def get_routes(self):
        return [web.get("/subscribe", self.handle_stream), web.get(self.V2, self.handle_v2_stream)]

    @staticmethod
    def make_post(key, text="text", operation="create", at=None, did="did:plc:a", **record):
        commit = {"operation": operation, "collection": "app.bsky.feed.post", "rkey": str(key)}
        time_us = int((at or time.time()) * 1e6)
        if operation != "delete":
            created_at = datetime.fromtimestamp(time_us / 1e6, UTC).isoformat()
            commit["record"] = {"text": text, "createdAt": created_at, **record}
        return {"did": did, "time_us": time_us, "kind": "commit", "commit": commit}

    @staticmethod
    def make_account_event(did, status):
        account = {"active": status is None, "status": status}
        time_us = int(time.time() * 1e6)
        return {"did": did, "time_us": time_us, "kind": "account", "account": account}


class FakeMastodon(FakeService):
    WRONG_SCOPE_TOKEN = "a-token-without-read-statuses"
    streaming_host = None

    def __init__(self):
        super().__init__()
        self.timelines_access = {
            feed: {"local": "public", "remote": "public"}
            for feed in ("live_feeds", "hashtag_feeds")
        }
        self.statuses = {}  # by id: a status, or the HTTP status of a proxy's error page
        self.status_requests = []

    @property
    def settings(self):
        return {"url": f"http://{self.address}", "token": TOKEN}

    def get_routes(self):
        return [
            web.get("/api/v2/instance", self.get_instance),
            web.get("/api/v1/streaming", self.handle_stream),
            web.get("/api/v1/statuses/{id}", self.get_status),
            web.get("/api/v1/statuses/{id}/context", self.get_thread),
        ]

    async def get_instance(self, request):
        urls = {"streaming": f"ws://{self.streaming_host or self.address}"}
        configuration = {"urls": urls, "timelines_access": self.timelines_access}
        return web.json_response({"configuration": configuration})

    async def handle_stream(self, request):
        if request.headers.get("Authorization") == f"Bearer {self.WRONG_SCOPE_TOKEN}":
            self.scripts.insert(0, [0.1, {"error": "Insufficient scope", "status": 401}, HOLD])
        else:
            self.check_token(request)
        return await super().handle_stream(request)

    def convert_script(self, request, script):
        return filter(self._is_streamed, script)

    def _is_streamed(self, step):
        """A disabled feed has deletions only, and `public` omits replies to other accounts."""
        if not (isinstance(step, dict) and step.get("event") in ("update", "status.update")):
            return True
        status, is_hashtag = json.loads(step["payload"]), step["stream"][0] == "hashtag"
        account = status.get("account", {})
        origin = "remote" if "@" in account.get("acct", "") else "local"
        access = self.timelines_access["hashtag_feeds" if is_hashtag else "live_feeds"][origin]
        is_reply_to_other = status.get("in_reply_to_account_id") not in (None, account.get("id"))
        return access != "disabled" and (is_hashtag or not is_reply_to_other)

    async def get_status(self, request):
        self.check_token(request)
        self.status_requests.append(status_id := request.match_info["id"])
        match self.statuses.get(status_id):
            case None:  # also after a suspension, for which nothing is streamed
                return web.json_response({"error": "Record not found"}, status=404)
            case int(http_status):
                return web.Response(status=http_status, text="<html>")
            case status:
                return web.json_response(status)

    async def get_thread(self, request):
        self.check_token(request)
        self.status_requests.append(status_id := request.match_info["id"])
        replies = [s for s in self.statuses.values() if s.get("in_reply_to_id") == status_id]
        return web.json_response({"ancestors": [], "descendants": replies})

    @staticmethod
    def make_status(key, text="text", **fields):
        return {"id": str(key), "content": f"<p>{text}</p>", "visibility": "public", **fields}

    @classmethod
    def make_post(cls, key, text="text", event="update", stream="public", **fields):
        payload = json.dumps(cls.make_status(key, text, **fields))
        return {"stream": [stream], "event": event, "payload": payload}

    @staticmethod
    def make_deletion(key):
        return {"stream": ["public"], "event": "delete", "payload": str(key)}


class FakeX(FakeService):
    """Pages and tweets have the "tweet" field names, which search and lookup convert."""

    POST_NAMES = (
        ('"tweets":', '"posts":'),
        ('"referenced_tweets":', '"referenced_posts":'),
        ('"edit_history_tweet_ids":', '"edit_history_post_ids":'),
        ('"note_tweet":', '"note_post":'),
    )
    uses_post_names = True

    def __init__(self):
        super().__init__()
        self.rules, self.rule_writes = [], []
        self.pages, self.searches = [], []  # a page may be an HTTP status
        self.tweets = {}
        self.uploads, self.job_statuses, self.results = [], [], []
        self.jobs = {}
        self._ids = count(100)

    @property
    def settings(self):
        return {"url": f"http://{self.address}", "token": TOKEN}

    def get_routes(self):
        return [
            web.get("/2/tweets/search/stream", self.handle_stream),
            web.route("*", "/2/tweets/search/stream/rules", self.manage_rules),
            web.get("/2/tweets/search/recent", self.search_tweets),
            web.get("/2/tweets", self.get_tweets),
            web.post("/2/compliance/jobs", self.create_job),
            web.get("/2/compliance/jobs/{id}", self.get_job),
            web.route("*", "/signed/{id}", self.handle_job_files),
        ]

    async def open_stream(self, request):
        self.check_token(request)
        if "post.fields" in request.query:
            raise web.HTTPBadRequest()
        response = web.StreamResponse()
        await response.prepare(request)
        return response, lambda data: response.write((b"" if data is PING else data) + b"\r\n")

    async def hold_connection(self, response):
        await asyncio.Event().wait()

    async def manage_rules(self, request):
        self.check_token(request)
        if request.method == "GET":
            return web.json_response({"data": self.rules} if self.rules else {"meta": {}})
        self.rule_writes.append(body := await request.json())
        if any(len(rule["value"]) > 1024 for rule in body.get("add", ())):
            return web.json_response({"errors": [{"title": "UnprocessableEntity"}]})
        deleted_ids = body.get("delete", {}).get("ids", ())
        self.rules = [rule for rule in self.rules if rule["id"] not in deleted_ids]
        self.rules += [rule | {"id": str(next(self._ids))} for rule in body.get("add", ())]
        return web.json_response({"meta": {}})

    async def search_tweets(self, request):
        self.check_token(request)
        self._check_field_names(request)
        self.searches.append(dict(request.query))
        if len(request.query["query"]) > 512 or not 10 <= int(request.query["max_results"]) <= 100:
            raise web.HTTPBadRequest()
        page = self.pages.pop(0) if self.pages else {"meta": {"result_count": 0}}
        return web.Response(status=page) if isinstance(page, int) else self._encode_page(page)

    async def get_tweets(self, request):
        self.check_token(request)
        self._check_field_names(request)
        return self._encode_page(
            {"data": [self.tweets[i] for i in request.query["ids"].split(",")]}
        )

    def _check_field_names(self, request):
        if ("tweet.fields" if self.uses_post_names else "post.fields") in request.query:
            raise web.HTTPBadRequest()

    def _encode_page(self, page):
        body = json.dumps(page)
        for tweet_name, post_name in self.POST_NAMES if self.uses_post_names else ():
            body = body.replace(tweet_name, post_name)
        return web.json_response(text=body)

    async def create_job(self, request):
        self.check_token(request)
        if any(job["status"] in ("created", "in_progress") for job in self.jobs.values()):
            raise web.HTTPConflict()
        job_id = str(next(self._ids))
        url = f"http://{self.address}/signed/{job_id}?signature=a%2Fb"
        job = {"id": job_id, "status": "created", "upload_url": url, "download_url": url}
        self.jobs[job_id] = job
        return web.json_response({"data": job})

    async def get_job(self, request):
        """Each poll of a running job takes the next of `job_statuses`, which may be HTTP errors."""
        self.check_token(request)
        if not (job := self.jobs.get(request.match_info["id"])):
            raise web.HTTPNotFound()
        if job["status"] == "in_progress":
            status = self.job_statuses.pop(0) if self.job_statuses else "complete"
            if isinstance(status, int):
                return web.Response(status=status)
            job["status"] = status
        return web.json_response({"data": job})

    async def handle_job_files(self, request):
        if "Authorization" in request.headers or not request.raw_path.endswith("a%2Fb"):
            raise web.HTTPForbidden()
        if request.method == "PUT":
            self.uploads.append((await request.text()).split())
            self.jobs[request.match_info["id"]]["status"] = "in_progress"
        return web.Response(text="\n".join(map(json.dumps, self.results)))

    @staticmethod
    def make_tweet(key, text="text", **fields):
        defaults = {
            "id": str(key),
            "text": text,
            "edit_history_tweet_ids": [str(key)],
            "lang": "en",
        }
        return defaults | {"author_id": "9", "created_at": datetime.now(UTC).isoformat()} | fields

    @classmethod
    def make_post(cls, key, text="text", **fields):
        return {"data": cls.make_tweet(key, text, **fields), "matching_rules": [{"id": "1"}]}
