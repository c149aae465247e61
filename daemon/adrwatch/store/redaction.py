"""Removes quotations and identifiers of erased posts from the free text that reviewers wrote."""

import re
from collections.abc import Iterable, Sequence
from itertools import groupby

import sqlalchemy as sa

from adrwatch.store.database import Database
from adrwatch.store.scrub import request_scrub
from adrwatch.store.tables import assessments, decision_notes

#: The trigger on `assessments` permits an update only if the new note contains this marker.
MARKER = "[erased]"
_MIN_QUOTATION_WORDS = 6
_WORD = re.compile(r"\w+")
# An identifier that cannot be an ordinary word, dose or year.
_DISTINCTIVE_NAME = re.compile(r"(?=.*[\W\d_]).{8,}")


class Redactor:
    """Replaces quotations of `texts`, the `identifiers`, and mentions of `handles`, in any case."""

    def __init__(
        self, texts: Iterable[str], identifiers: Iterable[str], handles: Sequence[str]
    ) -> None:
        self._quotations = {words for text in texts for words, _ in _list_word_runs(text)}
        names = set(filter(_DISTINCTIVE_NAME.fullmatch, (*identifiers, *handles)))
        names.update(prefix + handle for handle in handles for prefix in ("@", "u/"))
        alternatives = "|".join(map(re.escape, sorted(names, key=len, reverse=True))) or "(?!)"
        self._names = re.compile(rf"(?<!\w)(?:{alternatives})(?!\w)", re.IGNORECASE)

    def redact_text(self, text: str) -> str:
        spans = [span for words, span in _list_word_runs(text) if words in self._quotations]
        spans += [match.span() for match in self._names.finditer(text)]
        if not spans:
            return text
        erased = {index for span in spans for index in range(*span)}
        return "".join(
            MARKER if is_erased else "".join(text[index] for index in indices)
            for is_erased, indices in groupby(range(len(text)), erased.__contains__)
        )


def redact_notes(database: Database, redactor: Redactor, erased_keys: set[bytes]) -> int:
    """Redact assessment notes, and comments on posts outside `erased_keys`. Return their count."""
    comment, note = decision_notes.c.comment, assessments.c.note
    with database.begin_read() as connection:  # the scan does not hold the write lock
        query = sa.select(decision_notes.c.decision, decision_notes.c.key, comment)
        decisions = [
            decision
            for decision, key, text in connection.execute(query.where(comment != ""))
            if key not in erased_keys and redactor.redact_text(text) != text
        ]
        notes = connection.execute(sa.select(assessments.c.seq, note).where(note != "")).all()
    seqs = [seq for seq, text in notes if redactor.redact_text(text) != text]
    if not (decisions or seqs):
        return 0
    with database.begin_write() as connection:
        # A trigger rejects every update of `decision_notes`, so its rows are replaced.
        statement = sa.delete(decision_notes).where(decision_notes.c.decision.in_(decisions))
        for row in connection.execute(statement.returning(decision_notes)).all():
            values = row._asdict() | {"comment": redactor.redact_text(row.comment)}
            connection.execute(sa.insert(decision_notes), values)
        for seq in seqs:
            is_entry = assessments.c.seq == seq
            redacted = redactor.redact_text(
                connection.scalars(sa.select(note).where(is_entry)).one()
            )
            connection.execute(sa.update(assessments).where(is_entry).values(note=redacted))
        request_scrub(connection)
    return len(decisions) + len(seqs)


def _list_word_runs(text: str) -> list[tuple[tuple[str, ...], tuple[int, int]]]:
    """Return each run of `_MIN_QUOTATION_WORDS` consecutive words, with its offsets."""
    matches = list(_WORD.finditer(text))
    words = tuple(match[0].casefold() for match in matches)
    return [
        (words[index : index + _MIN_QUOTATION_WORDS], (matches[index].start(), last.end()))
        for index, last in enumerate(matches[_MIN_QUOTATION_WORDS - 1 :])
    ]
