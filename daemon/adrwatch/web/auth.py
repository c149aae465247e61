"""Access tokens, login sessions and cross-site request checks."""

import getpass
import hmac
import ipaddress
import re
import secrets
import socket
import time
from collections.abc import Awaitable, Callable
from datetime import UTC, datetime
from typing import NamedTuple
from urllib.parse import parse_qs, urlencode

from fastapi import APIRouter, Request, Response
from fastapi.concurrency import run_in_threadpool
from fastapi.responses import JSONResponse, RedirectResponse

from adrwatch.config.settings import WebSettings
from adrwatch.core.errors import UnavailableError, UsageError
from adrwatch.store.database import Database
from adrwatch.store.sessions import is_session_revoked, revoke_session
from adrwatch.web.rendering import render_page

COOKIE = "adrwatch"
SESSION_SECONDS = 7 * 86_400
MAX_BODY_BYTES = 100_000

_SESSION_COOKIE = re.compile(r"(?P<payload>(?P<until>[0-9]{1,11})\.(?P<id>[0-9a-f]+))\.[0-9a-f]+")
_PROBES = ("/metrics", "/healthz", "/readyz")
_HEADERS = {
    "Content-Security-Policy": "default-src 'none'; script-src 'self'; style-src 'self'; "
    "img-src 'self'; connect-src 'self'; form-action 'self'; base-uri 'none'; "
    "frame-ancestors 'none'",
    "Cross-Origin-Opener-Policy": "same-origin",
    "Cross-Origin-Resource-Policy": "same-origin",
    "Referrer-Policy": "same-origin",
    "X-Content-Type-Options": "nosniff",
}


class Session(NamedTuple):
    name: str
    id: str
    expires_at: datetime


class AuthMiddleware:
    """Sets `state.reviewer` to the user's name on each request that it accepts."""

    def __init__(self, settings: WebSettings, listener: socket.socket) -> None:
        self._tokens = {name: t.get_secret_value().encode() for name, t in settings.tokens.items()}
        self._on_loopback = _is_loopback(host := listener.getsockname()[0])
        if settings.enabled and not self._on_loopback and not self._tokens:
            raise UsageError(
                f"Other machines could read and change posts at {host}. Give each person a token "
                "under [web.tokens] (or ADRWATCH_WEB__TOKENS__NAME), or set `web.enabled` to false "
                "to serve only the probes and metrics."
            )

    def authenticate_token(self, token: str) -> str | None:
        offered = token.strip().encode()
        return next((n for n, t in self._tokens.items() if hmac.compare_digest(t, offered)), None)

    def sign_session(self, name: str, until: str | None = None) -> str:
        """Return a cookie value that every worker accepts until sign-out or the token's removal."""
        until = until or str(int(time.time()) + SESSION_SECONDS)
        return self._sign_payload(name, f"{until}.{secrets.token_hex(16)}")

    def parse_session(self, request: Request) -> Session | None:
        """Return the session of an authentic, unexpired cookie. It may have been revoked."""
        cookie = request.cookies.get(COOKIE, "")
        match = _SESSION_COOKIE.fullmatch(cookie)
        if match and int(match["until"]) > time.time():
            for name in self._tokens:
                if hmac.compare_digest(self._sign_payload(name, match["payload"]), cookie):
                    return Session(
                        name, match["id"], datetime.fromtimestamp(int(match["until"]), UTC)
                    )
        return None

    def _sign_payload(self, name: str, payload: str) -> str:
        return f"{payload}.{hmac.digest(self._tokens[name], payload.encode(), 'sha256').hex()}"

    async def __call__(
        self, request: Request, call_next: Callable[[Request], Awaitable[Response]]
    ) -> Response:
        try:
            response = _reject_cross_site(request) or await self._reject_unauthenticated(request)
        except UnavailableError as error:
            response = _build_error_response(503, str(error))
        response = response or await call_next(request)
        for name, value in _HEADERS.items():
            response.headers.setdefault(name, value)
        is_static = request.scope["path"].startswith("/static/")
        response.headers["Cache-Control"] = "no-cache" if is_static else "no-store"
        return response

    async def _reject_unauthenticated(self, request: Request) -> Response | None:
        path = request.scope["path"]
        # A website can point a name of its own at 127.0.0.1, and would then be our own origin.
        rebound = self._on_loopback and not _is_loopback(_get_host_name(request))
        if self._tokens:
            request.state.reviewer = await self._identify_user(request)
        elif rebound:
            return _build_error_response(
                403, "Use localhost or 127.0.0.1. Any other name needs `web.tokens`."
            )
        else:
            request.state.reviewer = _get_local_user()
        if request.state.reviewer or _is_public(path):
            return None
        if path in _PROBES and not rebound:
            return None
        if path.startswith("/api/") or path in _PROBES or request.method != "GET":
            refusal = _build_error_response(401, "Sign in, or send `Authorization: Bearer TOKEN`.")
            refusal.headers["WWW-Authenticate"] = "Bearer"
            return refusal
        target = f"{path}?{request.url.query}".removesuffix("?")
        return RedirectResponse(f"/login?{urlencode({'next': target})}", 303)

    async def _identify_user(self, request: Request) -> str | None:
        scheme, _, token = request.headers.get("authorization", "").partition(" ")
        if scheme.lower() == "bearer":
            return self.authenticate_token(token)
        path = request.scope["path"]
        # Static files and the login page need no session, and so work without the database.
        session = None if _is_public(path) else self.parse_session(request)
        if session is None:
            return None
        is_revoked = await run_in_threadpool(is_session_revoked, _get_database(request), session.id)
        return None if is_revoked else session.name


