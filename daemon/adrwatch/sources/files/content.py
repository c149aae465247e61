"""Streams a file's decompressed content in chunks of bounded size."""

import codecs
import gzip
import re
import zlib
from collections import deque
from collections.abc import Callable, Iterator
from compression import zstd
from contextlib import contextmanager
from io import BufferedIOBase, BufferedReader
from itertools import chain
from tempfile import TemporaryFile
from typing import IO

from adrwatch.sources.files.context import FileParseError

CHUNK_BYTES = 1 << 20
MAX_RECORD_BYTES = 16 << 20  # a page of 500 tweets with its expansions takes a few megabytes
_MAX_WINDOW_LOG = 31  # what Reddit dumps are compressed with


def read_chunks(stream: BufferedReader, advance: Callable[[int], None]) -> Iterator[bytes]:
    """Yield full chunks of a file, or the bytes that are available from a pipe."""
    on_disk, position, chunk = stream.seekable(), 0, b""
    parse_error = None
    try:
        content = _open_decompressed(stream)
        while piece := content.read1(CHUNK_BYTES):
            chunk += piece
            if not on_disk or len(chunk) >= CHUNK_BYTES // 2:
                reached = stream.tell() if on_disk else position + len(chunk)
                advance(reached - position)
                yield chunk
                position, chunk = reached, b""
    except (OSError, EOFError, zlib.error, zstd.ZstdError) as error:
        parse_error = FileParseError(f"The file is corrupt or truncated: {error}")
    if on_disk:
        advance(stream.tell() - position)
    if chunk:
        yield chunk
    if parse_error:
        raise parse_error


def _open_decompressed(stream: BufferedReader) -> BufferedIOBase:
    magic = stream.peek(4)
    if magic.startswith(b"\x1f\x8b"):
        return gzip.GzipFile(fileobj=stream)
    if magic.startswith((b"\x28\xb5\x2f\xfd", b"\x50\x2a\x4d\x18")):  # the second is pzstd's
        limit: dict[int, int] = {zstd.DecompressionParameter.window_log_max: _MAX_WINDOW_LOG}
        return zstd.ZstdFile(stream, options=limit)
    return stream


@contextmanager
def open_seekable_copy(chunks: Iterator[bytes]) -> Iterator[IO[bytes]]:
    """Copy `chunks` to a temporary file, for formats whose index is at the end."""
    with TemporaryFile() as copy:
        copy.writelines(chunks)
        yield copy


def transcode_chunks(chunks: Iterator[bytes], encoding: str) -> Iterator[bytes]:
    try:
        for text in codecs.iterdecode(chunks, encoding, "surrogateescape"):
            yield text.encode(errors="surrogateescape")  # a bad byte is reported with its row
    except UnicodeError:
        raise FileParseError(f"Not valid {encoding}. Name another with --encoding") from None


class FileContent:
    """A single-pass stream of UTF-8 chunks. `head` is a copy of its beginning."""

    def __init__(self, chunks: Iterator[bytes]) -> None:
        head = b""
        for chunk in chunks:
            head = (head + chunk).removeprefix(codecs.BOM_UTF8)
            if b"\n" in head.lstrip() or len(head) >= CHUNK_BYTES:
                break
        self.head = head
        self.chunks = chain([head], chunks)
        # Old Mac programs end lines with a lone CR, and use LF only inside a cell.
        first_end = re.search(rb"\r*\n|\r", head)
        self.newline = b"\r" if first_end and first_end[0] == b"\r" else b"\n"
        self.next_line = 1
        self.blocks = self._split_blocks()
        self.pending_lines: deque[tuple[int, bytes]] = deque()

    def _split_blocks(self) -> Iterator[tuple[int, list[bytes]]]:
        """Yield each chunk's first line number and its lines. An overlong line is truncated."""
        unfinished = b""
        for chunk in self.chunks:
            *lines, rest = chunk.split(self.newline)
            if lines:
                lines[0], unfinished = unfinished + lines[0], b""
                yield self.next_line, lines
                self.next_line += len(lines)
            if len(unfinished) <= MAX_RECORD_BYTES:
                unfinished += rest
        if unfinished:
            yield self.next_line, [unfinished]

    def iter_lines(self) -> Iterator[tuple[int, bytes]]:
        """Yield numbered lines, including those that the caller returns to `pending_lines`."""
        while True:
            while self.pending_lines:
                yield self.pending_lines.popleft()
            if not (block := next(self.blocks, None)):
                return
            self.pending_lines.extend(enumerate(block[1], block[0]))
