"""Posts with their drugs and reactions, tombstones, dead letters and state."""

import sqlalchemy as sa
from alembic import op

revision = "0001"
down_revision = None

ROW_ID = sa.BigInteger().with_variant(sa.Integer(), "sqlite")
TIME = sa.DateTime(timezone=True)


def upgrade() -> None:
    op.create_table(
        "dead_letters",
        sa.Column("seq", ROW_ID, nullable=False),
        sa.Column("key", sa.LargeBinary(), nullable=False),
        sa.Column("raw", sa.LargeBinary(), nullable=False),
        sa.Column("reason", sa.Text(), nullable=False),
        sa.Column("origin", sa.Text(), nullable=False),
        sa.Column("post_key", sa.LargeBinary()),
        sa.Column("author_hash", sa.LargeBinary()),
        sa.Column("received_at", TIME, nullable=False),
        sa.Column("expires_at", TIME, nullable=False),
        sa.PrimaryKeyConstraint("seq", name="pk_dead_letters"),
        sa.UniqueConstraint("key", name="uq_dead_letters_key"),
        sqlite_autoincrement=True,
    )
    op.create_index("ix_dead_letters_author_hash", "dead_letters", ["author_hash"])
    op.create_index("ix_dead_letters_expires_at", "dead_letters", ["expires_at"])
    op.create_index("ix_dead_letters_post_key", "dead_letters", ["post_key"])
    op.create_table(
        "posts",
        sa.Column("seq", ROW_ID, nullable=False),
        sa.Column("key", sa.LargeBinary(), nullable=False),
        sa.Column("version", sa.BigInteger(), nullable=False),
        sa.Column("source", sa.Text(), nullable=False),
        sa.Column("kind", sa.Text(), nullable=False),
        sa.Column("day", sa.Date(), nullable=False),
        sa.Column("received_at", TIME, nullable=False),
        sa.Column("text_hash", sa.LargeBinary(), nullable=False),
        sa.Column("id", sa.Text()),
        sa.Column("text", sa.Text()),
        sa.Column("author_hash", sa.LargeBinary()),
        sa.Column("url", sa.Text()),
        sa.Column("lang", sa.Text()),
        sa.Column("posted_at", TIME),
        sa.Column("edited_at", TIME),
        sa.Column("drug", sa.Text()),
        sa.Column("condition", sa.Text()),
        sa.Column("rating", sa.Double()),
        sa.Column("adr", sa.Boolean(), nullable=False),
        sa.Column("score", sa.Double(), nullable=False),
        sa.Column("serious", sa.Boolean(), nullable=False),
        sa.Column("unlisted", sa.Boolean(), nullable=False),
        sa.Column("marks", sa.Text(), nullable=False),
        sa.Column("sentiment", sa.Text()),
        sa.Column("model", sa.Text(), nullable=False),
        sa.Column("meddra", sa.JSON(none_as_null=True)),
        sa.PrimaryKeyConstraint("seq", name="pk_posts"),
        sa.UniqueConstraint("key", name="uq_posts_key"),
        sqlite_autoincrement=True,
    )
    op.create_index("ix_posts_author_hash", "posts", ["author_hash"])
    op.create_index("ix_posts_day", "posts", ["day"])
    op.create_index("ix_posts_serious_unlisted_score", "posts", ["serious", "unlisted", "score"])
    op.create_index("ix_posts_text_hash", "posts", ["text_hash"])
    op.create_table(
        "state",
        sa.Column("name", sa.Text(), nullable=False),
        sa.Column("value", sa.JSON(), nullable=False),
        sa.PrimaryKeyConstraint("name", name="pk_state"),
    )
    op.create_table(
        "tombstones",
        sa.Column("key", sa.LargeBinary(), nullable=False),
        sa.Column("version", sa.BigInteger(), nullable=False),
        sa.Column("created_at", TIME, nullable=False),
        sa.PrimaryKeyConstraint("key", name="pk_tombstones"),
        sqlite_with_rowid=False,
    )
    op.create_index("ix_tombstones_created_at", "tombstones", ["created_at"])
    op.create_table(
        "drugs",
        sa.Column("post", ROW_ID, nullable=False),
        sa.Column("position", sa.Integer(), nullable=False),
        sa.Column("name", sa.Text(), nullable=False),
        sa.Column("start", sa.Integer()),
        sa.Column("end", sa.Integer()),
        sa.ForeignKeyConstraint(["post"], ["posts.seq"], name="fk_drugs_post", ondelete="CASCADE"),
        sa.PrimaryKeyConstraint("post", "position", name="pk_drugs"),
        sqlite_with_rowid=False,
    )
    op.create_index("ix_drugs_name_post", "drugs", ["name", "post"])
    op.create_table(
        "reactions",
        sa.Column("post", ROW_ID, nullable=False),
        sa.Column("position", sa.Integer(), nullable=False),
        sa.Column("term", sa.Text()),
        sa.Column("start", sa.Integer()),
        sa.Column("end", sa.Integer()),
        sa.Column("drug", sa.Text()),
        sa.Column("listed", sa.Boolean()),
        sa.ForeignKeyConstraint(
            ["post"], ["posts.seq"], name="fk_reactions_post", ondelete="CASCADE"
        ),
        sa.PrimaryKeyConstraint("post", "position", name="pk_reactions"),
        sqlite_with_rowid=False,
    )
    op.create_index("ix_reactions_drug_term_post", "reactions", ["drug", "term", "post"])
    op.create_index("ix_reactions_term_post", "reactions", ["term", "post"])