def _is_public(path: str) -> bool:
    return path == "/login" or path.startswith("/static/")


def _get_database(request: Request) -> Database:
    database: Database = request.app.state.services.database
    return database


def _reject_cross_site(request: Request) -> Response | None:
    """Another site, even another port of this host, may link to a page and do nothing else."""
    headers = request.headers
    if site := headers.get("sec-fetch-site"):
        foreign = site not in ("same-origin", "none")
    else:  # browsers send that header only to loopback and over HTTPS
        origin = headers.get("origin")
        foreign = origin is not None and origin.partition("://")[2] != headers.get("host")
    is_link = request.method == "GET" and headers.get("sec-fetch-dest") == "document"
    if foreign and not (is_link and not request.scope["path"].startswith("/api/")):
        return _build_error_response(403, "Requests from other websites are refused.")
    if "transfer-encoding" in headers:
        return _build_error_response(411, "Send a Content-Length.")
    if int(headers.get("content-length", 0)) > MAX_BODY_BYTES:
        return _build_error_response(413, f"A request may hold {MAX_BODY_BYTES:,} bytes.")
    return None


def _build_error_response(status: int, reason: str) -> Response:
    return JSONResponse({"detail": reason}, status)


def _get_host_name(request: Request) -> str:
    host = request.headers.get("host", "localhost").lower()
    return host[1:].partition("]")[0] if host.startswith("[") else host.partition(":")[0]


def _is_loopback(host: str) -> bool:
    try:
        return host == "localhost" or ipaddress.ip_address(host).is_loopback
    except ValueError:
        return False


def _get_local_user() -> str:
    try:
        return getpass.getuser()
    except KeyError, OSError:  # a container's user often has no name
        return "local"


_OWN_PATH = re.compile(r"/(?![/\\])[^\x00-\x1f]*")


def create_login_router(auth: AuthMiddleware) -> APIRouter:
    router = APIRouter(include_in_schema=False)

    @router.get("/login")
    async def show_login_form(request: Request) -> Response:
        return render_page(request, "login", refused=False)

    @router.post("/login")
    async def create_session(request: Request, next: str = "/") -> Response:
        fields = parse_qs((await request.body()).decode(errors="replace"))
        name = auth.authenticate_token(fields.get("token", [""])[0])
        if name is None:
            return render_page(request, "login", 401, refused=True)
        response = RedirectResponse(next if _OWN_PATH.fullmatch(next) else "/", 303)
        https = request.headers.get("origin", "").startswith("https:")  # true behind a proxy too
        # Lax, so that the link in an alert opens signed in.
        response.set_cookie(
            COOKIE, auth.sign_session(name), SESSION_SECONDS, httponly=True, secure=https
        )
        return response

    @router.post("/logout")
    def delete_session(request: Request) -> Response:
        if session := auth.parse_session(request):
            revoke_session(_get_database(request), session.id, session.expires_at)
        response = RedirectResponse("/login", 303)
        response.delete_cookie(COOKIE)
        return response

    return router
