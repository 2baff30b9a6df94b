"""Limit the freed memory that glibc retains: about 200 MB after loading the text tower."""

import ctypes
import platform

_GLIBC = platform.libc_ver()[0] == "glibc"
_M_ARENA_MAX = -8


def release_freed_memory() -> None:
    """Return free heap pages to the operating system."""
    if _GLIBC:
        ctypes.CDLL(None).malloc_trim(0)


def limit_malloc_arenas() -> None:
    """Make new threads share one arena. A per-thread arena retains its peak allocation."""
    if _GLIBC:
        ctypes.CDLL(None).mallopt(_M_ARENA_MAX, 1)
