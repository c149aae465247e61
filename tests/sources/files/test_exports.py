"""Synthetic records in the layouts of common export tools."""

import csv
import io
import json
import logging
import sys
import tracemalloc
from datetime import UTC, datetime

import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from adrwatch.sources.files import read_files

TEXT = "Zoloft gave me nausea"
ISO_DATE = "2024-03-01T12:00:00Z"
UNIX_DATE = 1709294400
DATE = datetime(2024, 3, 1, 12, tzinfo=UTC)
TWEET_ID = "1700000000000000011"


def encode_csv(rows):
    output = io.StringIO()
    writer = csv.DictWriter(output, list(rows[0]))
    writer.writeheader()
    writer.writerows(rows)
    return output.getvalue()


def encode_jsonl(rows):
    return "\n".join(map(json.dumps, rows))


def encode_parquet(rows):
    output = io.BytesIO()
    pq.write_table(pa.Table.from_pylist(rows), output)
    return output.getvalue()


def assert_single_post(result, expected):
    assert result.errors == []
    (post,) = result.posts
    expected = {"text": TEXT, "posted_at": DATE} | expected
    assert {name: getattr(post, name) for name in expected} == expected


FLAT_EXPORTS = {
    "date": ({"id": "1", "text": TEXT, "date": ISO_DATE}, {"id": "1", "source": "default"}),
    "full text": ({"text": "Zol…", "full_text": TEXT, "created_at": ISO_DATE}, {}),
    "empty full text": ({"text": TEXT, "full_text": "", "timestamp": UNIX_DATE}, {}),
    "title": ({"title": "A", "text": "b", "Date": ISO_DATE}, {"text": "A\n\nb"}),
    "title only": ({"title": TEXT, "text": "", "date": ISO_DATE}, {}),
    "tweet table": (
        {"tweet_id": TWEET_ID, "user_id": 5.0, "date": ISO_DATE, "tweet": TEXT, "source": "IFTTT"},
        {"id": TWEET_ID, "author": "5", "source": "twitter"},
    ),
    "posting client": (
        {"date": ISO_DATE, "text": TEXT, "source": "Twitter for iPad"},
        {"source": "twitter"},
    ),
    "twarc-csv retweet": (
        {"id": "2", "referenced_tweets.retweeted.id": "1.0", "retweeted_user_id": "7"}
        | {"author.id": "8", "created_at": ISO_DATE, "text": r"Day 2.\nZolofthttps://t.co/a"},
        {"repost_of": "1", "author": "7", "text": "Day 2.\nZoloft https://t.co/a"},
    ),
    "intact id alias": (
        {"id": "1.7E+18", "id_str": TWEET_ID, "date": ISO_DATE, "text": TEXT},
        {"id": TWEET_ID},
    ),
    "PRAW submission": (
        {"id": "a1", "title": TEXT, "selftext": "[removed]", "author": "[deleted]"}
        | {"created_utc": UNIX_DATE, "subreddit": "zoloft", "permalink": "/r/zoloft/a1"},
        {"id": "t3_a1", "author": None, "community": "zoloft", "source": "reddit"}
        | {"url": "https://www.reddit.com/r/zoloft/a1"},
    ),
    "Reddit comment beside its thread": (
        {"post_id": "a1", "post_title": "Zoloft?", "comment_id": "b1", "comment_body": TEXT}
        | {"created_utc": UNIX_DATE},
        {"id": "t1_b1", "context": "Zoloft?"},
    ),
    "YouTube": (
        {"video_id": "v", "title": "Zoloft", "comment_id": "c", "publishedAt": ISO_DATE}
        | {"authorDisplayName": "a", "textDisplay": "<b>Zoloft</b> gave me nausea<br>"},
        {"id": "c", "author": "a", "context": "Zoloft", "source": "youtube"},
    ),
    "Druglib": (
        {"": 7, "urlDrugName": "zoloft", "rating": 10, "sideEffects": "Mild Side Effects"}
        | {"benefitsReview": "Calm.", "sideEffectsReview": "Nausea.", "commentsReview": ""},
        {"text": "Calm.\nNausea.", "source": "druglib", "rating": 5, "drug": "zoloft"}
        | {"posted_at": None},
    ),
    "bytes literal": ({"tweet": "b'caf\\xc3\\xa9\\nb'", "date": ISO_DATE}, {"text": "café\nb"}),
    "comment count": ({"title": TEXT, "body": "", "comments": 3, "date": ISO_DATE}, {}),
    "language list": ({"text": TEXT, "date": ISO_DATE, "lang": ["de", "en"]}, {"lang": "en"}),
    "unreadable fields": (
        {"text": TEXT, "posted_at": "last week", "rating": "good"},
        {"posted_at": None, "rating": None, "kind": "review"},
    ),
}


