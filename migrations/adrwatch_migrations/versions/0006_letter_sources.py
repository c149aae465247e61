"""A dead letter's source, so that a retry stores its post under that source's rules."""

import sqlalchemy as sa
from alembic import op

revision = "0006"
down_revision = "0005"


def upgrade() -> None:
    source = sa.Column("source", sa.Text(), nullable=False, server_default="default")
    op.add_column("dead_letters", source)
