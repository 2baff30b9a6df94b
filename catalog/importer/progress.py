import sys
from collections.abc import Iterable

from tqdm import tqdm


def track_progress[T](items: Iterable[T], label: str, total: int, is_enabled: bool) -> Iterable[T]:
    """Report on stderr: continuously to a terminal, every 10 seconds to a log."""
    seconds = 0.5 if sys.stderr.isatty() else 10
    return tqdm(
        items, label, total, leave=False, mininterval=seconds, delay=seconds, disable=not is_enabled
    )
