"""Builds the FastAPI application."""

from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from importlib.metadata import version

from fastapi import FastAPI, Request, Response
from fastapi.exceptions import RequestValidationError
from fastapi.responses import JSONResponse
from fastapi.staticfiles import StaticFiles
from starlette.exceptions import HTTPException

from adrwatch.config.settings import Settings
from adrwatch.core.errors import UsageError, UserError
from adrwatch.core.health import Health
from adrwatch.signals.cache import SignalCache
from adrwatch.store.database import Database
from adrwatch.web import api, cases, pages
from adrwatch.web.auth import AuthMiddleware, create_login_router
from adrwatch.web.dependencies import Services
from adrwatch.web.probes import create_probe_router
from adrwatch.web.rendering import render_page
from adrwatch_models.lexicon import Lexicon


def create_app(
    settings: Settings, database: Database, lexicon: Lexicon, health: Health, auth: AuthMiddleware
) -> FastAPI:
    services = Services(database, lexicon, SignalCache(database, lexicon))

    @asynccontextmanager
    async def run_signal_cache(app: FastAPI) -> AsyncIterator[None]:
        if settings.web.enabled:
            services.signal_cache.start()
        yield
        services.signal_cache.close()

    app = FastAPI(
        title="adrwatch",
        version=version("adrwatch"),
        openapi_url="/api/v1/openapi.json" if settings.web.enabled else None,
        docs_url=None,  # FastAPI's documentation pages load remote scripts; /docs replaces them
        redoc_url=None,
        lifespan=run_signal_cache,
    )
    app.state.settings = settings
    app.state.services = services
    app.middleware("http")(auth)
    app.include_router(create_probe_router(health))
    if settings.web.enabled:
        for router in (api.router, pages.router, cases.router, create_login_router(auth)):
            app.include_router(router)
        app.mount("/static", StaticFiles(packages=[("adrwatch.web", "static")]))
        for error_type in (HTTPException, RequestValidationError, UserError):
            app.add_exception_handler(error_type, _handle_error)
        _extend_openapi(app)
    return app


def _extend_openapi(app: FastAPI) -> None:
    description = app.openapi()
    components = description["components"]
    components["schemas"] |= api.SCHEMAS
    problem = {"type": "object", "properties": {"detail": {"type": "string"}}}
    components["schemas"]["HTTPValidationError"] = problem
    components["schemas"].pop("ValidationError", None)
    components["securitySchemes"] = {"token": {"type": "http", "scheme": "bearer"}}
    description["security"] = [{"token": []}, {}]


def _handle_error(request: Request, error: Exception) -> Response:
    if isinstance(error, HTTPException):
        code, detail = error.status_code, error.detail
    elif isinstance(error, RequestValidationError):
        problems = ((".".join(map(str, each["loc"])), each["msg"]) for each in error.errors())
        code, detail = 422, " ".join(f"{name}: {problem}." for name, problem in problems)
    else:
        code, detail = 422 if isinstance(error, UsageError) else 503, str(error)
    if request.scope["path"].startswith("/api/"):
        return JSONResponse({"detail": detail}, code)
    return render_page(request, "problem", code, error=detail)
