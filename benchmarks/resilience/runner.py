"""Run a scenario under simulated load, and check the errors that the users received."""

import statistics
import traceback
from collections.abc import Callable, Collection
from dataclasses import dataclass

from benchmarks.resilience import fault_injection, scaling
from benchmarks.resilience.driver import ScenarioError, ShopDriver
from benchmarks.resilience.load_generator import LoadGenerator


@dataclass(frozen=True)
class Scenario:
    run: Callable[[ShopDriver], str]
    allowed_errors: Collection[str] = ()


SCENARIOS = {
    "edit": Scenario(scaling.measure_edits),
    "alternate-nodes": Scenario(scaling.alternate_nodes),
    "two-turns": Scenario(fault_injection.post_concurrent_turns),
    "split-rebuild": Scenario(scaling.split_rebuild),
    "kill-indexing": Scenario(fault_injection.kill_indexing),
    "kill-publishing": Scenario(fault_injection.kill_publishing),
    "stop-broker": Scenario(fault_injection.stop_broker),
    "restart-database": Scenario(fault_injection.restart_database, ("HTTP 500", "HTTP 503")),
    "fill-disk": Scenario(fault_injection.fill_disk),
    # A process that reads the memory-mapped file during truncation receives SIGBUS.
    "truncate-snapshot": Scenario(
        fault_injection.truncate_snapshot, ("HTTP 503", "RemoteProtocolError")
    ),
    "two-rebuilds": Scenario(fault_injection.run_concurrent_rebuilds),
    "kill-training": Scenario(fault_injection.kill_training),
    "small-web": Scenario(scaling.use_query_worker),
}


def run_scenario(
    name: str, scenario: Scenario, shop: ShopDriver, user_count: int, pause_seconds: float
) -> bool:
    api_urls = [node.api_url for node in shop.web_nodes]
    with LoadGenerator(api_urls, user_count, pause_seconds) as load:
        try:
            passed, summary = True, scenario.run(shop)
        except (ScenarioError, TimeoutError) as error:
            passed, summary = False, str(error)
        except Exception:
            passed, summary = False, traceback.format_exc()
    lost_count, latencies = load.count_lost_turns(), sorted(load.latencies_ms) or [0]
    passed = passed and not lost_count and load.errors.keys() <= set(scenario.allowed_errors)
    print(
        f"{'ok' if passed else 'FAILED':6} {name}: {summary}\n"
        f"       {len(load.latencies_ms):,} requests, "
        f"median {statistics.median(latencies):.0f} ms, "
        f"p95 {latencies[int(0.95 * len(latencies))]:.0f} ms, "
        f"errors: {dict(load.errors) or 'none'}, acknowledged turns lost: {lost_count}",
        flush=True,
    )
    return passed
