"""Quality, performance and resilience benchmarks: `python -m benchmarks.PACKAGE.NAME DATA`."""
