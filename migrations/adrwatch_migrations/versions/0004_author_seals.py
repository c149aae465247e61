"""A seal by which an author's deletion finds the rows that hold no author."""

import sqlalchemy as sa
from alembic import op

revision = "0004"
down_revision = "0003"


def upgrade() -> None:
    op.add_column("posts", sa.Column("author_seal", sa.LargeBinary()))
    op.execute(
        "CREATE INDEX ix_posts_sealed ON posts (author_seal, key) WHERE author_seal IS NOT NULL"
    )
