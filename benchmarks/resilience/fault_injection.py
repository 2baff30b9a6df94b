"""Each scenario injects a fault, waits for automatic recovery, and returns its measurements."""

import resource
import time
from concurrent.futures import ThreadPoolExecutor

from django.core.files.base import ContentFile
from django.db import connections

from benchmarks.common.processes import wait_until
from benchmarks.resilience.driver import ShopDriver, assert_true
from benchmarks.resilience.load_generator import create_http_client
from catalog.models import Product
from shopsearch.annotation.csv_io import JudgementRow, import_judgements
from shopsearch.conf import get_private_storage
from shopsearch.models import IndexState, Job, Judgement, Lease, SourceImage
from shopsearch.scheduler.commands import start_jobs
from shopsearch.scheduler.dispatch import dispatch_jobs
from shopsearch.scheduler.status import get_index_status
from shopsearch.storage.index_state import load_index_state

OUTAGE_SECONDS = 5


def kill_indexing(shop: ShopDriver) -> str:
    shop.start_rebuild()
    wait_until(lambda: shop.kill_lease_owner(_wait_for_encoding()), "an encoding worker is killed")
    edit_seconds, rebuild_seconds = shop.measure_edit_latency(), shop.wait_until_consistent()
    return f"edit latency {edit_seconds:.1f} s; the rebuild ended {rebuild_seconds:.0f} s later"


def kill_publishing(shop: ShopDriver) -> str:
    for _ in range(5):
        old_snapshot = _request_snapshot(shop)
        leases = Lease.objects.filter(job__kind="snapshot", job__total_count__gt=0)
        lease = wait_until(leases.first, "a worker publishes", interval_seconds=0.005)
        was_interrupted = shop.kill_lease_owner(lease) and _get_snapshot(shop) == old_snapshot
        shop.add_product()
        recovery_seconds = shop.wait_until_consistent()
        if was_interrupted:
            assert_true(_get_snapshot(shop) != old_snapshot, "No snapshot was published.")
            return f"published again in {recovery_seconds:.0f} s"
    raise TimeoutError("Every snapshot was published before its worker could be killed.")


def kill_training(shop: ShopDriver) -> str:
    first, second = Product.objects.order_by("group").values_list("id", flat=True)[::40][:2]
    import_judgements(shop.index, [JudgementRow(1, "chunky", first, second, 1, "benchmark", True)])
    start_jobs(shop.index, ["sketch"])
    leases = Lease.objects.filter(job__kind="sketch", job__done_count__gt=0)
    lease = wait_until(leases.first, "training reports progress", 600)
    done_count = Job.objects.get(kind="sketch").done_count
    assert_true(shop.kill_lease_owner(lease), "Training ended before its worker was killed.")
    start_time = time.monotonic()
    start_jobs(shop.index, ["attributes"])
    edit_seconds = shop.measure_edit_latency()
    resumed_leases = leases.exclude(id=lease.id).filter(job__done_count__gt=done_count)
    wait_until(resumed_leases.first, "training exceeds its previous progress", 600, 0.5)
    recovery_seconds = time.monotonic() - start_time
    idle_jobs = Job.objects.filter(kind="attributes", requested_at=None, leases=None)
    wait_until(idle_jobs.exists, "the attributes job finishes")
    judgements = Judgement.objects.filter(first=first, second=second)
    assert_true(judgements.exists(), "A judgement was lost.")

    for worker in shop.workers:
        worker.kill()
    Job.objects.filter(kind="sketch").delete()
    for worker in shop.workers:
        worker.start()
    shop.wait_until_consistent()
    return f"progress recovered in {recovery_seconds:.0f} s; edit latency {edit_seconds:.1f} s"


def stop_broker(shop: ShopDriver) -> str:
    """Redis restarts without persistence, so all queued messages are lost."""
    shop.start_rebuild()
    _wait_for_encoding()
    shop.stack.broker.kill()
    product, start_time = Product.objects.order_by("id")[0], time.monotonic()
    product.save()
    save_seconds = time.monotonic() - start_time
    assert_true(save_seconds < 2, f"A save took {save_seconds:.1f} s; expected under 2 s.")
    shop.add_product()
    time.sleep(OUTAGE_SECONDS)
    shop.stack.broker.start()
    recovery_seconds = shop.wait_until_consistent()
    return f"a save took {save_seconds:.2f} s; up to date {recovery_seconds:.0f} s after restart"


