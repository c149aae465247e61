"""The schema. Every change here needs a revision in adrwatch_migrations."""

from datetime import datetime
from typing import Any

import sqlalchemy as sa
from sqlalchemy import Column, Index, Table

from adrwatch.core.post import convert_to_utc


class UtcTime(sa.TypeDecorator[datetime]):
    """Returns UTC. SQLite stores no time zone, and PostgreSQL returns the session's."""

    impl = sa.DateTime(timezone=True)
    cache_ok = True

    def process_result_value(self, value: datetime | None, dialect: sa.Dialect) -> datetime | None:
        return value and convert_to_utc(value)


RowId = sa.BigInteger().with_variant(sa.Integer, "sqlite")
Hash = sa.LargeBinary

metadata = sa.MetaData(
    naming_convention={
        "ix": "ix_%(table_name)s_%(column_0_N_name)s",
        "uq": "uq_%(table_name)s_%(column_0_N_name)s",
        "fk": "fk_%(table_name)s_%(column_0_name)s",
        "pk": "pk_%(table_name)s",
    }
)

QUEUE_ORDER = ("serious", "unlisted", "score", "seq")
# A query must repeat these with no parameters, or SQLite will not use the partial index.
READABLE = "text IS NOT NULL"
REVIEWED = "review IS NOT NULL"


def _build_partial_index_options(condition: str) -> dict[str, Any]:
    return dict.fromkeys(("sqlite_where", "postgresql_where"), sa.text(condition))


# One row for the newest version of each flagged post. An edit replaces the row, so anything that
# must survive an edit (a decision, an alert) refers to `key`. `seq` increases in commit order and
# is never reused, so it serves as a cursor.
posts = Table(
    "posts",
    metadata,
    Column("seq", RowId, primary_key=True),
    Column("key", Hash, nullable=False, unique=True),  # keyed hash of source and id
    Column("id_key", Hash),  # that hash, if `key` differs because ids collide: see collisions.py
    Column("version", sa.BigInteger, nullable=False),  # see versions.py
    Column("source", sa.Text, nullable=False),
    Column("kind", sa.Text, nullable=False),
    Column("day", sa.Date, nullable=False, index=True),  # posted, or received if not `dated`
    Column("dated", sa.Boolean, nullable=False, server_default=sa.true()),
    Column("received_at", UtcTime, nullable=False),
    Column("text_hash", Hash, nullable=False, index=True),  # equal for copies of one text
    # Null under keep = "findings".
    Column("id", sa.Text),
    Column("text", sa.Text),
    Column("author_hash", Hash, index=True),
    Column("url", sa.Text),
    Column("lang", sa.Text),
    Column("posted_at", UtcTime),
    Column("edited_at", UtcTime),
    Column("drug", sa.Text),
    Column("condition", sa.Text),
    Column("rating", sa.Double),
    Column("community", sa.Text),
    Column("details", sa.JSON(none_as_null=True)),  # the model's case details
    Column("author_seal", Hash),  # only then, instead of `author_hash`: see hashing.seal_author
    Column("alias_seals", Hash),  # the author's names, for `forget`: see hashing.seal_aliases
    # The verdict.
    Column("adr", sa.Boolean, nullable=False),  # false for an exposure kept on request
    Column("score", sa.Double, nullable=False),
    Column("model_serious", sa.Boolean, nullable=False, server_default=sa.false()),
    Column("seriousness", sa.Text, nullable=False, server_default=""),  # separated by spaces
    Column("marks", sa.Text, nullable=False),  # separated by spaces
    Column("sentiment", sa.Text),
    Column("model", sa.Text, nullable=False),
    Column("meddra", sa.JSON(none_as_null=True)),
    Column("quiet", sa.Boolean, nullable=False, server_default=sa.false()),  # raises no alert
    # The reviewers' values, equal for copies, and the columns derived with them: see findings.py.
    Column("review", sa.JSON(none_as_null=True)),
    Column("serious", sa.Boolean, nullable=False),  # some finding is serious
    Column("unlisted", sa.Boolean, nullable=False),  # some finding is not on its drug's label
    Column("status", sa.Text, nullable=False, server_default="open"),
    Index(
        "ix_posts_queue",
        "status",
        *QUEUE_ORDER,
        "source",
        "day",
        **_build_partial_index_options(READABLE),
    ),
    Index(
        "ix_posts_sealed",
        "author_seal",
        "key",
        **_build_partial_index_options("author_seal IS NOT NULL"),
    ),
    Index("ix_posts_marked", "status", *QUEUE_ORDER, **_build_partial_index_options("marks <> ''")),
    Index("ix_posts_reviewed", "text_hash", **_build_partial_index_options(REVIEWED)),
    Index("ix_posts_colliding", "id_key", **_build_partial_index_options("id_key IS NOT NULL")),
    sqlite_autoincrement=True,
)

