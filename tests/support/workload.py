"""A seeded synthetic stream with every record kind, and comparison of the stored results."""

import json
import random
from contextlib import closing

import msgspec

from adrwatch.config.settings import Settings
from adrwatch.store.dead_letters import read_dead_letters
from adrwatch.store.reader import iter_post_pages
from adrwatch.store.store import Store
from support.failing_detector import POISON
from support.samples import FLAGGED, UNFLAGGED

HASH_KEY = "zqsecret, the same for every run"  # of each database that is compared
PRIVATE = "zqprivate"  # in every text and author, to detect leaks into logs and metrics

_SHARES = {
    "flagged": 60,
    "review": 5,
    "findings only": 5,
    "foreign": 5,
    "again": 8,
    "edit": 6,
    "retraction": 4,
    "repost": 4,
    "deletion": 4,
    "account deletion": 0.5,
    "unreadable": 1,
    "poison": 1,
}


def generate_lines(count, seed, eventful=0.3):
    """JSON Lines. An edit or deletion may come long before or after its post."""
    rng = random.Random(seed)
    posts = max(int(count * eventful * 0.6), 1)
    unused = rng.sample(range(posts), posts)
    kinds = rng.choices(list(_SHARES), list(_SHARES.values()), k=count)
    for number, kind in enumerate(kinds):
        if rng.random() > eventful or (kind == "flagged" and not unused):
            yield b'{"id":"n%d","text":"%s %s"}' % (number, UNFLAGGED.encode(), PRIVATE.encode())
        else:
            subject = unused.pop() if kind == "flagged" else rng.randrange(posts)
            yield json.dumps(_make_record(kind, subject, number)).encode()


def _make_record(kind, subject, number):
    post = {
        "id": f"p{subject}",
        "author": f"{PRIVATE}{subject // 3}",
        "text": f"{FLAGGED} @{PRIVATE}",
        "posted_at": "2024-03-01T12:00:00Z",
    }
    own = post | {"id": f"o{number}"}
    edit = post | {"edited_at": f"2024-03-02T00:00:{number // 10**6:02}.{number % 10**6:06}Z"}
    return {
        "flagged": post,
        "review": own | {"drug": "sertraline", "rating": 1},
        "findings only": own | {"source": "x"},
        "foreign": own | {"lang": "fr", "text": "Il fait très beau ce matin"},
        "again": post,
        "edit": edit | {"text": f"{post['text']} {number}"},
        "retraction": edit | {"text": UNFLAGGED},
        "repost": own | {"repost_of": post["id"], "author": f"{PRIVATE}-fan"},
        "deletion": {"id": post["id"], "deleted": True},
        "account deletion": {"author": post["author"], "deleted": True},
        "unreadable": own | {"kind": "poem"},
        "poison": own | {"text": f"{POISON} {PRIVATE}"},
    }[kind]


def load_contents(url):
    """Every stored post and dead letter, without what depends on when or how it arrived."""
    store = Store(Settings(db=url, hash_key=HASH_KEY))
    with closing(store.database) as database:
        posts = [msgspec.to_builtins(post) for page in iter_post_pages(database) for post in page]
        pages = read_dead_letters(database, store.cipher)
        letters = [letter.raw for page in pages for letter in page]
    letters = sorted(raw.replace(b',"raise_alerts":false', b"") for raw in letters)  # from a file
    for post in posts:
        del post["received_at"], post["seq"], post["revision"]
    return sorted(posts, key=lambda post: (post["source"], post["id"])), letters


def assert_same_contents(url, reference_url):
    """Returns the numbers of posts and dead letters."""
    (posts, letters), (expected, expected_letters) = (
        load_contents(url),
        load_contents(reference_url),
    )
    differing = {post["id"] for post in posts} ^ {post["id"] for post in expected}
    assert not differing, f"{len(posts)} stored, {len(expected)} expected: {sorted(differing)[:20]}"
    for post, expected_post in zip(posts, expected, strict=True):
        assert (
            abs(post.pop("score") - expected_post.pop("score")) < 1e-3
        )  # batches round differently
        assert post == expected_post, (post, expected_post)
    assert letters == expected_letters, [raw[:200] for raw in {*letters} ^ {*expected_letters}]
    assert posts and letters
    return len(posts), len(letters)
