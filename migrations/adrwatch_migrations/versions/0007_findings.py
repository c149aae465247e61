"""Effective findings, reviews stored apart from model output, colliding ids, and text search."""

from itertools import groupby
from typing import Any

import sqlalchemy as sa
from alembic import op

revision = "0007"
down_revision = "0006"

ROW_ID = sa.BigInteger().with_variant(sa.Integer(), "sqlite")
JSON = sa.JSON(none_as_null=True)

# A post without a reaction has one finding without a term for each drug.
_FILL_FINDINGS = (
    "INSERT INTO findings (post, position, drug, term, serious, listed, reaction)"
    " SELECT r.post, r.position, r.drug, r.term, p.serious, r.listed, r.position"
    " FROM reactions r JOIN posts p ON p.seq = r.post"
    " WHERE (r.term IS NOT NULL OR p.status <> 'recoded') AND NOT EXISTS ("
    "  SELECT 1 FROM reactions e WHERE e.post = r.post AND e.position < r.position"
    "  AND coalesce(e.drug, '') = coalesce(r.drug, '')"
    "  AND coalesce(e.term, '') = coalesce(r.term, ''))",
    "INSERT INTO findings (post, position, drug, serious)"
    " SELECT p.seq, coalesce(min(d.position), 0), d.name, p.serious"
    " FROM posts p LEFT JOIN drugs d ON d.post = p.seq"
    " WHERE NOT EXISTS (SELECT 1 FROM findings f WHERE f.post = p.seq)"
    " GROUP BY p.seq, d.name, p.serious",
)

_INDEX_ROW = (
    "INSERT INTO post_search (rowid, text) SELECT new.seq, new.text WHERE new.text NOTNULL;"
)
_REMOVE_ROW = (
    "INSERT INTO post_search (post_search, rowid, text)"
    " SELECT 'delete', old.seq, old.text WHERE old.text NOTNULL;"
)
_SQLITE_SEARCH = (
    "CREATE VIRTUAL TABLE post_search USING fts5(text, content = posts, content_rowid = seq,"
    " tokenize = 'porter unicode61', detail = none, columnsize = 0)",
    # Without this option, the words of a deleted post remain in the index until a merge.
    "INSERT INTO post_search (post_search, rank) VALUES ('secure-delete', 1)",
    "INSERT INTO post_search (rowid, text) SELECT seq, text FROM posts WHERE text NOTNULL",
    f"CREATE TRIGGER search_on_insert AFTER INSERT ON posts BEGIN {_INDEX_ROW} END",
    f"CREATE TRIGGER search_on_delete AFTER DELETE ON posts BEGIN {_REMOVE_ROW} END",
    "CREATE TRIGGER search_on_update AFTER UPDATE OF text ON posts"
    f" BEGIN {_REMOVE_ROW} {_INDEX_ROW} END",
)
# Unlike the built-in `english` configuration, this one has no stop words, as FTS5 has none.
_POSTGRES_SEARCH = (
    "CREATE TEXT SEARCH DICTIONARY adrwatch_stem (TEMPLATE = snowball, LANGUAGE = english)",
    "CREATE TEXT SEARCH CONFIGURATION adrwatch_english (COPY = english)",
    "ALTER TEXT SEARCH CONFIGURATION adrwatch_english"
    " ALTER MAPPING REPLACE english_stem WITH adrwatch_stem",
    "CREATE FUNCTION extract_search_words(text) RETURNS tsvector LANGUAGE sql IMMUTABLE AS"
    " $$ SELECT strip(to_tsvector('adrwatch_english',"
    " regexp_replace($1, '[^[:alnum:] ]', ' ', 'g'))) $$",
    "CREATE TABLE post_search (post bigint PRIMARY KEY, words tsvector)",
    "INSERT INTO post_search SELECT seq, extract_search_words(text) FROM posts WHERE text NOTNULL",
    "CREATE INDEX ix_post_search_words ON post_search USING gin (words) WHERE words NOTNULL",
    "CREATE INDEX ix_post_search_pending ON post_search (post) WHERE words ISNULL",
    "CREATE FUNCTION add_search_rows() RETURNS trigger LANGUAGE plpgsql AS $$ BEGIN"
    " INSERT INTO post_search SELECT seq FROM inserted WHERE text NOTNULL; RETURN NULL; END $$",
    "CREATE TRIGGER search_on_insert AFTER INSERT ON posts REFERENCING NEW TABLE AS inserted"
    " EXECUTE FUNCTION add_search_rows()",
    "CREATE FUNCTION replace_search_row() RETURNS trigger LANGUAGE plpgsql AS $$ BEGIN"
    " DELETE FROM post_search WHERE post = old.seq;"
    " INSERT INTO post_search SELECT new.seq WHERE new.text NOTNULL; RETURN NULL; END $$",
    "CREATE TRIGGER search_on_change AFTER DELETE OR UPDATE OF text ON posts"
    " FOR EACH ROW EXECUTE FUNCTION replace_search_row()",
)
# PostgreSQL checks a foreign key with one query per row, which doubles the time of a batch.
_CHILD_TABLES = ("drugs", "reactions", "findings")
_POSTGRES_CASCADE = (
    *(f"ALTER TABLE {table} DROP CONSTRAINT fk_{table}_post" for table in _CHILD_TABLES),
    "CREATE FUNCTION delete_child_rows() RETURNS trigger LANGUAGE plpgsql AS $$ BEGIN"
    + "".join(f" DELETE FROM {table} WHERE post = old.seq;" for table in _CHILD_TABLES)
    + " RETURN NULL; END $$",
    "CREATE TRIGGER cascade_on_delete AFTER DELETE ON posts"
    " FOR EACH ROW EXECUTE FUNCTION delete_child_rows()",
)