# `drugs` and `reactions` hold model output. A decision never changes them.
# On PostgreSQL a trigger replaces their foreign keys and that of `findings`: see revision 0007.
drugs = Table(
    "drugs",
    metadata,
    Column("post", RowId, sa.ForeignKey(posts.c.seq, ondelete="CASCADE"), primary_key=True),
    Column("position", sa.Integer, primary_key=True),
    Column("name", sa.Text, nullable=False),
    Column("start", sa.Integer),
    Column("end", sa.Integer),
    Column("role", sa.Text, nullable=False, server_default="concomitant"),
    Index(None, "name", "post"),
    sqlite_with_rowid=False,
)

reactions = Table(
    "reactions",
    metadata,
    Column("post", RowId, sa.ForeignKey(posts.c.seq, ondelete="CASCADE"), primary_key=True),
    Column("position", sa.Integer, primary_key=True),
    Column("term", sa.Text),
    Column("start", sa.Integer),
    Column("end", sa.Integer),
    Column("drug", sa.Text),
    Column("listed", sa.Boolean),
    Column("serious", sa.Boolean, nullable=False, server_default=sa.false()),
    sqlite_with_rowid=False,
)

# The effective findings, at least one per post. Only findings.apply_review derives them.
findings = Table(
    "findings",
    metadata,
    Column("post", RowId, sa.ForeignKey(posts.c.seq, ondelete="CASCADE"), primary_key=True),
    Column("position", sa.Integer, primary_key=True),
    Column("drug", sa.Text),
    Column("term", sa.Text),
    Column("serious", sa.Boolean, nullable=False),
    Column("listed", sa.Boolean),
    Column("reaction", sa.Integer),  # the index of its first reaction; null if the post has none
    Index("ix_findings_drug_term", "drug", "term", "serious", "listed", "post"),
    Index("ix_findings_term", "term", "serious", "listed", "post"),
    sqlite_with_rowid=False,
)

# Append-only, enforced by triggers. A row survives its post, so it holds no content of the post.
decisions = Table(
    "decisions",
    metadata,
    Column("seq", RowId, primary_key=True),
    Column("key", Hash, nullable=False, index=True),
    Column("text_hash", Hash, nullable=False, index=True),
    Column("status", sa.Text, nullable=False),
    Column("reviewer", sa.Text, nullable=False),
    Column("decided_at", UtcTime, nullable=False),
    Column("action", sa.Text, nullable=False, server_default="decide"),
    Column("undoes", RowId),
    Column("model", sa.Text, nullable=False),
    sqlite_autoincrement=True,
)

# The part of a decision that could reveal the post, and is therefore deleted with it.
decision_notes = Table(
    "decision_notes",
    metadata,
    Column("decision", RowId, sa.ForeignKey(decisions.c.seq), primary_key=True),
    Column("key", Hash, sa.ForeignKey(posts.c.key, ondelete="CASCADE"), nullable=False, index=True),
    Column("comment", sa.Text, nullable=False),
    Column("before", sa.JSON(none_as_null=True)),  # the reactions, where it recoded them
    Column("after", sa.JSON(none_as_null=True)),
    Column("serious", sa.Boolean),
    Column("changes", sa.JSON(none_as_null=True)),
    Column("previous", sa.JSON(none_as_null=True)),  # the `posts.review` that an undo restores
)

# Excludes every version older than `version` of the post at `key` or, if `key` is the hash of an
# author, every post made before that time.
tombstones = Table(
    "tombstones",
    metadata,
    Column("key", Hash, primary_key=True),
    Column("version", sa.BigInteger, nullable=False),
    Column("created_at", UtcTime, nullable=False, index=True),
    Column("permanent", sa.Boolean, nullable=False, server_default=sa.false()),  # set by `forget`
    Column("expires_at", UtcTime, index=True),  # if it expires before `tombstone_days`
    sqlite_with_rowid=False,
)

