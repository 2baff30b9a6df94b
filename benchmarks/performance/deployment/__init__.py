"""The example shop on PostgreSQL and gunicorn, with up to a million synthetic products."""

import tempfile
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from benchmarks.resilience.stack import ServiceStack

# The catalog sizes at which every endpoint and command is timed. Zappos has 6,000 products.
ENDPOINT_SIZES = (6_000, 100_000)


class SingleHostStack(ServiceStack):
    """All processes share one data directory, with no S3 server."""

    def _start_object_storage(self) -> str:
        return ""

    def _build_env(self, name: str, settings: dict[str, Any]) -> dict[str, str]:
        return super()._build_env("staff", settings)


def run_benchmark(data_directory: Path, sizes: Sequence[int]) -> None:
    """A million products need about 12 GB in the temporary directory."""
    with (
        tempfile.TemporaryDirectory(prefix="deployment-") as directory,
        SingleHostStack(Path(directory), use_sqlite=False) as stack,
    ):
        stack.start_servers()
        # This imports models, so it requires django.setup().
        from benchmarks.performance.deployment.scaling import ScalingBenchmark

        benchmark = ScalingBenchmark(stack, data_directory)
        endpoint_sizes = [size for size in ENDPOINT_SIZES if size <= max(sizes)] or [max(sizes)]
        for size in sorted({*sizes, *endpoint_sizes}):
            benchmark.grow_catalog(size)
            benchmark.measure_serving(turns=size in sizes, endpoints=size in endpoint_sizes)
        benchmark.print_summary()