_COUNTED = "p.dated AND (p.status IN ('confirmed', 'recoded') OR p.adr AND p.status = 'open')"
_COUNTS = (
    "count(DISTINCT p.seq) AS posts, count(DISTINCT p.seq) FILTER (WHERE f.serious) AS serious"
    " FROM posts p JOIN findings f ON f.post = p.seq"
)
_VIEWS = {
    "findings": f"SELECT p.day, p.source, p.status, {_COUNTS}"
    " WHERE p.dated AND (p.adr OR p.status IN ('confirmed', 'recoded')) GROUP BY 1, 2, 3",
    "drugs": f"SELECT p.day, f.drug, {_COUNTS}"
    f" WHERE {_COUNTED} AND f.drug IS NOT NULL GROUP BY 1, 2",
    "reactions": f"SELECT p.day, f.term AS reaction, {_COUNTS}"
    f" WHERE {_COUNTED} AND f.term IS NOT NULL GROUP BY 1, 2",
    "pairs": f"SELECT p.day, f.drug, f.term AS reaction, {_COUNTS}"
    f" WHERE {_COUNTED} AND f.drug IS NOT NULL AND f.term IS NOT NULL GROUP BY 1, 2, 3",
}


def upgrade() -> None:
    is_sqlite = op.get_bind().dialect.name == "sqlite"
    op.execute("DELETE FROM report_blocks")
    _add_columns()
    op.execute(
        "UPDATE drugs SET role = 'suspect' WHERE EXISTS"
        " (SELECT 1 FROM reactions r WHERE r.post = drugs.post AND r.drug = drugs.name)"
    )
    _join_combinations()
    _create_findings()
    op.execute("UPDATE posts SET model_serious = true WHERE serious")
    # A row stored under keep = "findings" has no `posted_at`, and its `received_at` is midnight.
    midnight = (
        "received_at LIKE '% 00:00:00.000000'"
        if is_sqlite
        else "received_at = date_trunc('day', received_at, 'UTC')"
    )
    op.execute(
        "UPDATE posts SET dated = false"
        f" WHERE posted_at IS NULL AND NOT (id IS NULL AND {midnight})"
    )
    _separate_reviews(is_sqlite)
    op.drop_index("ix_posts_decided", "posts")
    op.execute("CREATE INDEX ix_posts_reviewed ON posts (text_hash) WHERE review IS NOT NULL")
    op.execute("CREATE INDEX ix_posts_colliding ON posts (id_key) WHERE id_key IS NOT NULL")
    for statement in _SQLITE_SEARCH if is_sqlite else _POSTGRES_SEARCH + _POSTGRES_CASCADE:
        op.execute(statement)
    if not is_sqlite:
        for name, query in _VIEWS.items():  # replacing a view keeps its grants
            op.execute(f"CREATE OR REPLACE VIEW dashboard_{name} AS {query}")


def _add_columns() -> None:
    def build_required(name: str, column_type: Any, default: Any) -> sa.Column[Any]:
        return sa.Column(name, column_type, nullable=False, server_default=default)

    columns: list[tuple[str, sa.Column[Any]]] = [
        ("posts", sa.Column("id_key", sa.LargeBinary())),
        ("posts", build_required("dated", sa.Boolean(), sa.true())),
        ("posts", sa.Column("community", sa.Text())),
        ("posts", build_required("model_serious", sa.Boolean(), sa.false())),
        ("posts", build_required("seriousness", sa.Text(), "")),
        ("posts", sa.Column("details", JSON)),
        ("posts", sa.Column("review", JSON)),
        ("drugs", build_required("role", sa.Text(), "concomitant")),
        ("reactions", build_required("serious", sa.Boolean(), sa.false())),
        ("decisions", build_required("action", sa.Text(), "decide")),
        ("decisions", sa.Column("undoes", ROW_ID)),
        ("decision_notes", sa.Column("serious", sa.Boolean())),
        ("decision_notes", sa.Column("changes", JSON)),
        ("decision_notes", sa.Column("previous", JSON)),
    ]
    for table, column in columns:
        op.add_column(table, column)


