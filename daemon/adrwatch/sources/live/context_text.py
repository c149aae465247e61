"""Keeps the text of an erased post out of other posts' `context`."""

from adrwatch.core.post import MAX_CONTEXT_CHARS, Batch, Post, PostIdentity
from adrwatch.sources.base import SourceState


class ContextText(str):
    """A post's text and identity, as another post's `context` until `resolve_contexts`."""

    __slots__ = ("identity",)
    identity: PostIdentity


def build_context_text(post: Post, max_chars: int = MAX_CONTEXT_CHARS) -> ContextText:
    text = ContextText(post.text[:max_chars])
    text.identity = PostIdentity(
        post.source, post.id, post.author, post.author_handle, post.posted_at
    )
    return text


async def resolve_contexts(batch: Batch, state: SourceState) -> None:
    """Replace each ContextText in `batch` with a plain string, or None if its post is erased."""
    pairs = [(post, post.context) for post in batch.posts if isinstance(post.context, ContextText)]
    if pairs:
        erased = await state.find_erased_posts({context.identity for _, context in pairs})
        for post, context in pairs:
            post.context = None if context.identity in erased else str(context) or None