dead_letters = Table(
    "dead_letters",
    metadata,
    Column("seq", RowId, primary_key=True),
    Column("key", Hash, nullable=False, unique=True),  # of origin and raw, so a replay adds none
    Column("raw", sa.LargeBinary, nullable=False),  # a Fernet token if `encrypted`
    Column("encrypted", sa.Boolean, nullable=False, server_default=sa.false()),
    Column("reason", sa.Text, nullable=False),
    Column("origin", sa.Text, nullable=False),
    Column("source", sa.Text, nullable=False, server_default="default"),  # for a retry
    Column("post_key", Hash, index=True),  # if it could be extracted from `raw`
    Column("author_hash", Hash, index=True),
    Column("received_at", UtcTime, nullable=False),
    Column("expires_at", UtcTime, nullable=False, index=True),
    sqlite_autoincrement=True,
)

# Browser sessions that were signed out before their cookie expires.
revoked_sessions = Table(
    "revoked_sessions",
    metadata,
    Column("id", sa.Text, primary_key=True),
    Column("expires_at", UtcTime, nullable=False),
)

state = Table(
    "state",
    metadata,
    Column("name", sa.Text, primary_key=True),
    Column("value", sa.JSON, nullable=False),
)

# An alert for one channel. Its payload is read from `posts` when it is sent, so deleting a post
# also withdraws its unsent alerts. A finished row is retained to suppress duplicates.
outbox = Table(
    "outbox",
    metadata,
    Column("seq", RowId, primary_key=True),
    Column("id", sa.Text, nullable=False),
    Column("channel", sa.Text, nullable=False),
    Column("rule", sa.Text, nullable=False),
    Column("type", sa.Text, nullable=False),
    Column("post_key", Hash),
    Column("pair", sa.JSON(none_as_null=True)),  # the statistics of a spike or signal
    Column("created_at", UtcTime, nullable=False, index=True),
    Column("state", sa.Text, nullable=False, server_default="waiting"),
    Column("attempts", sa.Integer, nullable=False, server_default="0"),
    Column("due_at", UtcTime, nullable=False),
    sa.UniqueConstraint("id", "channel"),
    Index(None, "channel", "state", "due_at", "seq"),
    sqlite_autoincrement=True,
)

# One worker at a time sends on a channel: `holder`, until `busy_until`. With no holder, that is
# the end of the backoff after a failure.
alert_channels = Table(
    "alert_channels",
    metadata,
    Column("name", sa.Text, primary_key=True),
    Column("holder", sa.Text),
    Column("busy_until", UtcTime, nullable=False),
    Column("failures", sa.Integer, nullable=False, server_default="0"),  # consecutive
    Column("error", sa.Text),
    Column("gone", sa.Text),  # a hash of the URL that returned HTTP 410
)

# A text or pair that a rule has recently reported on a channel, as a hash of all three.
alert_mutes = Table(
    "alert_mutes",
    metadata,
    Column("subject", Hash, primary_key=True),
    Column("until", UtcTime, nullable=False, index=True),
    sqlite_with_rowid=False,
)

# See report_cache.py. A trigger removes a block when one of its posts is updated or deleted.
report_blocks = Table(
    "report_blocks",
    metadata,
    Column("number", RowId, primary_key=True, autoincrement=False),
    Column("ticket", sa.Text, nullable=False),
    Column("data", sa.LargeBinary),
)

# Append-only, enforced by triggers, except that redaction.py can change a note.
assessments = Table(
    "assessments",
    metadata,
    Column("seq", RowId, primary_key=True),
    Column("drug", sa.Text, nullable=False),
    Column("reaction", sa.Text, nullable=False),
    Column("is_class", sa.Boolean, nullable=False),
    Column("is_group", sa.Boolean, nullable=False),
    Column("status", sa.Text, nullable=False),
    Column("note", sa.Text, nullable=False),
    Column("assessor", sa.Text),
    Column("assessed_at", UtcTime, nullable=False),
    Column("post_count", sa.Integer),
    sqlite_autoincrement=True,
)
