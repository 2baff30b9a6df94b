"""The status of an index. The dataclasses' field names are the keys of `--json` output."""

from dataclasses import dataclass
from datetime import datetime, timedelta

from django.db.models import Exists, OuterRef, QuerySet
from django.utils import timezone
from django.utils.translation import gettext as _

from shopsearch.conf import settings
from shopsearch.index import ProductIndex
from shopsearch.jobs.backends import get_job_backend
from shopsearch.models import Change, IndexedProduct, IndexState, Job, ProductImageLink, SourceImage
from shopsearch.scheduler.behavior_status import describe_behavior
from shopsearch.scheduler.job_status import JobStatus, get_job_problems, get_job_status
from shopsearch.scheduler.policy_status import PolicyStatus, get_policy_status
from shopsearch.scheduler.reconcile import ARTIFACT_JOBS, find_lost_artifacts, get_next_scan_time
from shopsearch.storage.index_state import is_rebuilding, is_target_current, load_index_state
from shopsearch.storage.snapshots import verify_snapshot

SCAN_OVERDUE_AFTER = timedelta(minutes=10)


@dataclass(frozen=True)
class IndexCounts:
    indexed: int
    waiting: int
    photos_waiting: int
    failed: int


@dataclass(frozen=True)
class IndexingFailure:
    key: str
    title: str
    photo: str
    reason: str
    file_id: int | None

    def __str__(self) -> str:
        return f"{self.key}: {self.photo and f'{self.photo}: '}{self.reason}"


@dataclass(frozen=True)
class IndexStatus:
    index: str
    searchable: bool
    up_to_date: bool
    counts: IndexCounts
    problems: list[str]
    encoder: str
    next_encoder: str
    device: str
    policy: PolicyStatus
    behavior: list[str]
    published: datetime | None
    scanned: datetime | None
    snapshot_bytes: int
    has_broker: bool
    jobs: list[JobStatus]

    @property
    def summary(self) -> str:
        if not self.searchable:
            return _("Not searchable")
        return _("Searchable and up to date") if self.up_to_date else _("Searchable, but behind")


def get_index_status(index: ProductIndex, *, check_files: bool = True) -> IndexStatus:
    state, counts = load_index_state(index), get_counts(index)
    jobs = {kind: Job(index=index.name, kind=kind) for kind in Job.Kind.values}
    jobs |= {j.kind: j for j in Job.objects.filter(index=index.name).prefetch_related("leases")}
    job_statuses = [get_job_status(job) for job in jobs.values()]
    snapshot_problem = _get_snapshot_problem(state, check_files)
    try:
        lost_kinds = find_lost_artifacts(state) if check_files else []
    except Exception:  # The storage is unreachable, which `snapshot_problem` reports.
        lost_kinds, check_files = [], False
    has_backlog = counts.waiting or counts.photos_waiting or state.unpublished_change_count
    is_behind = has_backlog or is_rebuilding(state) or not is_target_current(state)
    is_changing = not is_target_current(state) or state.target_encoder_id != state.encoder_id
    lost_message = _("A model's file is missing or damaged. Run: manage.py shopsearch_train %s")
    problems = [
        snapshot_problem,
        *get_job_problems(job_statuses),
        _get_beat_problem(state),
        *(lost_message % ARTIFACT_JOBS[kind] for kind in lost_kinds),
    ]
    return IndexStatus(
        index=index.name,
        searchable=not snapshot_problem,
        up_to_date=not snapshot_problem and not is_behind,
        counts=counts,
        problems=list(dict.fromkeys(filter(None, problems))),
        encoder=state.encoder_id,
        next_encoder=str(settings.ENCODER) if is_changing else "",
        device=jobs[Job.Kind.IMAGES].device,
        policy=get_policy_status(state, check_files=check_files),
        behavior=describe_behavior(state),
        published=state.published_at,
        scanned=state.scanned_at,
        snapshot_bytes=sum(state.file_sizes.values()),
        has_broker=get_job_backend().has_workers,
        jobs=job_statuses,
    )


def get_counts(index: ProductIndex) -> IndexCounts:
    """`waiting` includes products that were added or removed without a signal."""
    products = IndexedProduct.objects.filter(index=index.name)
    failed_products, row_count = products.exclude(error=""), products.count()
    change_count = Change.objects.filter(index=index.name).values("key").distinct().count()
    source_count = index.get_queryset().order_by().values("pk").distinct().count()
    return IndexCounts(
        # A product that fails only in presentation keeps its document, and is searchable.
        indexed=row_count - failed_products.filter(document__isnull=True).count(),
        waiting=max(change_count, abs(source_count - row_count)),
        photos_waiting=SourceImage.objects.filter(index=index.name, pending=True).count(),
        failed=failed_products.count() + _get_failed_images(index).count(),
    )


def get_failures(index: ProductIndex, limit: int, offset: int = 0) -> list[IndexingFailure]:
    """Return failed products, then failed images, each with one product that uses it."""
    products = IndexedProduct.objects.filter(index=index.name).exclude(error="").order_by("key")
    failures = [
        IndexingFailure(row.key, row.document["title"] if row.document else "", "", row.error, None)
        for row in products[offset : offset + limit]
    ]
    start = max(0, offset - products.count())
    images = list(_get_failed_images(index).order_by("id")[start : start + limit - len(failures)])
    links = ProductImageLink.objects.filter(image__in=images).order_by("-product__key")
    link_values = links.values_list("image", "product__key", "product__document__title")
    product_by_image = {image_id: (key, title) for image_id, key, title in link_values}
    for image in images:
        key, title = product_by_image.get(image.id, ("", ""))
        failures.append(IndexingFailure(key, str(title), image.name, image.error, image.id))
    return failures


def _get_failed_images(index: ProductIndex) -> QuerySet[SourceImage]:
    is_used = Exists(ProductImageLink.objects.filter(image=OuterRef("pk")))
    return SourceImage.objects.filter(is_used, index=index.name).exclude(error="")


def _get_snapshot_problem(state: IndexState, check_files: bool) -> str:
    if not state.snapshot:
        return _("There is no index yet, so shoppers cannot search.")
    try:
        verify_snapshot(state.snapshot, state.file_sizes if check_files else {})
    except Exception as error:  # Exception types depend on the storage backend.
        return _("The snapshot cannot be opened: %s") % error
    return state.snapshot_error and _("The snapshot cannot be opened: %s") % state.snapshot_error


def _get_beat_problem(state: IndexState) -> str:
    scan_time = get_next_scan_time(state)
    is_overdue = scan_time is not None and scan_time <= timezone.now() - SCAN_OVERDUE_AFTER
    if is_overdue and get_job_backend().has_workers:
        return _("The periodic task is not running. Add shopsearch.reconcile to Celery beat.")
    return ""
