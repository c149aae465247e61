"""The names under which exports store each post field, in tables and in JSON alike."""

import re
from functools import cache, lru_cache

# Each list is in order of precedence: a row's field is its first alias that has a value.
_ALIASES = {
    "text": """
        note_tweet.text retweeted_status.extended_tweet.full_text retweeted_status.full_text
        extended_tweet.full_text full_text raw_content text comment_body comment_text text_original
        selftext body content tweet tweet_text tweet_content original_tweet review review_text
        review_body review_content comment text_display rendered_content post_text post_body
        post_content caption caption.text embedded_text message post tweets reviews comments
    """,
    "title": "title review_title post_title submission_title headline spoiler_text",
    "id": """
        id id_str tweet_id status_id rest_id comment_id review_id post_id submission_id unique_id
    """,
    "author": """
        author author_id author.did author_channel_id user_id user.id_str account.url account.acct
        attributed_to author.handle author.username author.name author_display_name username
        user.username screen_name user.screen_name user_name user handle owner.username
        comment_author reviewer reviewer_id reviewer_name
    """,
    "posted_at": """
        posted_at date date_added created_at created_utc comment_created_utc timestamp datetime
        published_at published created created_time create_time creation_date tweet_created
        tweet_created_at tweet_date tweet_at comment_date review_date post_date date_posted
        date_created publish_date taken_at time_parsed time
    """,
    "edited_at": "edited_at",
    "repost_of": """
        repost_of referenced_tweets.retweeted.id retweeted_status.id_str retweeted_status.id
        retweeted_tweet.id retweet_status_id retweet_id
    """,
    "url": "url permalink tweet_url status_url post_url",
    "lang": "lang language langs",
    "drug": "drug drug_name url_drug_name medication medication_name medicine medicine_name",
    "condition": "condition reason",
    "rating": "rating star_rating stars",
    "community": "community subreddit subreddit.name subreddit.display_name community_name forum",
    "context": """
        context parent_text parent_body reply.parent.text quoted_tweet.raw_content
        quoted_status.full_text quoted_status.text quoted_text quote.quoted_status.content
        embed.text link_title thread_title video_title
    """,
    "source": "source",
    "kind": "kind",
    "deleted": "deleted",
}

# Path segments that only wrap a post: `post.record.text` and `snippet.textOriginal` are text.
_WRAPPER_SEGMENT = re.compile(
    r"(?<![^.])(?:data|post|record|value|node|legacy|snippet|topLevelComment|_source)\.(?=\w)"
)


def normalize_path(header: str) -> str:
    """Remove case, punctuation and a parenthesised suffix: `Rating (1-5)` becomes `rating`."""
    return re.sub(r"[\W_]", "", header.partition("(")[0]).casefold()


@lru_cache(maxsize=4096)
def normalize_header(header: str) -> str:
    """Return the name that `header` has in `ALIASES`."""
    return normalize_path(_WRAPPER_SEGMENT.sub("", header))


@cache
def normalize_names(names: str) -> tuple[str, ...]:
    """Normalize each of the whitespace-separated `names`."""
    return tuple(dict.fromkeys(map(normalize_path, names.split())))


ALIASES = {field: normalize_names(names) for field, names in _ALIASES.items()}
FIELD_BY_ALIAS = {alias: field for field, aliases in ALIASES.items() for alias in aliases}

#: Beside another text column, these usually hold a count or a status.
WEAK_TEXT_NAMES = normalize_names("message post tweets reviews comments")
#: Text columns that hold a reply. Beside one, the two lists below describe the parent post.
REPLY_TEXT_NAMES = normalize_names("comment_body comment_text comment text_original text_display")
PARENT_ID_NAMES = normalize_names("post_id submission_id")
PARENT_TITLE_NAMES = normalize_names("post_title submission_title")
