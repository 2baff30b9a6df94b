"""Search sessions. `service` is the entry point: it validates, encodes, ranks and saves turns."""

from shopsearch.sessions.conversion import SESSION_COOKIE, record_found

__all__ = ["SESSION_COOKIE", "record_found"]
