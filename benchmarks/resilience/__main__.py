"""python -m benchmarks.resilience [SCENARIO ...]. The default is every scenario except `soak`.

Starts PostgreSQL, Redis, an S3 server (moto), Celery beat, two workers and two gunicorn nodes.
"""

import argparse
import shutil
import signal
import sys
import tempfile
from functools import partial
from pathlib import Path

from benchmarks.common.catalogs import OUTPUT_DIRECTORY
from benchmarks.resilience.stack import ServiceStack

SOAK_USER_COUNT, DEFAULT_USER_COUNT = 50, 4


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    add = parser.add_argument
    add("scenarios", nargs="*", metavar="SCENARIO")
    add("--catalog", type=Path, help="A file for import_catalog. Default: synthetic shoes.")
    add("--shoes", type=int, default=300, help="The number of synthetic shoes.")
    add("--sqlite", action="store_true", help="One node, on SQLite and local files: for `soak`.")
    add("--seconds", type=float, default=600, help="The duration of `soak`.")
    add("--pause", type=float, default=3, help="A user's mean seconds between turns.")
    add("--web-workers", type=int, default=1, help="The number of gunicorn workers per node.")
    options = parser.parse_args()
    if options.sqlite and options.scenarios != ["soak"]:
        parser.error("--sqlite is valid only with the soak scenario.")
    signal.signal(signal.SIGTERM, signal.default_int_handler)

    with tempfile.TemporaryDirectory(prefix="resilience-") as directory:
        try:
            with ServiceStack(Path(directory), use_sqlite=options.sqlite) as stack:
                return _run_scenarios(stack, options, parser)
        finally:
            log_directory = OUTPUT_DIRECTORY / "resilience"
            log_directory.mkdir(parents=True, exist_ok=True)
            for log_path in Path(directory).glob("*.log"):
                shutil.copy(log_path, log_directory)
            print(f"The server logs are in {log_directory}.")


def _run_scenarios(
    stack: ServiceStack, options: argparse.Namespace, parser: argparse.ArgumentParser
) -> int:
    stack.start_servers()
    # These import models, so they require django.setup().
    from benchmarks.resilience.driver import ShopDriver
    from benchmarks.resilience.runner import SCENARIOS, Scenario, run_scenario
    from benchmarks.resilience.soak import run_soak_test

    scenarios = SCENARIOS | {"soak": Scenario(partial(run_soak_test, seconds=options.seconds))}
    if not set(options.scenarios) <= scenarios.keys():
        parser.error(f"Choose from: {', '.join(scenarios)}.")
    shop = ShopDriver(stack)
    shop.deploy(options.catalog, options.shoes, options.web_workers)
    results = []
    for name in options.scenarios or SCENARIOS:
        user_count = SOAK_USER_COUNT if name == "soak" else DEFAULT_USER_COUNT
        results.append(run_scenario(name, scenarios[name], shop, user_count, options.pause))
    return 0 if all(results) else 1


if __name__ == "__main__":
    sys.exit(main())