@pytest.mark.parametrize("encode", [encode_csv, encode_jsonl, json.dumps, encode_parquet])
@pytest.mark.parametrize(("row", "expected"), FLAT_EXPORTS.values(), ids=FLAT_EXPORTS)
def test_aliases_apply_to_every_format(read, encode, row, expected):
    assert_single_post(read(encode([row])), expected)


NOTE = {"id": "https://a.test/1", "published": ISO_DATE, "content": f"<p>{TEXT}</p>"}
STATUS = {"id": "1", "uri": "https://a.test/1", "created_at": ISO_DATE, "spoiler_text": ""}
STATUS |= {"content": f"<p>{TEXT}</p>", "account": {"id": "9", "url": "https://a.test/@a"}}
COMMENT = {"id": "b1", "body": TEXT, "created_utc": UNIX_DATE, "author": "a"}
NESTED_EXPORTS = {
    "Mastodon outbox": (
        {
            "orderedItems": [
                {"type": "Announce", "actor": "a", "object": "https://b.test/2"},
                {"type": "Create", "actor": "a", "object": NOTE},
            ]
        },
        {"id": "https://a.test/1", "author": "a", "source": "mastodon"},
    ),
    "Mastodon boost": (
        [STATUS | {"uri": "https://b.test/2", "content": "", "reblog": STATUS}],
        {"id": "https://a.test/1", "author": "https://a.test/@a"},
    ),
    "Bluesky feed": (
        {
            "feed": [
                {
                    "post": {"uri": "at://1", "author": {"handle": "a", "did": "did:a"}}
                    | {"record": {"text": TEXT, "createdAt": ISO_DATE}},
                    "reply": {"parent": {"uri": "at://0", "record": {"text": "How is it?"}}},
                }
            ]
        },
        {"id": "at://1", "author": "did:a", "context": "How is it?", "source": "bluesky"},
    ),
    "Reddit listing": (
        {"data": {"children": [{"kind": "t1", "data": COMMENT}, {"kind": "more", "data": {}}]}},
        {"id": "t1_b1", "source": "reddit"},
    ),
    "YouTube API": (
        {"items": [{"id": "c", "snippet": {"textOriginal": TEXT, "publishedAt": ISO_DATE}}]},
        {"id": "c", "source": "youtube"},
    ),
    "snscrape": (
        {"id": int(TWEET_ID), "date": ISO_DATE, "rawContent": TEXT, "user": {"id": 5}}
        | {"url": "https://a.test/1", "source": '<a href="https://a.test">Client</a>'},
        {"id": TWEET_ID, "author": "5", "source": "twitter"},
    ),
    "author object": ({"text": TEXT, "createdAt": ISO_DATE, "author": {"id": 5}}, {"author": "5"}),
}


@pytest.mark.parametrize("indent", [None, 1])
@pytest.mark.parametrize(("document", "expected"), NESTED_EXPORTS.values(), ids=NESTED_EXPORTS)
def test_nested_json_is_recognised(read, document, expected, indent):
    assert_single_post(read(json.dumps(document, indent=indent)), expected)


def test_nested_replies_are_posts(read):
    listing = {"kind": "Listing", "data": {"children": [{"data": COMMENT | {"id": "b2"}}]}}
    result = read(json.dumps(COMMENT | {"replies": listing}))
    assert [post.id for post in result.posts] == ["t1_b1", "t1_b2"]


@pytest.mark.parametrize(
    ("document", "path"),
    [
        ({"date": ISO_DATE, "answer": {"story": TEXT}}, "answer.story"),
        ({"data": {"date": ISO_DATE, "answer": {"story": TEXT}}}, "data.answer.story"),
        ({"answers": [{"date": ISO_DATE, "story": TEXT}]}, "answers.story"),
        ({"answers": [{"date": ISO_DATE, "story": TEXT}]}, "answers[].story"),
    ],
)
def test_text_column_accepts_a_dotted_path(read, document, path):
    assert_single_post(read(json.dumps(document), text_column=path), {})


