"""The API reference, rendered from the OpenAPI document."""

from collections.abc import Iterator
from typing import Any

from fastapi import APIRouter, Request, Response

from adrwatch.web.rendering import render_page

router = APIRouter()


@router.get("/docs")
def show_api_reference(request: Request) -> Response:
    document = request.app.openapi()
    return render_page(
        request,
        "reference",
        paths=document["paths"],
        schemas=document["components"]["schemas"],
        describe_type=_describe_type,
    )


def _describe_type(schema: dict[str, Any]) -> Iterator[tuple[str, bool]]:
    """Yield the words that describe a JSON Schema, each with whether it names a component."""
    if "$ref" in schema:
        yield schema["$ref"].rpartition("/")[2], True
    elif "anyOf" in schema:
        for index, alternative in enumerate(schema["anyOf"]):
            if index:
                yield "or", False
            yield from _describe_type(alternative)
    elif "enum" in schema:
        yield " | ".join(map(str, schema["enum"])), False
    elif isinstance(item_schema := schema.get("items", schema.get("additionalProperties")), dict):
        yield f"{schema['type']} of", False
        yield from _describe_type(item_schema)
    else:
        yield schema.get("format", schema.get("type", "any")), False
