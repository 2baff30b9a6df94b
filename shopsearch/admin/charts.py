"""SVG chart geometry. Lengths are percentages, so a chart fits any width without JavaScript."""

import math
from bisect import bisect_right
from collections.abc import Mapping, Sequence
from typing import NamedTuple

MAX_LABELS = 6
_TICK_COUNT = 4


class ChartColumn(NamedTuple):
    label: str
    value: int
    highlighted_value: int = 0  # The part of `value` that is drawn in the primary color.
    tooltip: str = ""


class BarGeometry(NamedTuple):
    column: ChartColumn
    x: str
    center_x: str
    y: str
    height: str
    highlight_y: str
    highlight_height: str
    has_label: bool


class ColumnChart(NamedTuple):
    bars: list[BarGeometry]
    bar_width: str
    ticks: list[tuple[int, str]]


class BarSegment(NamedTuple):
    name: str
    x: str
    width: str


def build_column_chart(columns: Sequence[ChartColumn], max_labels: int = MAX_LABELS) -> ColumnChart:
    tick_step = _round_tick_step(max(column.value for column in columns) / _TICK_COUNT)
    axis_max, pitch = tick_step * _TICK_COUNT, 1 / len(columns)
    bar_width, label_interval = min(pitch * 0.76, 0.12), math.ceil(len(columns) / max_labels)

    def compute_y_and_height(value: int) -> tuple[str, str]:
        return _format_length(1 - value / axis_max), _format_length(value / axis_max)

    bars = [
        BarGeometry(
            column,
            _format_length((column_index + 0.5) * pitch - bar_width / 2),
            _format_length((column_index + 0.5) * pitch),
            *compute_y_and_height(column.value),
            *compute_y_and_height(column.highlighted_value),
            has_label=column_index % label_interval == label_interval // 2,
        )
        for column_index, column in enumerate(columns)
    ]
    ticks = [(value, compute_y_and_height(value)[0]) for value in range(0, axis_max + 1, tick_step)]
    return ColumnChart(bars, _format_length(bar_width), ticks)


def build_histogram(counts: Mapping[float, int], bins: Mapping[int, str]) -> ColumnChart:
    """`bins` maps the lower edge of each bin to its label."""
    edges, totals = list(bins), [0] * len(bins)
    for value, count in counts.items():
        totals[max(bisect_right(edges, value) - 1, 0)] += count
    columns = list(map(ChartColumn, bins.values(), totals, totals, strict=True))
    return build_column_chart(columns, max_labels=len(columns))


def build_stacked_bar(counts: Mapping[str, int], total: int) -> list[BarSegment]:
    """Return the segments of a horizontal bar whose full width represents `total`."""
    segments, start = [], 0
    for name, count in counts.items():
        if count:
            x, width = _format_length(start / total), _format_length(count / total)
            segments.append(BarSegment(name, x, width))
            start += count
    return segments


def _round_tick_step(min_step: float) -> int:
    power = 10 ** math.floor(math.log10(max(min_step, 1)))
    return next(step * power for step in (1, 2, 3, 4, 5, 6, 8, 10) if step * power >= min_step)


def _format_length(fraction: float) -> str:
    return f"{fraction:.3%}"
