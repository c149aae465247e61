import pytest

from adrwatch.core.post import Deletion, Post
from adrwatch.sources.live import recent_posts
from adrwatch.sources.live.recent_posts import RecentPostCache


@pytest.fixture
def cache(tmp_path):
    (watchlist := tmp_path / "watchlist.txt").write_text("examplotide\n")
    return RecentPostCache(watchlist)


def get_context(cache, parent_id):
    cache.apply_record(reply := Post(id="reply", text="same here"), [parent_id])
    return reply.context


def test_entry_count_size_and_age_are_bounded(cache, monkeypatch):
    monkeypatch.setattr(recent_posts, "MAX_ENTRIES", 2)
    text = "examplotide " * 1_000
    for post_id in "123":
        cache.apply_record(Post(id=post_id, text=text))
    truncated = text[: recent_posts.MAX_ENTRY_CHARS]
    assert [get_context(cache, post_id) for post_id in "123"] == [None, truncated, truncated]

    monkeypatch.setattr(recent_posts, "TTL_SECONDS", 0)
    for post_id in "23":
        cache.apply_record(Post(id=post_id, text=text))
    assert get_context(cache, "3") is None


def test_edits_and_deletions_update_the_cache(cache):
    for post_id, author in zip("12345", "aaabc", strict=True):
        cache.apply_record(Post(id=post_id, text="zoloft", author=author))
    cache.apply_record(Post(id="1", text="prozac"))
    cache.apply_record(Post(id="2", text="no drug"))
    cache.apply_record(Deletion(id="3"))
    cache.apply_record(Deletion(author="b"))
    contexts = [get_context(cache, post_id) for post_id in "12345"]
    assert contexts == ["prozac", None, None, None, "zoloft"]
