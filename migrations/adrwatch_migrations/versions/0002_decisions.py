"""Reviewers' decisions, each post's status, and the queue's index."""

import sqlalchemy as sa
from alembic import op

revision = "0002"
down_revision = "0001"

ROW_ID = sa.BigInteger().with_variant(sa.Integer(), "sqlite")
REFUSAL = "'the trail of decisions is append-only'"


def upgrade() -> None:
    op.add_column("posts", sa.Column("status", sa.Text(), nullable=False, server_default="open"))
    op.drop_index("ix_posts_serious_unlisted_score", "posts")
    op.execute(
        "CREATE INDEX ix_posts_queue ON posts (status, serious, unlisted, score, seq, source, day)"
        " WHERE text IS NOT NULL"
    )
    op.execute(
        "CREATE INDEX ix_posts_marked ON posts (status, serious, unlisted, score, seq)"
        " WHERE marks <> ''"
    )
    op.execute("CREATE INDEX ix_posts_decided ON posts (text_hash) WHERE status <> 'open'")
    op.create_table(
        "decisions",
        sa.Column("seq", ROW_ID, primary_key=True),
        sa.Column("key", sa.LargeBinary(), nullable=False, index=True),
        sa.Column("text_hash", sa.LargeBinary(), nullable=False, index=True),
        sa.Column("status", sa.Text(), nullable=False),
        sa.Column("reviewer", sa.Text(), nullable=False),
        sa.Column("decided_at", sa.DateTime(timezone=True), nullable=False),
        sa.Column("model", sa.Text(), nullable=False),
        sqlite_autoincrement=True,
    )
    post = sa.ForeignKey("posts.key", name="fk_decision_notes_key", ondelete="CASCADE")
    decision = sa.ForeignKey("decisions.seq", name="fk_decision_notes_decision")
    op.create_table(
        "decision_notes",
        sa.Column("decision", ROW_ID, decision, primary_key=True),
        sa.Column("key", sa.LargeBinary(), post, nullable=False, index=True),
        sa.Column("comment", sa.Text(), nullable=False),
        sa.Column("before", sa.JSON(none_as_null=True)),
        sa.Column("after", sa.JSON(none_as_null=True)),
    )
    if op.get_bind().dialect.name == "sqlite":
        refuse = f"BEGIN SELECT RAISE(ABORT, {REFUSAL}); END"
    else:
        refuse = "EXECUTE FUNCTION refuse_to_rewrite()"
        op.execute(
            "CREATE FUNCTION refuse_to_rewrite() RETURNS trigger LANGUAGE plpgsql"
            f" AS $$ BEGIN RAISE {REFUSAL}; END $$"
        )
    for verb, table in (
        ("update", "decisions"),
        ("delete", "decisions"),
        ("update", "decision_notes"),
    ):
        op.execute(f"CREATE TRIGGER no_{verb}_{table} BEFORE {verb} ON {table} {refuse}")
