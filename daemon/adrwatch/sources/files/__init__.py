"""Reads posts from files, for `ingest`, `score` and the watched directory."""

from adrwatch.sources.files.reader import read_files

__all__ = ["read_files"]
