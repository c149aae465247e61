"""Memoizes a function of one string at the cost of a dict lookup."""

from collections.abc import Callable

_MAX_ENTRIES = 100_000
_MAX_KEY_LENGTH = 40


class Memo[Key: (str, bytes), T](dict[Key, T]):
    """A cache for per-token functions, where `functools.lru_cache` is twice as slow.

    Memory is bounded: long keys are not stored, and a full cache is cleared.
    """

    def __init__(self, compute: Callable[[Key], T]) -> None:
        self._compute: Callable[[Key], T] = compute

    def __missing__(self, key: Key) -> T:
        value = self._compute(key)
        if len(key) <= _MAX_KEY_LENGTH:
            if len(self) >= _MAX_ENTRIES:
                self.clear()
            self[key] = value
        return value