@pytest.mark.parametrize("indent", [None, 1])
def test_a_large_collection_is_streamed(tmp_path, indent):
    activity = {"actor": "a", "object": NOTE | {"content": "word " * 2000}}
    outbox = {"@context": ["a", {"b": "c"}], "orderedItems": [activity] * 2000, "totalItems": 2000}
    path = tmp_path / "outbox.json"
    path.write_text(json.dumps(outbox, indent=indent))
    tracemalloc.start()
    counts = [(len(batch.posts), len(batch.unreadable)) for batch in read_files([path], 50)]
    peak_bytes = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert list(map(sum, zip(*counts, strict=True))) == [2000, 0]
    assert peak_bytes < path.stat().st_size


JSON_KEYS = """
    text data items id actor object content reblog kind replies body title created_utc source
    deleted tweet id_str rating author includes
""".split()  # noqa: SIM905


@settings(derandomize=True, deadline=None)
@given(
    st.recursive(
        st.none() | st.booleans() | st.integers() | st.sampled_from(["", "a", "more", "1"]),
        lambda children: (
            st.lists(children, max_size=2)
            | st.dictionaries(
                st.sampled_from(JSON_KEYS),
                children,
                max_size=4,
            )
        ),
    )
)
def test_arbitrary_nesting_never_raises(read, value):
    result = read(json.dumps(value), "input.jsonl")
    assert result.posts or result.deletions or result.errors or result.skipped or value == []


def test_the_source_option_replaces_every_posting_client(read):
    table = f"date,text,source\n{ISO_DATE},a,Hootsuite\n{ISO_DATE},b,Twitter Web App"
    assert [post.source for post in read(table, source="x").posts] == ["x", "x"]


def test_zeroed_ids_are_replaced_but_an_id_that_ends_in_zeros_is_kept(read):
    zeroed = "1712345678901230000"
    posts = read(f"id,user,text\n{zeroed},a,rash\n{zeroed},b,rash").posts
    assert len({zeroed, *(post.id for post in posts)}) == 3
    assert read(f"id,text\n{zeroed},a\n{TWEET_ID},b").posts[0].id == zeroed


def test_quotes_in_different_rows_of_an_unquoted_tsv_are_text(read):
    assert read('id\ttext\n1\t"a\n\n2\tb\n3\tc"').texts == ['"a', "b", 'c"']
    assert read('id\ttext\n1\t"a\nb\tc"').texts == ["a\nb\tc"]


def test_a_table_named_txt_is_not_read_as_lines(read):
    assert read("n\ttweet\n1\ta\n2\tb", "a.txt").texts == ["a", "b"]
    assert "--text-column" in read("n\tstory\n1\ta\n2\tb", "a.txt").errors[0]


def test_a_data_row_is_not_a_header(read):
    assert "--text-column" in read("type,story\ncomment,a\nreview,b", "a.csv").errors[0]


def test_the_date_order_of_json_comes_from_a_later_object(read):
    posts = read(encode_jsonl([{"text": "a", "date": f"{day}/02/2024"} for day in (1, 25)])).posts
    assert [post.posted_at.month for post in posts] == [2, 2]


def test_columns_and_a_missing_date_are_logged(read, caplog):
    caplog.set_level(logging.INFO)
    read("Tweet,user_id,medication\na,1,zoloft")
    assert caplog.messages[0].endswith(
        "text from `Tweet`, no id, no date, author from `user_id`, drug from `medication`"
    )
    assert "has no date" in caplog.messages[1]


def test_unreadable_fields_are_logged_five_times_and_then_counted(read, caplog):
    result = read(f"text,date\na,{ISO_DATE}\n" + "a,recently\n" * 40)
    assert (len(result.posts), len(caplog.messages)) == (41, 6)
    assert caplog.messages[-1].endswith("unreadable fields: 40 `posted_at`")


def test_parquet_structs_and_timestamps(read):
    output = io.BytesIO()
    dates = pa.array([UNIX_DATE * 10**9 + 1], pa.timestamp("ns", "Europe/Paris"))
    pq.write_table(pa.table({"text": [TEXT], "user": [{"id": 5}], "date": dates}), output)
    assert_single_post(read(output.getvalue()), {"author": "5"})
    assert "Not a readable Parquet file" in read(output.getvalue()[:-20]).errors[0]


def test_parquet_without_pyarrow_names_the_extra(read, monkeypatch):
    monkeypatch.setitem(sys.modules, "pyarrow", None)
    assert '".[parquet]"' in read(encode_parquet([{"text": TEXT}])).errors[0]


def test_xls_is_named_in_the_error(read):
    assert "(.xls)" in read(b"\xd0\xcf\x11\xe0\xa1\xb1\x1a\xe1" + bytes(500)).errors[0]
