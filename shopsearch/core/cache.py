"""A thread-safe LRU cache with the lifetime of the object that owns it."""

import threading
from collections.abc import Callable, Hashable
from typing import Any

from cachetools import LRUCache


class LockedLruCache:
    def __init__(self, max_size: int) -> None:
        self._entries: LRUCache[Hashable, tuple[Hashable, Any]] = LRUCache(max_size)
        self._lock = threading.Lock()

    def get_or_compute[T](self, key: Hashable, compute: Callable[[], T]) -> T:
        """`compute` runs outside the lock: two threads may repeat work, but neither blocks."""
        return self.get_or_compute_versioned(key, None, compute)

    def get_or_compute_versioned[T](
        self, key: Hashable, version: Hashable, compute: Callable[[], T]
    ) -> T:
        """Replace the entry for `key` if it was computed for another `version`."""
        with self._lock:
            entry: tuple[Hashable, T] | None = self._entries.get(key)
        if entry is None or entry[0] != version:
            entry = version, compute()
            with self._lock:
                self._entries[key] = entry
        return entry[1]

    def clear(self) -> None:
        with self._lock:
            self._entries.clear()
