import gzip
import os
import tracemalloc
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from adrwatch.sources.files import content, read_files
from adrwatch.sources.files.content import zstd

SAMPLES = sorted(path.name for path in (Path(__file__).parent / "samples").iterdir())
FILE_VARIANTS = {
    "gzip": gzip.compress,
    "zstd": zstd.compress,
    "zstd in two frames": lambda data: zstd.compress(data[:40]) + zstd.compress(data[40:]),
    "byte-order mark": lambda data: b"\xef\xbb\xbf" + data,
    "CRLF": lambda data: data.replace(b"\n", b"\r\n"),
    "CR": lambda data: data.replace(b"\n", b"\r"),
    "blank lines around": lambda data: b"\n\n" + data + b"\n \n",
    "no last newline": bytes.rstrip,
}


@pytest.mark.parametrize("name", SAMPLES)
@pytest.mark.parametrize("transform", FILE_VARIANTS.values(), ids=FILE_VARIANTS)
def test_encoding_variants_give_the_same_posts_without_a_file_suffix(read, sample, name, transform):
    clean, variant = read(sample(name), name), read(transform(sample(name)))
    assert clean.posts
    assert (variant.posts, variant.errors) == (clean.posts, [])


@pytest.mark.parametrize("name", SAMPLES)
def test_utf16_is_rejected_with_the_option_that_reads_it(read, sample, name):
    data = sample(name).decode().encode("utf-16")
    rejected = read(data)
    assert rejected.posts == []
    assert "--encoding utf-16" in rejected.errors[0]
    assert read(data, encoding="utf-16").posts == read(sample(name)).posts


@pytest.mark.parametrize(
    ("name", "line"), [("own.csv", 3), ("own.json", 3), ("own.jsonl", 2), ("lines.txt", 2)]
)
def test_a_row_in_another_encoding_affects_no_other(read, sample, name, line):
    clean, data = read(sample(name)), sample(name).decode().encode("cp1252")
    result = read(data)
    (error,) = result.errors
    assert error.startswith(f"{line}: Not valid UTF-8")
    assert "--encoding" in error
    assert len(result.posts) == len(clean.posts) - 1
    assert read(data, encoding="ascii").errors == result.errors
    assert read(data, encoding="cp1252").posts == clean.posts


def test_zstd_window_of_2_gib_is_accepted(read, sample):
    compressor = zstd.ZstdCompressor(options={zstd.CompressionParameter.window_log: 31})
    frame = compressor.compress(
        b"\n", compressor.FLUSH_BLOCK
    )  # of unknown size, so the window is not reduced
    frame += compressor.compress(sample("reddit.jsonl")) + compressor.flush()
    assert len(read(frame).posts) == 2


@pytest.mark.parametrize("compress", [gzip.compress, zstd.compress])
def test_truncated_archive_yields_its_complete_lines_and_an_error(read, compress):
    lines = [f"post number {number} of many" for number in range(30_000)]
    data = compress("\n".join(lines).encode())
    result = read(data[: len(data) * 3 // 4])
    assert result.texts
    assert result.texts == lines[: len(result.texts)]
    assert result.errors[0].startswith(f"{len(result.texts) + 1}: The file is corrupt or truncated")


@pytest.mark.parametrize(
    "first", [b'{"text": "a"}\n', b'{"id_str": "1", "text": "a"}\n', b"a\n", b"id,text\n1,a\n"]
)
def test_an_unbounded_line_is_rejected_in_bounded_memory(read, monkeypatch, first):
    monkeypatch.setattr(content, "MAX_RECORD_BYTES", 1 << 20)
    last = first.splitlines()[-1]
    compressed = (
        zstd.compress(first) + zstd.compress(b"x" * 10**6) * 100 + zstd.compress(b"\n" + last)
    )
    tracemalloc.start()
    result = read(compressed)
    peak_bytes = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert (result.texts, len(result.errors)) == (["a", "a"], 1)
    assert peak_bytes < 30e6


@pytest.mark.parametrize(
    ("first", "second"),
    [
        (b'{"text": "a"}\n', b'{"text": "b"}\n'),
        (b'{"id_str": "1", "text": "a"}\n{"limit": {}}\n', b'{"id_str": "2", "text": "b"}\n'),
        (b"a\n\n", b"b\n"),
        (b"id,text\n1,a\n,\n", b"2,b\n"),
        (b'[{"text": "a"},\n', b'{"text": "b"}]\n'),
    ],
)
def test_a_pipe_is_read_as_lines_arrive(monkeypatch, first, second):
    read_descriptor, write_descriptor = os.pipe()
    with (
        open(read_descriptor) as stdin,
        ThreadPoolExecutor() as pool,
        open(write_descriptor, "wb", buffering=0) as pipe,
    ):
        monkeypatch.setattr("sys.stdin", stdin)
        batches = read_files([Path("-")], 1000)
        for data, text in ((first, "a"), (second, "b")):
            pipe.write(data)
            assert [post.text for post in pool.submit(next, batches).result(20).posts] == [text]


def test_an_invalid_file_does_not_stop_the_next_and_progress_counts_every_byte(tmp_path):
    paths, byte_counts = [tmp_path / "a.csv", tmp_path / "b.gz"], []
    paths[0].write_text("no,such,header\n")
    paths[1].write_bytes(gzip.compress(b"fine\n"))
    first, second = read_files(paths, 10, byte_counts.append)
    assert (len(first.unreadable), second.posts[0].text) == (1, "fine")
    assert sum(byte_counts) == sum(path.stat().st_size for path in paths)


@pytest.mark.parametrize(
    "lines", [["one", "text", "two"], ["Ugh, text, me", "two"], ["[sigh] one", "{two}"], ["42"]]
)
def test_plain_text_is_not_detected_as_another_format(read, lines):
    assert read("\n".join(lines)).texts == lines


@pytest.mark.parametrize("name", ["empty", "empty.csv", "empty.json"])
def test_empty_file_yields_no_record(read, name):
    result = read("", name)
    assert result.posts == result.errors == []


@settings(derandomize=True, deadline=None, max_examples=400)
@given(
    st.sampled_from(SAMPLES),
    st.integers(0, 600),
    st.integers(0, 12),
    st.binary(max_size=3) | st.sampled_from([b'"', b"[", b"{}", b"null", b",", b"\n", b"1e999"]),
)
def test_corrupt_input_never_raises(read, name, offset, length, inserted):
    data = (Path(__file__).parent / "samples" / name).read_bytes()
    result = read(data[:offset] + inserted + data[offset + length :], name)
    assert result.posts or result.errors or result.skipped
