"""The posts in cell a of a 2x2 table, with their copies and repeats."""

from typing import NamedTuple

import msgspec
import numpy as np

from adrwatch.store.database import Database
from adrwatch.store.filters import match_seqs
from adrwatch.store.reader import StoredPost, iter_post_pages
from adrwatch.store.reports import Reports

MAX_DUPLICATES = 10  # loaded per counted post, for each of `copies` and `repeats`


class SeqGroup(NamedTuple):
    seq: int
    copies: list[int]
    repeats: list[int]


class PostGroup(msgspec.Struct):
    """A counted post. The lists hold at most MAX_DUPLICATES posts, and the counts are complete."""

    post: StoredPost
    copies: list[StoredPost]  # the same text as `post` or as one of `repeats`
    repeats: list[StoredPost]  # the same author and pair
    copy_count: int
    repeat_count: int


def group_seqs(reports: Reports, counted: Reports) -> list[SeqGroup]:
    """Group one pair's `reports` under its deduplicated `counted` rows, latest day first."""
    groups = [SeqGroup(seq, [], []) for seq in counted.post.tolist()]
    by_text = dict(zip(counted.text.tolist(), groups, strict=True))
    by_author = dict(zip(counted.author.tolist(), groups, strict=True))
    duplicates = reports.select_rows(~np.isin(reports.post, counted.post))
    columns = duplicates.post, duplicates.text, duplicates.author
    for seq, text, author in zip(*(column.tolist() for column in columns), strict=True):
        if text in by_text:
            by_text[text].copies.append(seq)
        elif author and author in by_author:
            by_author[author].repeats.append(seq)
            by_text[text] = by_author[author]
    order = np.lexsort((counted.post, counted.day, counted.dated))[::-1]
    return [groups[index] for index in order.tolist()]


def load_post_groups(database: Database, groups: list[SeqGroup]) -> list[PostGroup]:
    """Load the posts of `groups`, omitting those that were deleted after the count."""
    posts = load_posts_by_seq(
        database,
        [
            seq
            for group in groups
            for seq in (group.seq, *group.copies[:MAX_DUPLICATES], *group.repeats[:MAX_DUPLICATES])
        ],
    )
    return [
        PostGroup(
            posts[group.seq],
            [posts[seq] for seq in group.copies if seq in posts],
            [posts[seq] for seq in group.repeats if seq in posts],
            len(group.copies),
            len(group.repeats),
        )
        for group in groups
        if group.seq in posts
    ]


def load_posts_by_seq(database: Database, seqs: list[int]) -> dict[int, StoredPost]:
    pages = iter_post_pages(database, lambda _: [match_seqs(seqs)])
    return {post.seq: post for page in pages for post in page}
