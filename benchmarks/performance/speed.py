"""Latency and memory against baselines: python -m benchmarks.performance.speed DATA

Large catalogs are synthetic. Only ratios measured on an idle machine are comparable across CPUs.
The `shop` suite requires Linux, PostgreSQL and redis-server, and starts its servers on loopback.
"""

import argparse
import os
import sys
from importlib import import_module
from multiprocessing import get_context
from pathlib import Path
from typing import Any

SUITES = ("core", "shop", "encoding")


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    add = parser.add_argument
    add("data", type=Path)
    add("--sizes", type=int, nargs="+", default=[10_000, 100_000, 1_000_000], metavar="N")
    add("--qdrant-up-to", type=int, default=100_000, metavar="N", help="Its index builds slowly.")
    add("--only", choices=SUITES)
    options = parser.parse_args()
    directory, sizes = options.data.resolve(), sorted(options.sizes)
    if not (directory / "zappos" / "products.csv").is_file():
        parser.error(f"{directory} has no zappos/products.csv.")
    runs: dict[str, list[tuple[Any, ...]]] = {
        "core": [("core", directory, size, size <= options.qdrant_up_to) for size in sizes],
        "shop": [("deployment", directory, sizes)],
        "encoding": [("encoding", directory)],
    }
    has_failed = False
    for suite in [options.only] if options.only else SUITES:
        print(f"\n== {suite}, initial load average {os.getloadavg()[0]:.1f}", flush=True)
        for arguments in runs[suite]:
            # One process per run isolates its Django settings and its memory.
            process = get_context("spawn").Process(target=_run_module, args=arguments)
            process.start()
            process.join()
            has_failed |= bool(process.exitcode)
    return int(has_failed)


def _run_module(name: str, *arguments: Any) -> None:
    import_module(f"benchmarks.performance.{name}").run_benchmark(*arguments)


if __name__ == "__main__":
    sys.exit(main())
