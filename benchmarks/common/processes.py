"""Poll for conditions, and allocate loopback ports for child processes."""

import socket
import time
from collections.abc import Callable


def wait_until[T](
    condition: Callable[[], T | None],
    description: str,
    timeout_seconds: float = 240,
    interval_seconds: float = 0.05,
) -> T:
    """Return the first truthy result of `condition`, or raise TimeoutError."""
    deadline = time.monotonic() + timeout_seconds
    while not (result := condition()):
        if time.monotonic() > deadline:
            raise TimeoutError(
                f"Timed out after {timeout_seconds:g} s waiting until {description}."
            )
        time.sleep(interval_seconds)
    return result


def get_free_port() -> int:
    with socket.create_server(("127.0.0.1", 0)) as server:
        return int(server.getsockname()[1])


def is_port_listening(port: int) -> bool:
    with socket.socket() as client:
        return client.connect_ex(("127.0.0.1", port)) == 0
