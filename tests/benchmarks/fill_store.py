"""Fills an empty database with synthetic posts: `python fill_store.py URL [COUNT]`.

It writes rows directly, with no detector. Drugs and reactions are independent and Zipf-distributed
over two years, but for the PLANTED pair. One post in ten copies a recent one, and one in fifty has
been judged.
"""

import random
import sys
from datetime import UTC, datetime, timedelta
from itertools import accumulate

from adrwatch.config.settings import Settings
from adrwatch.store import search
from adrwatch.store.filters import PostFilter
from adrwatch.store.store import Store
from adrwatch.store.tables import drugs, findings, posts, reactions
from adrwatch.store.text_search import index_pending_posts
from adrwatch_models.lexicon.files import read_entry_directory
from adrwatch_models.lexicon.reaction_terms import ReactionTerms

PLANTED = ("montelukast", "nightmares")
COMMONEST_DRUG = "sertraline"
CHUNK = 20_000
COLUMNS = {
    posts: "seq key version source kind day received_at text_hash id text author_hash posted_at"
    " adr score serious model_serious unlisted marks model status review",
    drugs: "post position name start end",
    reactions: "post position term start end drug listed",
    findings: "post position drug term serious listed reaction",
}


def sample_zipf(names, rng):
    weights = list(accumulate(1 / rank for rank in range(1, len(names) + 1)))
    while True:
        yield from rng.choices(names, cum_weights=weights, k=CHUNK)


def generate_texts(rng):
    """Endless (number, drug, terms, score, serious, unlisted, status), equal for copies."""
    names = sorted(
        {e.head for e in read_entry_directory("drugs") if e.head.isalpha()} - {COMMONEST_DRUG}
    )
    vocabulary = [term.name for term in ReactionTerms().terms]
    rng.shuffle(names)
    rng.shuffle(vocabulary)
    terms, recent = sample_zipf(vocabulary, rng), []
    for number, drug in enumerate(sample_zipf([COMMONEST_DRUG, *names[:999]], rng)):
        if recent and rng.random() < 0.1:
            yield rng.choice(recent)
            continue
        felt = list(dict.fromkeys(next(terms) for _ in range(1 + (number % 3 == 0))))
        if number % 2_000 == 0:
            drug, felt = PLANTED[0], [PLANTED[1]]
        status = {0: "rejected", 1: "confirmed"}.get(rng.randrange(100), "open")
        marks = rng.random() < 0.04, rng.random() < 0.2
        wording = (number, drug, felt, round(rng.uniform(0.5, 1), 4), *marks, status)
        recent = [*recent[-20:], wording]
        yield wording


def generate_rows(count):
    rng = random.Random(7)
    first = datetime.now(UTC).replace(tzinfo=None) - timedelta(days=730)
    authors = [rng.randbytes(16) for _ in range(count // 3 + 1)]
    rows = {table: [] for table in COLUMNS}
    for seq, wording in zip(range(1, count + 1), generate_texts(rng), strict=False):
        number, drug, felt, score, serious, unlisted, status = wording
        at = (first + timedelta(days=730 * seq / count)).isoformat(" ", "microseconds")
        text = f"{drug} gave me"
        for position, term in enumerate(felt):
            text += f"{' and' * position} {term}"
            span = len(text) - len(term), len(text)
            rows[reactions].append((seq, position, term, *span, drug, not unlisted))
            rows[findings].append((seq, position, drug, term, serious, not unlisted, position))
        text += f" in the first week, and I am not sure that I want to go on with it ({number})"
        source = ("bluesky", "mastodon", "bluesky", "reviews")[seq % 4]
        text_hash = (number * 0x9E3779B97F4A7C15F39CC0605CEDC835 % 2**128).to_bytes(16)
        post = seq, rng.randbytes(16), 0, source, "tweet", at[:10], at, text_hash, str(seq)
        verdict = (
            True,
            score,
            serious,
            serious,
            unlisted,
            "" if number % 97 else "pregnancy",
            "synthetic",
            status,
            None if status == "open" else f'{{"status": "{status}"}}',
        )
        rows[posts].append((*post, text, rng.choice(authors), at, *verdict))
        rows[drugs].append((seq, 0, drug, 0, len(drug)))
        if seq % CHUNK == 0 or seq == count:
            yield rows
            rows = {table: [] for table in COLUMNS}


def insert_rows(cursor, table, rows):
    names = COLUMNS[table].split()
    target = f"{table.name} ({', '.join(map(quote_identifier, names))})"
    if hasattr(cursor, "copy"):
        with cursor.copy(f"COPY {target} FROM STDIN") as copy:
            for row in rows:
                copy.write_row(row)
    else:
        cursor.executemany(f"INSERT INTO {target} VALUES ({', '.join('?' * len(names))})", rows)


def quote_identifier(name):
    return f'"{name}"'


def fill_database(url, count):
    database = Store(Settings(db=url)).database
    if search.count_posts(database, PostFilter()):
        sys.exit("That database already holds posts.")
    postgres = database.engine.dialect.name == "postgresql"
    indexes = [index for table in COLUMNS for index in table.indexes]
    with database.begin_write() as connection:
        connection.exec_driver_sql(
            "SET LOCAL TIME ZONE 'UTC'" if postgres else "PRAGMA cache_size = -1000000"
        )
        for index in indexes:
            index.drop(connection)
        if not postgres:  # one statement indexes the texts much faster than the trigger
            trigger = connection.exec_driver_sql(
                "SELECT sql FROM sqlite_schema WHERE name = 'search_on_insert'"
            ).scalar_one()
            connection.exec_driver_sql("DROP TRIGGER search_on_insert")
        cursor = connection.connection.cursor()
        for chunk in generate_rows(count):
            for table, rows in chunk.items():
                insert_rows(cursor, table, rows)
        for index in indexes:
            index.create(connection)
        if not postgres:
            connection.exec_driver_sql("INSERT INTO post_search (post_search) VALUES ('rebuild')")
            connection.exec_driver_sql(trigger)
    index_pending_posts(database, count)
    if postgres:  # as autovacuum would have by now
        with database.engine.connect().execution_options(isolation_level="AUTOCOMMIT") as plain:
            plain.exec_driver_sql(f"SELECT setval('posts_seq_seq', {count})")
            plain.exec_driver_sql("VACUUM ANALYZE")
    database.close()


if __name__ == "__main__":
    fill_database(sys.argv[1], int(sys.argv[2]) if sys.argv[2:] else 1_000_000)