def restart_database(shop: ShopDriver) -> str:
    shop.start_rebuild()
    _wait_for_encoding()
    shop.add_product()
    shop.stack.database.kill()
    time.sleep(OUTAGE_SECONDS)
    shop.stack.database.start()
    wait_until(shop.stack.is_database_ready, "PostgreSQL has recovered")
    connections.close_all()
    return f"up to date {shop.wait_until_consistent():.0f} s after restart"


def fill_disk(shop: ShopDriver) -> str:
    """RLIMIT_FSIZE simulates a full disk without root privileges."""
    wait_until(lambda: all(w.get_process_tree()[1:] for w in shop.workers), "the workers fork")
    processes = [process for worker in shop.workers for process in worker.get_process_tree()[1:]]
    for process in processes:
        process.rlimit(resource.RLIMIT_FSIZE, (20_000, resource.RLIM_INFINITY))
    old_snapshot = _request_snapshot(shop)
    problems = wait_until(
        lambda: get_index_status(shop.index).problems, "a problem is reported", interval_seconds=0.5
    )
    assert_true(_get_snapshot(shop) == old_snapshot, "A snapshot was published on a full disk.")
    for process in processes:
        process.rlimit(resource.RLIMIT_FSIZE, (resource.RLIM_INFINITY,) * 2)
    recovery_seconds = shop.wait_until_consistent()
    return f"status: {problems[0]}; published {recovery_seconds:.0f} s after the limit was removed"


def truncate_snapshot(shop: ShopDriver) -> str:
    """Truncate a file of the stored snapshot, and every web node's copy of it."""
    old_snapshot, storage = _get_snapshot(shop), get_private_storage()
    name = f"{old_snapshot}/rows.vectors.npy"
    storage.delete(name)
    storage.save(name, ContentFile(b"\x93NUMPY"))
    for path in shop.stack.directory.glob(f"web-*/search/copies/{name}"):
        path.write_bytes(b"\x93NUMPY")
    start_time = time.monotonic()
    wait_until(lambda: _get_snapshot(shop) != old_snapshot, "the snapshot is replaced")
    shop.wait_until_consistent()
    return f"rebuilt from the database in {time.monotonic() - start_time:.0f} s"


def run_concurrent_rebuilds(shop: ShopDriver) -> str:
    processes = [
        shop.stack.start_command(f"staff-{n}", "shopsearch_index", "--rebuild") for n in "12"
    ]
    _wait_for_encoding()
    edit_seconds = shop.measure_edit_latency()
    for process in processes:
        output = process.communicate()[0]
        assert_true(process.returncode == 0, output)
    shop.wait_until_consistent()
    return f"both succeeded; edit latency {edit_seconds:.1f} s"


def post_concurrent_turns(shop: ShopDriver) -> str:
    pair_count, api_urls = 15, [shop.web_nodes[0].api_url, shop.web_nodes[-1].api_url]
    with create_http_client() as client, ThreadPoolExecutor(2) as executor:
        state = client.post(f"{api_urls[0]}sessions/", json={}).json()
        urls = [f"{api_url}sessions/{state['id']}/turns/" for api_url in api_urls]
        turns = [{"kind": "like", "product": product["id"]} for product in state["results"][:2]]
        for _ in range(pair_count):
            for response in executor.map(
                lambda url, turn: client.post(url, json=turn), urls, turns
            ):
                assert_true(response.status_code == 201, response.text)
        state = client.get(f"{api_urls[0]}sessions/{state['id']}/").json()
    stored_count = len({turn["id"] for turn in state["turns"]})
    summary = f"{pair_count} concurrent pairs posted, {stored_count} turns stored"
    assert_true(stored_count == 2 * pair_count, summary)
    return summary


def _wait_for_encoding() -> Lease:
    """Return the lease of a worker that is encoding a batch of images."""
    lease_ids = SourceImage.objects.filter(lease__job__kind="photos").values("lease")
    return wait_until(Lease.objects.filter(id__in=lease_ids).first, "images are being encoded")


def _get_snapshot(shop: ShopDriver) -> str:
    return load_index_state(shop.index).snapshot


def _request_snapshot(shop: ShopDriver) -> str:
    """Trigger publishing, as a bulk import does. Return the current snapshot's name."""
    IndexState.objects.update(unpublished_change_count=1)
    snapshot = _get_snapshot(shop)
    dispatch_jobs(shop.index)
    return snapshot
