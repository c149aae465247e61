"""The sites that are recognised by their column names, and how they differ from `ALIASES`."""

from collections.abc import Set
from dataclasses import dataclass, field

from adrwatch.config.sources import DateOrder
from adrwatch.sources.files import reddit, tweets
from adrwatch.sources.files.aliases import ALIASES, normalize_names


@dataclass(frozen=True)
class Layout:
    """Column names are separated by whitespace."""

    source: str | None = None
    #: Comma-separated alternatives. A header matches if it has every name of one of them.
    signatures: str = ""
    #: The columns that are joined into the text. Only review sites have them.
    review_columns: str = ""
    #: Per field, the aliases that replace those in `ALIASES`.
    overrides: dict[str, str] = field(default_factory=dict)
    rating_scale: int = 5
    #: A header that has one of these names does not match.
    excluded: str = ""

    @property
    def date_order(self) -> DateOrder | None:
        """The default for ambiguous dates. All the review sites are American."""
        return "month-first" if self.review_columns else None

    def match_header(self, names: Set[str]) -> bool:
        if not names.isdisjoint(normalize_names(self.excluded)):
            return False
        return any(names >= set(normalize_names(each)) for each in self.signatures.split(","))

    def build_aliases(self) -> dict[str, tuple[str, ...]]:
        return ALIASES | {name: normalize_names(each) for name, each in self.overrides.items()}


_ROW_NUMBER = {"id": "unique_id unnamed_0"}

GENERIC = Layout()
TWITTER = Layout(
    tweets.SOURCE,
    """tweet_id, tweet, tweet_text, original_tweet, tweet_url, raw_content, rendered_content,
    retweet_count, retweets, is_retweet, retweeted, public_metrics.retweet_count, screen_name,
    user.screen_name, user_followers, in_reply_to_status_id, referenced_tweets.retweeted.id,
    conversation_id author_id, id_str created_at""",
)
REDDIT = Layout(
    reddit.SOURCE,
    "created_utc, selftext, subreddit body, subreddit permalink",
    overrides={"url": "permalink url"},
)
DRUGS_COM = Layout("drugs.com", "review drug_name", "review", _ROW_NUMBER, 10)
_REVIEW_SITES = (
    Layout(
        "druglib",
        "side_effects_review",
        "benefits_review side_effects_review comments_review",
        _ROW_NUMBER,
        10,
    ),
    Layout(
        "askapatient",
        "side_effects reason, side_effects rating, side_effects date_added",
        "side_effects comments",
        excluded="effectiveness",  # beside it, `sideEffects` is Druglib's severity label
    ),
    DRUGS_COM,
    Layout("webmd", "reviews satisfaction, reviews drug_id", "reviews", {"rating": "satisfaction"}),
)
_PLATFORMS = (
    Layout("bluesky", "uri cid, uri author.did", overrides={"id": "uri"}),
    Layout(
        "mastodon",
        "content spoiler_text, content account.acct, content attributed_to",
        overrides={"id": "uri id", "title": "spoiler_text summary"},
    ),
    Layout(
        "youtube",
        "text_original, text_display, video_id, cid votes",
        overrides={
            "id": "comment_id id cid",
            "title": "",
            "context": "parent_text video_title title",
        },
    ),
    REDDIT,
    TWITTER,
)
# No platform exports these names, so a file that has one states its own sources and ids.
_NATIVE_NAMES = frozenset(normalize_names("posted_at repost_of deleted"))


def detect_layout(names: Set[str]) -> Layout:
    """Return the layout of a header with the normalized `names`."""
    candidates: tuple[Layout, ...] = () if "text" in names else _REVIEW_SITES
    if "text" not in names or _NATIVE_NAMES.isdisjoint(names):
        candidates = (*candidates, *_PLATFORMS)
    return next((layout for layout in candidates if layout.match_header(names)), GENERIC)
