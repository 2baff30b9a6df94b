"""Time functions, and print comparisons with a baseline."""

import time
from collections.abc import Callable, Iterable
from functools import partial

import numpy as np


def time_call[T](function: Callable[[], T]) -> tuple[float, T]:
    """Return the elapsed milliseconds and the result."""
    start_time = time.perf_counter()
    result = function()
    return (time.perf_counter() - start_time) * 1000, result


def measure_median_ms[T](function: Callable[[T], object], inputs: Iterable[T]) -> float:
    return float(np.median([time_call(partial(function, value))[0] for value in inputs]))


def print_comparison(
    label: str, elapsed_ms: float, baseline_name: str, baseline_ms: float, note: str = ""
) -> None:
    print(
        f"{label}: {elapsed_ms:.2f} ms; {baseline_name}: {baseline_ms:.2f} ms; "
        f"{baseline_ms / elapsed_ms:.2f} times as fast" + (f"; {note}" if note else ""),
        flush=True,
    )
