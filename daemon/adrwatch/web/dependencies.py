"""The services and path parameters that FastAPI injects into the routes."""

from dataclasses import dataclass
from typing import Annotated

from fastapi import Depends, HTTPException, Request

from adrwatch.signals.cache import SignalCache
from adrwatch.store.database import Database
from adrwatch.store.reader import StoredPost
from adrwatch.store.search import find_post
from adrwatch_models.lexicon import Lexicon


@dataclass
class Services:
    database: Database
    lexicon: Lexicon
    signal_cache: SignalCache


async def _get_services(request: Request) -> Services:
    services: Services = request.app.state.services
    return services


ServicesDependency = Annotated[Services, Depends(_get_services)]


def _get_post(services: ServicesDependency, key: str) -> StoredPost:
    try:
        post = find_post(services.database, bytes.fromhex(key))
    except ValueError:
        post = None
    if post is None:
        raise HTTPException(404, "There is no such post. It may have been deleted or have expired.")
    return post


PostDependency = Annotated[StoredPost, Depends(_get_post)]
