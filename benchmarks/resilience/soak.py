"""Check web workers for memory growth under sustained load and product edits."""

import statistics
import time

from benchmarks.resilience.driver import ShopDriver, assert_true

SAMPLE_INTERVAL_SECONDS = 2
EDIT_INTERVAL_SECONDS = 20
# From the middle third of the run to the last. Caches fill during the first third.
MAX_GROWTH_RATIO = 1.05


def run_soak_test(shop: ShopDriver, seconds: float) -> str:
    processes = [process for node in shop.web_nodes for process in node.get_process_tree()[1:]]
    started_at = edited_at = time.monotonic()
    samples_mb = []
    while time.monotonic() < started_at + seconds:
        time.sleep(SAMPLE_INTERVAL_SECONDS)
        assert_true(all(process.is_running() for process in processes), "A web worker exited.")
        # Excludes the model and the snapshot, which are shared memory-mapped files.
        usages = [process.memory_info() for process in processes]
        samples_mb.append(max(usage.rss - usage.shared for usage in usages) / 1e6)
        if time.monotonic() > edited_at + EDIT_INTERVAL_SECONDS:
            shop.add_product()
            edited_at = time.monotonic()
    window = max(len(samples_mb) // 3, 1)
    medians = [statistics.median(samples_mb[n * window :][:window] or samples_mb) for n in range(3)]
    summary = ", ".join(f"{median:.0f}" for median in medians)
    is_stable = medians[2] <= MAX_GROWTH_RATIO * medians[1]
    assert_true(is_stable, f"A web worker's memory grew: {summary} MB.")
    shop.wait_until_consistent()
    return f"the largest web worker's private memory, by third of the run: {summary} MB"
