"""Converts X's responses to posts, under either the "tweet" or the "post" field names."""

import json
from contextlib import suppress
from typing import cast

from adrwatch.config.sources import X_SOURCE
from adrwatch.core.post import Batch, Post, parse_record
from adrwatch.sources.files.tweets import (
    Includes,
    Json,
    index_included_tweets,
    index_includes,
    list_references,
    parse_v2_tweet,
)
from adrwatch.sources.live.context_text import build_context_text
from adrwatch.sources.live.supervisor import build_unreadable_record


def count_billed_posts(response: Json) -> int:
    """Return the number of posts in `data` and `includes`, since X charges per resource."""
    data = response.get("data") or []
    return (len(data) if isinstance(data, list) else 1) + len(index_included_tweets(response))


def parse_post(tweet: Json, response: Json) -> Post:
    includes = index_includes(response)
    included = includes.tweets
    post = _build_post(tweet, includes)
    references = {each["type"]: each["id"] for each in list_references(tweet)}
    # The quoted post has priority, because a rule can match its text and not the parent's.
    related = included.get(references.get("quoted", "")) or included.get(
        references.get("replied_to", "")
    )
    if related and "text" in related:
        with suppress(ValueError):  # an invalid related post does not invalidate this one
            post.context = build_context_text(_build_post(related, Includes({}, {})))
    return post


def _build_post(tweet: Json, includes: Includes) -> Post:
    fields = parse_v2_tweet(tweet, includes) | {"source": X_SOURCE, "context": None}
    return cast(Post, parse_record(fields))


def parse_page(page: Json) -> Batch:
    """Return the posts of `page`. An invalid one becomes an unreadable record."""
    batch = Batch()
    for tweet in page.get("data") or ():
        try:
            batch.add_record(parse_post(tweet, page))
        except Exception as error:
            batch.add_record(build_unreadable_record(X_SOURCE, json.dumps(tweet).encode(), error))
    return batch
