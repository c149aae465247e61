"""The append-only trail of signal assessments."""

import sqlalchemy as sa
from alembic import op

revision = "0008"
down_revision = "0007"

ROW_ID = sa.BigInteger().with_variant(sa.Integer(), "sqlite")
ERROR_MESSAGE = "'The table assessments is append-only.'"


def upgrade() -> None:
    op.create_table(
        "assessments",
        sa.Column("seq", ROW_ID, primary_key=True),
        sa.Column("drug", sa.Text(), nullable=False),
        sa.Column("reaction", sa.Text(), nullable=False),
        sa.Column("is_class", sa.Boolean(), nullable=False),
        sa.Column("is_group", sa.Boolean(), nullable=False),
        sa.Column("status", sa.Text(), nullable=False),
        sa.Column("note", sa.Text(), nullable=False),
        sa.Column("assessor", sa.Text()),
        sa.Column("assessed_at", sa.DateTime(timezone=True), nullable=False),
        sa.Column("post_count", sa.Integer()),
        sqlite_autoincrement=True,
    )
    if op.get_bind().dialect.name == "sqlite":
        action = f"BEGIN SELECT RAISE(ABORT, {ERROR_MESSAGE}); END"
    else:
        action = "EXECUTE FUNCTION reject_assessment_change()"
        op.execute(
            "CREATE FUNCTION reject_assessment_change() RETURNS trigger LANGUAGE plpgsql"
            f" AS $$ BEGIN RAISE {ERROR_MESSAGE}; END $$"
        )
    # `forget` redacts a note by replacing a part of it with this marker.
    events = {
        "delete": "DELETE ON assessments",
        "update": "UPDATE OF seq, drug, reaction, is_class, is_group, status, assessor,"
        " assessed_at, post_count ON assessments",
        "update_note": "UPDATE OF note ON assessments FOR EACH ROW"
        " WHEN (replace(new.note, '[erased]', '') = new.note)",
    }
    for name, event in events.items():
        op.execute(f"CREATE TRIGGER no_{name}_assessments BEFORE {event} {action}")
