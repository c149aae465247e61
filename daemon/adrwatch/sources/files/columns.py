"""Maps a header to post fields, and converts rows to records. Flattened JSON objects are rows."""

import logging
import re
from collections.abc import Sequence
from hashlib import blake2b
from typing import Any
from unicodedata import normalize

from adrwatch.config.sources import FileOptions
from adrwatch.core.post import MAX_KEY_CHARS, Record
from adrwatch.sources.files import aliases, layouts, reddit, tweets, values
from adrwatch.sources.files.context import ParseContext, SkipReason
from adrwatch.sources.files.markup import clean_text, unescape_entities

# These columns distinguish two anonymous reviews that have the same text.
_REVIEWER_NAMES = aliases.normalize_names("age sex duration_dosage")
_REPOSTED_AUTHOR_NAMES = aliases.normalize_names(
    "retweeted_user_id retweeted_status.user.id_str retweeted_tweet.user.id retweet_user_id"
)
_HANDLE_NAMES = aliases.normalize_names(
    "author.handle author.username username user.username screen_name user.screen_name handle"
    " owner.username account.acct"
)
_REPOSTED_HANDLE_NAMES = aliases.normalize_names(
    "retweeted_username retweeted_status.user.screen_name retweeted_tweet.user.username"
    " retweet_screen_name"
)
_MISSING_VALUES = frozenset(
    {"", "-", "--", "n/a", "#n/a", "na", "nan", "nat", "null", "none", "\\n", "[deleted]"}
)
_MISSING_TEXTS = reddit.REMOVED_TEXTS | {"NaN", "nan", "NA", "null", "NULL"}
_CLIENT_NAME = re.compile(r"<a |Twitter (?:for|Web|Lite)\b|TweetDeck", re.I)


def is_client_name(source: object) -> bool:
    """Return whether `source` names the application that posted a tweet."""
    return isinstance(source, str) and bool(_CLIENT_NAME.match(source))


def find_columns(header: Sequence[str], options: FileOptions, prefix: str = "") -> Columns | None:
    """Return the mapping for `header`, or None if it has no text column.

    `prefix` is the dotted path of a nested JSON object, which `--text-column` may include.
    """
    names = [aliases.normalize_header(cell) for cell in header]
    selected: list[int] = []
    for path in map(aliases.normalize_path, options.text_column):
        indices = [
            index
            for index, cell in enumerate(header)
            if path in (aliases.normalize_path(cell), aliases.normalize_path(prefix + cell))
        ]
        if not indices:
            return None
        selected += indices
    columns = Columns(header, names, selected)
    return columns if columns.has_text else None


