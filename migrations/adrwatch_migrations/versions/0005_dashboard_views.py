"""Views of counts for Grafana, on PostgreSQL. None shows a post's text, id, link or hash."""

from alembic import op

revision = "0005"
down_revision = "0004"

_COUNTED = "p.adr AND p.status <> 'rejected'"
_POSTS = "count(DISTINCT p.seq) AS posts, count(DISTINCT p.seq) FILTER (WHERE p.serious) AS serious"
_DRUG = "JOIN drugs d ON d.post = p.seq"
_REACTION = "JOIN reactions r ON r.post = p.seq AND r.term IS NOT NULL"

_VIEWS = {
    "findings": f"SELECT p.day, p.source, p.status, {_POSTS} FROM posts p"
    " WHERE p.adr GROUP BY 1, 2, 3",
    "drugs": f"SELECT p.day, d.name AS drug, {_POSTS} FROM posts p {_DRUG}"
    f" WHERE {_COUNTED} GROUP BY 1, 2",
    "reactions": f"SELECT p.day, r.term AS reaction, {_POSTS} FROM posts p {_REACTION}"
    f" WHERE {_COUNTED} GROUP BY 1, 2",
    "pairs": f"SELECT p.day, d.name AS drug, r.term AS reaction, {_POSTS}"
    f" FROM posts p {_DRUG} {_REACTION} WHERE {_COUNTED} GROUP BY 1, 2, 3",
    "backlog": "SELECT count(*) AS posts, count(*) FILTER (WHERE serious) AS serious,"
    " min(received_at) AS oldest FROM posts WHERE status = 'open' AND text IS NOT NULL",
}


def upgrade() -> None:
    if op.get_bind().dialect.name == "postgresql":
        for name, query in _VIEWS.items():
            op.execute(f"CREATE VIEW dashboard_{name} AS {query}")
