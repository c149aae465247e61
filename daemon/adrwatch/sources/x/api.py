"""tweepy's endpoints, with a configurable host and this package's error handling."""

import json
from collections.abc import AsyncGenerator
from contextlib import suppress
from typing import Any

import aiohttp
from tweepy.asynchronous import AsyncClient, AsyncStreamingClient

from adrwatch.core.post import MAX_LINE_BYTES
from adrwatch.core.retry import BackoffSchedule
from adrwatch.sources.files.tweets import Json
from adrwatch.sources.live.failures import (
    ReconnectPolicy,
    RetryableSourceError,
    translate_network_errors,
)

POLICY = ReconnectPolicy(
    network=BackoffSchedule(0.25, 16, step=0.25),
    http=BackoffSchedule(5, 320),
    rate_limit=BackoffSchedule(60, 960),
)
MAX_COST_PER_POST = 3  # the post, its parent and the post that it quotes
_POST_FIELDS = {
    "post.fields": "author_id,created_at,lang,note_post",
    "expansions": "referenced_posts",
}
_TWEET_FIELDS = {
    "tweet.fields": "author_id,created_at,edit_history_tweet_ids,lang,note_tweet,referenced_tweets",
    "expansions": "referenced_tweets.id",
}


class XClient(AsyncClient, AsyncStreamingClient):  # type: ignore[misc]
    """Calls return JSON, and raise RetryableSourceError or FatalSourceError.

    tweepy's own stream loop is replaced: it reconnects without a pause after a clean close, retries
    a rejected token indefinitely, and exits on one malformed line.
    """

    def __init__(self, http: aiohttp.ClientSession, url: str, token: str) -> None:
        super().__init__(token, return_type=aiohttp.ClientResponse)
        self._http = http
        self._url = url.rstrip("/")
        self._headers = {"Authorization": f"Bearer {token}", "User-Agent": self.user_agent}

    async def open_stream(self) -> aiohttp.ClientResponse:
        return await self.request("GET", "/2/tweets/search/stream", _TWEET_FIELDS)

    async def fetch_posts(self, route: str, **params: object) -> Json:
        """GET a search or lookup `route` with fields and expansions. Omit `params` that are None.

        These routes specify the "post" parameter names. On HTTP 400 the "tweet" names are tried.
        """
        try:
            return await self._make_request("GET", route, params | _POST_FIELDS)
        except RetryableSourceError as error:
            if error.http_status != 400:
                raise
        return await self._make_request("GET", route, params | _TWEET_FIELDS)

    async def _make_request(
        self, method: str, route: str, params: Any = None, **options: Any
    ) -> Json:
        # tweepy logs a warning for each parameter that is not declared.
        options.setdefault("endpoint_parameters", params or ())
        query = {name.replace(".", "_"): value for name, value in (params or {}).items()}
        with suppress(ValueError), translate_network_errors():
            response = await super()._make_request(method, route, query, **options)
            if isinstance(body := json.loads(await response.read()), dict):
                return body
        raise RetryableSourceError("http", "the response is not a JSON object")

    async def request(
        self, method: str, route: str, params: Any = None, json: Any = None, user_auth: bool = False
    ) -> aiohttp.ClientResponse:
        url, headers = self._url + route, self._headers
        return await self._http.request(
            method, url, params=params, json=json, headers=headers, raise_for_status=True
        )


async def read_lines(response: aiohttp.ClientResponse) -> AsyncGenerator[list[bytes]]:
    """Yield the complete lines of each chunk. A truncated line still exceeds MAX_LINE_BYTES."""
    partial = b""
    async for chunk in response.content.iter_any():
        *lines, partial = (partial + chunk).split(b"\n")
        partial = partial[: MAX_LINE_BYTES + 2]
        yield [line.removesuffix(b"\r") for line in lines]
    if partial:
        yield [partial]
