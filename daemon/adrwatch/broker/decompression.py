"""Incremental decompression of Kafka's four codecs, in memory independent of the output size."""

import gzip
import io
from collections.abc import Buffer, Callable, Iterator
from compression import zstd

import cramjam

_XERIAL_MAGIC = b"\x82SNAPPY\x00"
_XERIAL_HEADER_BYTES = 16
_MAX_SNAPPY_BLOCK_BYTES = 128 << 20  # a block expands at most 22 times; brokers accept 1 MiB
_LZ4_MAX_BLOCK_BYTES = 4 << 20
_LZ4_HAS_BLOCK_CHECKSUM = 0x10
_LZ4_HAS_CONTENT_SIZE = 0x08
_LZ4_IS_UNCOMPRESSED = 1 << 31


class _BlockReader(io.RawIOBase):
    """A raw stream of the concatenation of `blocks`."""

    def __init__(self, blocks: Iterator[Buffer]) -> None:
        self._blocks = blocks
        self._block = io.BytesIO()

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: Buffer) -> int:
        while not (size := self._block.readinto(buffer)):
            if (block := next(self._blocks, None)) is None:
                break
            self._block = io.BytesIO(block)
        return size


def _iter_snappy_blocks(source: io.BytesIO) -> Iterator[Buffer]:
    """Java clients write length-prefixed (xerial) blocks; librdkafka writes one raw block."""
    if source.read(_XERIAL_HEADER_BYTES).startswith(_XERIAL_MAGIC):
        blocks = iter(lambda: source.read(int.from_bytes(source.read(4))), b"")
    else:
        blocks = iter([source.getvalue()])
    for block in blocks:
        if (size := cramjam.snappy.decompress_raw_len(block)) > _MAX_SNAPPY_BLOCK_BYTES:
            raise ValueError(f"Snappy block size {size:,} exceeds {_MAX_SNAPPY_BLOCK_BYTES:,}")
        yield cramjam.snappy.decompress_raw(block)


def _iter_lz4_blocks(source: io.BytesIO) -> Iterator[Buffer]:
    """Kafka requires independent blocks in an LZ4 frame. cramjam has no incremental reader."""
    flags = source.read(7)[4]
    if flags & _LZ4_HAS_CONTENT_SIZE:
        source.read(8)
    output = memoryview(bytearray(_LZ4_MAX_BLOCK_BYTES))
    while header := int.from_bytes(source.read(4), "little"):
        block = source.read(header & ~_LZ4_IS_UNCOMPRESSED)
        if header & _LZ4_IS_UNCOMPRESSED:
            yield block
        else:
            yield output[: cramjam.lz4.decompress_block_into(block, output, len(output))]
        if flags & _LZ4_HAS_BLOCK_CHECKSUM:
            source.read(4)


#: Maps a record batch's codec ID to a function that opens the decompressed stream.
DECOMPRESSORS: dict[int, Callable[[io.BytesIO], io.BufferedIOBase]] = {
    0: lambda source: source,
    1: lambda source: gzip.GzipFile(fileobj=source),
    2: lambda source: io.BufferedReader(_BlockReader(_iter_snappy_blocks(source))),
    3: lambda source: io.BufferedReader(_BlockReader(_iter_lz4_blocks(source))),
    4: zstd.ZstdFile,
}
