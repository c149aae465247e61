"""What Prometheus and an orchestrator ask."""

from fastapi import APIRouter, FastAPI, Response
from fastapi.responses import JSONResponse
from prometheus_client import CONTENT_TYPE_LATEST, generate_latest

from adrwatch.core.health import Health


def create_probe_router(health: Health) -> APIRouter:
    router = APIRouter(include_in_schema=False)

    @router.get("/metrics")
    async def get_metrics() -> Response:
        return Response(generate_latest(), media_type=CONTENT_TYPE_LATEST)

    @router.get("/healthz")
    async def get_liveness() -> Response:
        """Fails only when a restart would help, so not for an outage of the database or broker."""
        alive = not health.is_stuck
        return JSONResponse({"alive": alive}, 200 if alive else 503)

    @router.get("/readyz")
    async def get_readiness() -> Response:
        problems = health.problems
        body = {"ready": not problems, "problems": problems, "warnings": health.warnings}
        return JSONResponse(body, 503 if problems else 200)

    return router


def create_probe_app(health: Health) -> FastAPI:
    """Return an application that serves only the probes and the metrics."""
    app = FastAPI(openapi_url=None)
    app.include_router(create_probe_router(health))
    return app
