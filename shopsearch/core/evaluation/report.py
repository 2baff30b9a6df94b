"""Format the result of `MethodComparison.summarize` as a table and as plots."""

import math
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from shopsearch.core.evaluation.metrics import METRICS

_HEADERS = ("Method", "60 s, %", "120 s, %", "180 s, %", "10 turns, %", "Area", "Prompts, %")
PUBLISHED_RESULTS = (
    "The paper's areas on its Shoes set, with other data and features: "
    "WS 0.731, PRR 0.745, SK_PRR 0.806, its agent 0.810."
)


def format_table(summary: Mapping[str, Any], reference_method: str) -> str:
    rows, difference_rows = [list(_HEADERS)], []
    for name, method in summary.items():
        prompts = " ".join(f"{kind} {rate * 100:.0f}" for kind, rate in method["prompts"].items())
        rows.append([name, *(_format_interval(method, metric) for metric in METRICS), prompts])
        if "behind" in method:
            cells = [_format_interval(method["behind"], metric, "+") for metric in METRICS]
            difference_rows.append([name, *cells, ""])
    widths = [max(map(len, column)) for column in zip(*rows, *difference_rows, strict=True)]
    lines = ["  ".join(map(str.ljust, row, widths)).rstrip() for row in rows + difference_rows]
    if difference_rows:
        lines.insert(len(rows), f"\nPaired differences, {reference_method} minus each method:")
    if "paper" in summary:
        lines.append("\nThe paper's agent sees the target's neighbors, which no real search can.")
    lines.append("\nIn parentheses: 95% bootstrap intervals, resampled by product.")
    return "\n".join([*lines, PUBLISHED_RESULTS])


def _format_interval(intervals: Mapping[str, Any], metric: str, sign: str = "") -> str:
    interval, (scale, digits) = intervals[metric], (1, 3) if metric == "area" else (100, 1)
    mean, low, high = (f"{interval[k] * scale:{sign}.{digits}f}" for k in ("mean", "low", "high"))
    return "" if math.isnan(interval["mean"]) else f"{mean} ({low}, {high})"


def plot_curves(summary: Mapping[str, Any], path: Path) -> None:
    from matplotlib.figure import Figure

    figure = Figure((15, 4.5), layout="constrained")
    curves = [
        ("found_by_second", "Seconds", "Fraction found", "steps-post"),
        ("found_by_turn", "Turns", "Fraction found", "default"),
        ("percentile_by_turn", "Turns", "Percentile rank", "default"),
    ]
    for axes, (curve, x_label, y_label, style) in zip(figure.subplots(1, 3), curves, strict=True):
        for index, (name, method) in enumerate(summary.items()):
            axes.plot(method[curve], "-" if index < 10 else "--", label=name, drawstyle=style)
        axes.set(xlabel=x_label, ylabel=y_label, ylim=(None, 1))
        axes.grid(alpha=0.3)
    figure.legend(*axes.get_legend_handles_labels(), loc="outside right upper")
    figure.suptitle("Simulated shoppers")
    figure.savefig(path, dpi=110)
