"""The samples are synthetic: a language model wrote them, and they describe no real person."""

from collections import Counter
from pathlib import Path
from types import SimpleNamespace

import pytest

from adrwatch.config.sources import FileOptions
from adrwatch.sources.files import read_files


@pytest.fixture
def sample():
    return lambda name: (Path(__file__).parent / "samples" / name).read_bytes()


@pytest.fixture(scope="module")
def read(tmp_path_factory):
    """Save `content` as a file and read it. The default name gives no hint of the format."""
    directory = tmp_path_factory.mktemp("files")

    def read(content, name="input", **options):
        path = directory / name
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        skipped = Counter()
        batches = list(read_files([path], 500, options=FileOptions(**options), skipped=skipped))
        posts = [post for batch in batches for post in batch.posts]
        return SimpleNamespace(
            posts=posts,
            texts=[post.text for post in posts],
            deletions=[deletion for batch in batches for deletion in batch.deletions],
            errors=[
                f"{item.origin.removeprefix(str(path))}: {item.reason}".lstrip(":")
                for batch in batches
                for item in batch.unreadable
            ],
            skipped=dict(skipped),
        )

    return read
