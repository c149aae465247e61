"""Reads a server's streaming URL and disabled feeds from `/api/v2/instance`."""

import json
from collections.abc import Mapping
from typing import Any

import aiohttp
from yarl import URL


class Instance:
    def __init__(self, server: URL, configuration: Any) -> None:
        self._server = server
        self._configuration = configuration

    def get_streaming_url(self) -> str:
        try:
            host = URL(self._configuration["urls"]["streaming"]).origin()
        except ValueError, LookupError, TypeError:
            host = self._server
        # The token is never sent in plain text if either URL uses TLS.
        scheme = "wss" if "https" in (self._server.scheme, host.scheme) else host.scheme
        return str(host.with_scheme(scheme).with_path("/api/v1/streaming"))

    def list_disabled_origins(self, timeline: str) -> list[str]:
        """Return those of `list_origins(timeline)` whose posts the server does not stream."""
        feed = "hashtag_feeds" if timeline.startswith("#") else "live_feeds"
        try:
            access = self._configuration["timelines_access"][feed]
            return [origin for origin in list_origins(timeline) if access[origin] == "disabled"]
        except LookupError, TypeError:  # a version before 4.5
            return []


def list_origins(timeline: str) -> list[str]:
    """Return "local", "remote" or both: the accounts whose posts `timeline` contains."""
    return timeline.split(":")[1:] or ["local", "remote"]


async def fetch_instance(
    http: aiohttp.ClientSession, server: URL, headers: Mapping[str, str]
) -> Instance:
    async with http.get(server.with_path("/api/v2/instance"), headers=headers) as response:
        if response.status != 404:  # a version before 4.0
            response.raise_for_status()
        try:
            return Instance(server, json.loads(await response.read())["configuration"])
        except ValueError, LookupError, TypeError:
            return Instance(server, None)
