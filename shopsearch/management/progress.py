"""Progress bars with an estimate of the remaining time."""

import sys
from typing import Any, TextIO

from tqdm import tqdm


def create_progress_bar(
    label: str, total: int, enabled: bool, file: TextIO | None = None, **tqdm_options: Any
) -> Any:
    """Redraw the bar on a terminal; otherwise print a line every ten seconds."""
    is_terminal = (file or sys.stderr).isatty()
    return tqdm(
        desc=label,
        total=total,
        disable=not enabled,
        file=file,
        leave=False,
        delay=0.5 if is_terminal else 10,
        mininterval=0.2 if is_terminal else 10,
        bar_format="{desc}: {percentage:3.0f}% {bar:20} {n:,}/{total_fmt}, "
        "{remaining} left{postfix}" + ("" if is_terminal else "\n"),
        **tqdm_options,
    )