def _join_combinations() -> None:
    """Replace a suspect drug that was one ingredient of a combination product with the product.

    The ingredients of one mention share their offsets. Those of a review's `drug` have none.
    """
    connection = op.get_bind()
    mentions = connection.exec_driver_sql(
        "SELECT DISTINCT d.post, d.start, d.name FROM drugs d JOIN posts p ON p.seq = d.post"
        " JOIN drugs e ON e.post = d.post AND e.name <> d.name"
        " AND coalesce(e.start, -1) = coalesce(d.start, -1)"
        " WHERE p.text IS NOT NULL AND p.status <> 'recoded' ORDER BY d.post, d.start"
    ).all()
    values = []
    for (post, _), group in groupby(mentions, lambda row: (row.post, row.start)):
        names = sorted(row.name for row in group)
        values += [{"post": post, "name": name, "product": " + ".join(names)} for name in names]
    if values:
        statement = "UPDATE reactions SET drug = :product WHERE post = :post AND drug = :name"
        connection.execute(sa.text(statement), values)


def _create_findings() -> None:
    op.drop_index("ix_reactions_drug_term_post", "reactions")
    op.drop_index("ix_reactions_term_post", "reactions")
    post = sa.ForeignKey("posts.seq", name="fk_findings_post", ondelete="CASCADE")
    op.create_table(
        "findings",
        sa.Column("post", ROW_ID, post, primary_key=True),
        sa.Column("position", sa.Integer(), primary_key=True),
        sa.Column("drug", sa.Text()),
        sa.Column("term", sa.Text()),
        sa.Column("serious", sa.Boolean(), nullable=False),
        sa.Column("listed", sa.Boolean()),
        sa.Column("reaction", sa.Integer()),
        sqlite_with_rowid=False,
    )
    for statement in _FILL_FINDINGS:
        op.execute(statement)
    for columns in (["drug", "term"], ["term"]):
        name = f"ix_findings_{'_'.join(columns)}"
        op.create_index(name, "findings", [*columns, "serious", "listed", "post"])


def _separate_reviews(is_sqlite: bool) -> None:
    """Move recodings from `reactions` to `posts.review`, and restore the model's values.

    Only the note of the first recoding has the model's values. If that note was erased, the
    recoded values remain in `reactions` until a rescore.
    """
    connection, schema = op.get_bind(), sa.MetaData()
    posts, decisions, reactions, notes = (
        sa.Table(name, schema, autoload_with=connection)
        for name in ("posts", "decisions", "reactions", "decision_notes")
    )
    op.execute(
        "DROP TRIGGER no_update_decision_notes" + ("" if is_sqlite else " ON decision_notes")
    )
    history = connection.execute(
        sa.select(decisions, notes.c.before, notes.c.after)
        .outerjoin_from(decisions, notes, notes.c.decision == decisions.c.seq)
        .order_by(decisions.c.text_hash, decisions.c.seq)
    ).all()
    for text_hash, entries in groupby(history, lambda entry: entry.text_hash):
        review: dict[str, Any] = {}
        original, is_recoded = None, False
        for entry in entries:
            connection.execute(
                notes.update().where(notes.c.decision == entry.seq).values(previous=review)
            )
            review = {} if entry.status == "open" else review | {"status": entry.status}
            is_recoded = entry.status == "recoded" or (is_recoded and entry.status != "open")
            if entry.status == "recoded" and isinstance(entry.after, list):
                review["reactions"] = [_convert_coded(each) for each in entry.after]
                original = entry.before if original is None else original
        copies = sa.select(posts.c.seq, posts.c.status).where(posts.c.text_hash == text_hash)
        for seq, status in connection.execute(copies.where(posts.c.status != "open")).all():
            review = {"status": status}
            if is_recoded:
                review["reactions"] = _restore_reactions(reactions, seq, original)
            connection.execute(posts.update().where(posts.c.seq == seq).values(review=review))
    refusal = (
        "BEGIN SELECT RAISE(ABORT, 'the trail of decisions is append-only'); END"
        if is_sqlite
        else "EXECUTE FUNCTION refuse_to_rewrite()"
    )
    op.execute(f"CREATE TRIGGER no_update_decision_notes BEFORE update ON decision_notes {refusal}")


def _restore_reactions(
    reactions: sa.Table, seq: int, original: list[dict[str, Any]] | None
) -> list[dict[str, Any]]:
    """Write `original` to the reactions of post `seq`, and return the values that it replaces."""
    connection, of_post = op.get_bind(), reactions.c.post == seq
    query = sa.select(reactions.c.term, reactions.c.drug, reactions.c.listed).where(of_post)
    rows = connection.execute(query.order_by(reactions.c.position)).all()
    if original is not None:
        connection.execute(reactions.delete().where(of_post, reactions.c.position >= len(original)))
        for position, coded in enumerate(original):
            statement = reactions.update().where(of_post, reactions.c.position == position)
            connection.execute(statement.values(coded))
    return [_convert_coded(row._asdict()) for row in rows]


def _convert_coded(coded: dict[str, Any]) -> dict[str, Any]:
    return coded | {"cleared": coded["term"] is None}
