"""Reads a WebSocket without closing it on an oversized or malformed message."""

from collections.abc import AsyncGenerator, Iterable, Mapping

import aiohttp
from aiohttp import WSMsgType

from adrwatch.sources.live.failures import RetryableSourceError
from adrwatch.sources.live.feed import KEEP_ALIVE


async def read_websocket(
    http: aiohttp.ClientSession,
    url: str,
    headers: Mapping[str, str] | None = None,
    requests: Iterable[object] = (),
) -> AsyncGenerator[bytes]:
    """Send `requests` as JSON, then yield each message. KEEP_ALIVE marks the open and pings."""
    async with http.ws_connect(
        url,
        headers=headers,
        autoping=False,
        decode_text=False,
        max_msg_size=0,
        timeout=aiohttp.ClientWSTimeout(ws_close=1),
    ) as socket:
        for request in requests:
            await socket.send_json(request)
        yield KEEP_ALIVE
        async for frame in socket:
            if frame.type is WSMsgType.PING:
                await socket.pong(frame.data)
                yield KEEP_ALIVE
            elif frame.type is WSMsgType.ERROR:
                raise RetryableSourceError(
                    "network", f"WebSocket error ({type(frame.data).__name__})"
                )
            elif frame.type in (WSMsgType.TEXT, WSMsgType.BINARY):
                yield bytes(frame.data)
