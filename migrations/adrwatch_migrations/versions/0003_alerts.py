"""The alert outbox, quiet posts, and the packed reports that signals are counted from."""

import sqlalchemy as sa
from alembic import op

revision = "0003"
down_revision = "0002"

ROW_ID = sa.BigInteger().with_variant(sa.Integer(), "sqlite")
TIME = sa.DateTime(timezone=True)
DROP_BLOCK = "DELETE FROM report_blocks WHERE number = old.seq / 4096;"


def upgrade() -> None:
    op.add_column(
        "posts", sa.Column("quiet", sa.Boolean(), nullable=False, server_default=sa.false())
    )
    op.create_table(
        "outbox",
        sa.Column("seq", ROW_ID, primary_key=True),
        sa.Column("id", sa.Text(), nullable=False),
        sa.Column("channel", sa.Text(), nullable=False),
        sa.Column("rule", sa.Text(), nullable=False),
        sa.Column("type", sa.Text(), nullable=False),
        sa.Column("post_key", sa.LargeBinary()),
        sa.Column("pair", sa.JSON(none_as_null=True)),
        sa.Column("created_at", TIME, nullable=False, index=True),
        sa.Column("state", sa.Text(), nullable=False, server_default="waiting"),
        sa.Column("attempts", sa.Integer(), nullable=False, server_default="0"),
        sa.Column("due_at", TIME, nullable=False),
        sa.UniqueConstraint("id", "channel", name="uq_outbox_id_channel"),
        sa.Index("ix_outbox_channel_state_due_at_seq", "channel", "state", "due_at", "seq"),
        sqlite_autoincrement=True,
    )
    op.create_table(
        "alert_channels",
        sa.Column("name", sa.Text(), primary_key=True),
        sa.Column("holder", sa.Text()),
        sa.Column("busy_until", TIME, nullable=False),
        sa.Column("failures", sa.Integer(), nullable=False, server_default="0"),
        sa.Column("error", sa.Text()),
        sa.Column("gone", sa.Text()),
    )
    op.create_table(
        "alert_mutes",
        sa.Column("subject", sa.LargeBinary(), primary_key=True),
        sa.Column("until", TIME, nullable=False, index=True),
        sqlite_with_rowid=False,
    )
    op.create_table(
        "report_blocks",
        sa.Column("number", ROW_ID, primary_key=True, autoincrement=False),
        sa.Column("ticket", sa.Text(), nullable=False),
        sa.Column("data", sa.LargeBinary()),
    )
    if op.get_bind().dialect.name == "sqlite":
        action = f"BEGIN {DROP_BLOCK} END"
    else:
        action = "FOR EACH ROW EXECUTE FUNCTION drop_report_block()"
        op.execute(
            "CREATE FUNCTION drop_report_block() RETURNS trigger LANGUAGE plpgsql"
            f" AS $$ BEGIN {DROP_BLOCK} RETURN NULL; END $$"
        )
        op.execute("ALTER TABLE report_blocks ALTER data SET STORAGE EXTERNAL")  # not compressed
    for verb in ("update", "delete"):
        op.execute(f"CREATE TRIGGER drop_block_on_{verb} AFTER {verb} ON posts {action}")