class Columns:
    """The column indices of each post field in one header."""

    def __init__(self, header: Sequence[str], names: list[str], selected: list[int]) -> None:
        """`selected` has the indices that `--text-column` names."""
        self.names, self._header = names, header
        self.layout = layouts.detect_layout(set(names))
        #: If true, the text is used as given, as the post format specifies for JSON.
        self.is_verbatim = False
        self._has_zeroed_ids = False
        # Shallow paths take precedence. Only the first unnamed column is a row number.
        depth_order = sorted(range(len(names)), key=lambda index: header[index].count("."))
        self._index_by_name = {names[index]: index for index in reversed(depth_order)}
        if names[:1] == [""]:
            self._index_by_name["unnamed0"] = 0

        review_names = aliases.normalize_names(self.layout.review_columns)
        self._joined_text = selected or self._find_indices(review_names)
        fields = {
            name: [index for index in self._find_indices(each) if index not in self._joined_text]
            for name, each in self.layout.build_aliases().items()
        }
        text = fields.pop("text")
        text[1:] = [index for index in text[1:] if names[index] not in aliases.WEAK_TEXT_NAMES]
        self._text = [] if self._joined_text else text
        if selected:
            del fields["title"]
        if self._text and names[self._text[0]] in aliases.REPLY_TEXT_NAMES:
            self._exclude_parent_columns(fields)
        #: Per field other than the text, the candidate indices in order of precedence.
        self.fields = {name: indices for name, indices in fields.items() if indices}
        self.dates = [self.fields[n][0] for n in ("posted_at", "edited_at") if n in self.fields]
        self._reviewer = self._find_indices(_REVIEWER_NAMES)
        self._reposted_author = self._find_indices(_REPOSTED_AUTHOR_NAMES)
        self._handle = self._find_indices(_HANDLE_NAMES)
        self._reposted_handle = self._find_indices(_REPOSTED_HANDLE_NAMES)
        self._id_fields = [name for name in ("id", "repost_of", "author") if name in self.fields]
        self._has_text_name = "text" in names

    @property
    def text_indices(self) -> list[int]:
        return self._joined_text or self._text

    @property
    def has_text(self) -> bool:
        """A Reddit table of link posts has only titles."""
        return bool(self.text_indices) or (self.layout is layouts.REDDIT and "title" in self.fields)

    def _find_indices(self, names: Sequence[str]) -> list[int]:
        return [self._index_by_name[name] for name in names if name in self._index_by_name]

    def _exclude_parent_columns(self, fields: dict[str, list[int]]) -> None:
        """In a table of replies, the parent's title is context and its id is not the reply's."""
        titles = self._find_indices(aliases.PARENT_TITLE_NAMES)
        excluded = titles + self._find_indices(aliases.PARENT_ID_NAMES)
        for name in ("id", "title"):
            fields[name] = [index for index in fields[name] if index not in excluded]
        fields["context"] += titles

    def log_mapping(self, context: ParseContext) -> None:
        labels = [f"`{cell.strip()}`" if cell.strip() else "column 1" for cell in self._header]
        headers = {name: labels[indices[0]] for name, indices in self.fields.items()}
        if text := [labels[index] for index in self.text_indices]:
            headers["text"] = (" and " if self._joined_text else " or ").join(text)
        if context.options.drug:
            headers.setdefault("drug", "--drug")
        context.diagnostics.log_columns(headers)
        if self.layout.review_columns and "drug" not in headers:
            context.diagnostics.log_once(logging.WARNING, "no drug column. Name it with --drug")

    def inspect_sample(self, rows: Sequence[Sequence[str]]) -> None:
        """Detect the properties that only the values show: posting clients and zeroed ids."""
        if any(map(is_client_name, self.list_cells("source", rows))):
            self.layout = layouts.TWITTER
        ids = map(values.strip_decimal_zero, self.list_cells("id", rows))
        long_ids = list(filter(values.is_long_number, ids))
        self._has_zeroed_ids = 2 * sum(map(values.is_zero_padded, long_ids)) > len(long_ids)

    def list_cells(self, field: str, rows: Sequence[Sequence[str]]) -> list[str]:
        """Return the cells of the first column of `field`, one per row, or none without one."""
        indices = self.fields.get(field, [])[:1]
        return ["".join(row[index : index + 1]).strip() for index in indices for row in rows]

    def parse_row(self, cells: Sequence[str], context: ParseContext) -> Record | SkipReason:
        """Raise ValueError, with a reason that quotes no text, if the row is invalid."""
        fields: dict[str, Any] = {}
        for name, indices in self.fields.items():
            for index in indices:
                if (cell := cells[index].strip()).lower() not in _MISSING_VALUES:
                    fields[name] = cell
                    break
        is_deletion = "deleted" in fields and fields["deleted"].lower() not in ("0", "false")
        fields["text"] = self._read_text(cells, fields)
        if not fields["text"] and "title" not in fields and not is_deletion:
            return SkipReason.NO_TEXT
        if "kind" in fields and (kind := fields.pop("kind").lower()) in ("tweet", "review"):
            fields["kind"] = kind
        if "source" in fields:
            fields["source"] = self._parse_source(fields["source"])
        layout = self.layout
        context.parse_optional_fields(fields, layout.date_order, layout.rating_scale)
        self._check_ids(fields, cells, is_deletion, context)
        if layout.review_columns:
            fields["kind"] = "review"
            fields["id"] = self._derive_id(fields, cells, context)
        elif layout is layouts.REDDIT and not fields.get("source"):
            reddit.qualify_fields(fields, is_submission="title" in fields)
        elif layout is layouts.TWITTER:
            self._complete_tweet(fields, cells)
        elif layout is layouts.GENERIC and not self._has_text_name and "id" in fields:
            has_source = fields.get("source") or context.options.source
            fields["id"] = fields["id"] if has_source else self._derive_id(fields, cells, context)
        self._add_handle(fields, cells)
        return context.build_record(fields, layout.source)

    def _add_handle(self, fields: dict[str, Any], cells: Sequence[str]) -> None:
        """Set `author_handle`, except on a post without an id, whose derived id would change."""
        if "id" not in fields:
            return
        for index in self._reposted_handle if "repost_of" in fields else self._handle:
            handle = cells[index].strip()
            if handle.lower() not in _MISSING_VALUES and handle != fields.get("author"):
                fields["author_handle"] = handle[:MAX_KEY_CHARS]
                return

    def _read_text(self, cells: Sequence[str], fields: dict[str, Any]) -> str:
        """Return the row's text, and clean the other free-text `fields` in place."""
        text = ""
        if self._joined_text:
            text = "\n".join(
                [part for index in self._joined_text if (part := cells[index].strip())]
            )
        for index in self._text:
            if (cell := cells[index].strip()) and cell not in _MISSING_TEXTS:
                text = cells[index] if self.is_verbatim else cell
                break
        if self.is_verbatim:
            return text
        if self.layout is layouts.DRUGS_COM and text[:1] == '"' == text[-1:]:
            text = text[1:-1].strip()
        for name in ("drug", "condition"):
            if name in fields:
                fields[name] = unescape_entities(fields[name])
        for name in ("title", "context"):
            if name in fields and (cell := fields.pop(name)) not in _MISSING_TEXTS:
                fields[name] = clean_text(cell)
        return clean_text(text)

    def _parse_source(self, cell: str) -> str | None:
        """In a table of tweets, `source` is the posting client unless it names the platform."""
        if is_client_name(cell):
            self.layout = layouts.TWITTER
        is_client = self.layout is layouts.TWITTER and cell not in ("x", tweets.SOURCE)
        return None if is_client or cell.lower() in _MISSING_VALUES else cell

    def get_row_source(self, cells: Sequence[str], options: FileOptions) -> str | None:
        """Return the source of a rejected row. A row of the wrong length has shifted cells."""
        aligned_rows = [cells] if len(cells) == len(self.names) else []
        source = self._parse_source("".join(self.list_cells("source", aligned_rows)))
        return source or options.source or self.layout.source

    def _check_ids(
        self, fields: dict[str, Any], cells: Sequence[str], is_deletion: bool, context: ParseContext
    ) -> None:
        """Replace each id that a spreadsheet rounded with an intact alias, or else remove it."""
        deletion_key = "id" if "id" in fields else "author"
        for name in self._id_fields:
            if name not in fields:
                continue
            fields[name] = values.strip_decimal_zero(fields[name])
            if not self._is_rounded(name, fields[name]):
                continue
            candidates = (values.strip_decimal_zero(cells[i].strip()) for i in self.fields[name])
            if intact := [cell for cell in candidates if cell and not self._is_rounded(name, cell)]:
                fields[name] = intact[0]
            elif is_deletion and name == deletion_key:
                raise ValueError(
                    f"A spreadsheet has rounded the `{name}` of this deletion, so nothing was "
                    "deleted. Save that column as text"
                )
            else:
                del fields[name]
                message = f"rounded `{name}` values are ignored. Save that column as text"
                context.diagnostics.log_once(logging.WARNING, message)

    def _is_rounded(self, field: str, cell: str) -> bool:
        if self._has_zeroed_ids and field == "id" and values.is_zero_padded(cell):
            return True
        return values.is_rounded_id(cell)

    def _complete_tweet(self, fields: dict[str, Any], cells: Sequence[str]) -> None:
        """Give a retweet the author and link of its original, as the JSON readers do."""
        if fields.get("repost_of") == "0":
            del fields["repost_of"]
        for index in self._reposted_author if "repost_of" in fields else ():
            if (author := values.strip_decimal_zero(cells[index].strip())).isdecimal():
                fields["author"] = fields["original_author"] = author
        tweet_id = fields.get("repost_of") or fields.get("id", "")
        if "url" not in fields and tweet_id.isdecimal() and len(tweet_id) > 9:  # not a row number
            fields["url"] = tweets.format_url(tweet_id)

    def _derive_id(
        self, fields: dict[str, Any], cells: Sequence[str], context: ParseContext
    ) -> str:
        """Row numbers restart in every file, so the id includes a hash of the content."""
        parts = [fields.get("drug") or context.options.drug]
        parts += [fields.get(name) for name in ("text", "condition", "posted_at", "rating")]
        parts += [values.strip_decimal_zero(cells[index].strip()) for index in self._reviewer]
        if "id" not in fields:
            parts += [fields[name] for name in ("title", "author") if name in fields]
        content = normalize("NFKC", "\0".join(map(str, parts))).casefold()
        digest = blake2b(content.encode(errors="replace"), digest_size=12).hexdigest()
        return f"{fields['id']}-{digest}" if "id" in fields else digest
