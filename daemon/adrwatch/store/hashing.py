"""Keyed hashes, which identify posts, authors and texts without revealing them."""

import re
from collections.abc import Iterable
from hashlib import blake2b

_LINK = re.compile(r"https?://\S+")
_RETWEET_PREFIX = re.compile(r"\Art\b")
_ACCOUNT_PREFIX = re.compile(r"^(?:@|/?u/)")
_NON_ASCII_SEPARATOR = re.compile(r"[^\x00-\x7f](?<!\w)")
_ASCII_SEPARATORS = bytes(code for code in range(128) if re.match(r"\W", chr(code)))
_SEPARATORS_TO_SPACES = bytes.maketrans(_ASCII_SEPARATORS, b" " * len(_ASCII_SEPARATORS))


class Hasher:
    def __init__(self, secret: str) -> None:
        self._keyed = blake2b(key=blake2b(secret.encode()).digest(), digest_size=16)

    def hash_post(self, source: str, post_id: str) -> bytes:
        return self._hash_string(f"post {len(source)} {source}{post_id}")

    def hash_author(self, source: str, author: str) -> bytes:
        return self._hash_string(f"author {len(source)} {source}{author}")

    def hash_alias(self, source: str, name: str) -> bytes:
        """Equal for account names that differ only in case or in a leading @ or u/."""
        name = strip_account_prefix(name.casefold())
        return self._hash_string(f"alias {len(source)} {source}{name}")

    def hash_text(self, masked: str, writer: bytes = b"") -> bytes:
        """Equal for texts that differ only in case, punctuation, links, handles or an RT.

        With a `writer`, equal texts of different writers have different hashes.
        """
        text = _LINK.sub(" ", _RETWEET_PREFIX.sub(" ", masked.casefold()))
        if not text.isascii():
            text = _NON_ASCII_SEPARATOR.sub(" ", text)
        words = text.encode().translate(_SEPARATORS_TO_SPACES).split()  # the runs of `\w`
        return self.hash_bytes(f"text{writer.hex()} ".encode() + b" ".join(words))

    def hash_bytes(self, data: bytes) -> bytes:
        digest = self._keyed.copy()
        digest.update(data)
        return digest.digest()

    def _hash_string(self, text: str) -> bytes:
        return self.hash_bytes(text.encode(errors="surrogatepass"))


def strip_account_prefix(name: str) -> str:
    return _ACCOUNT_PREFIX.sub("", name.strip())


def seal_author(author: bytes, key: bytes) -> bytes:
    """Return a value that matches a given `author`, but differs between that author's posts.

    The first byte is that of `author`, so a search reads 1/256 of the index.
    """
    return author[:1] + blake2b(key, key=author, digest_size=15).digest()


def seal_aliases(aliases: Iterable[bytes], id_key: bytes) -> bytes:
    """Concatenate one seal per alias. Like `seal_author`, it does not link an author's posts."""
    return b"".join(blake2b(id_key, key=alias, digest_size=16).digest() for alias in aliases)
