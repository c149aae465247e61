"""Author aliases, tombstone lifetimes, encrypted dead letters and revoked sessions.

A revision has no access to `hash_key`, so adrwatch.store.keys encrypts the existing rows.
"""

import sqlalchemy as sa
from alembic import op

revision = "0009"
down_revision = "0008"


def upgrade() -> None:
    op.add_column("posts", sa.Column("alias_seals", sa.LargeBinary()))
    for table, name in (("tombstones", "permanent"), ("dead_letters", "encrypted")):
        op.add_column(
            table, sa.Column(name, sa.Boolean(), nullable=False, server_default=sa.false())
        )
    op.add_column("tombstones", sa.Column("expires_at", sa.DateTime(timezone=True)))
    op.create_index("ix_tombstones_expires_at", "tombstones", ["expires_at"])
    op.create_table(
        "revoked_sessions",
        sa.Column("id", sa.Text(), primary_key=True),
        sa.Column("expires_at", sa.DateTime(timezone=True), nullable=False),
    )
