"""The Status page: index counts, job states, and the actions that start jobs."""

from typing import Any

from django.contrib import admin, messages
from django.contrib.admin.utils import quote
from django.core.exceptions import BadRequest, PermissionDenied
from django.core.paginator import Paginator
from django.http import Http404, HttpRequest, HttpResponse
from django.shortcuts import redirect
from django.urls import URLPattern, reverse
from django.utils.translation import gettext as _

from shopsearch.admin.base import PageAdmin
from shopsearch.core.encoder import EncoderUnavailable
from shopsearch.index import ProductIndex, find_index, get_indexes
from shopsearch.jobs.backends import get_job_backend
from shopsearch.jobs.queue import INDEXING_KINDS, TRAINING_KINDS
from shopsearch.models import IndexState
from shopsearch.scheduler.commands import request_update, retry_failures, start_jobs
from shopsearch.scheduler.dispatch import run_pending_jobs
from shopsearch.scheduler.status import get_failures, get_index_status
from shopsearch.storage.snapshots import is_local_storage

START_JOBS_PERMISSION = "shopsearch.change_indexstate"
FAILURE_PAGE_SIZE = 25
INDEXING_TIMEOUT_SECONDS = 10  # Without workers, indexing runs within the request.


@admin.register(IndexState)
class StatusAdmin(PageAdmin):
    def get_urls(self) -> list[URLPattern]:
        action_route = self.build_route("<str:name>/", self.action_view, "act", post=True)
        return [*super().get_urls(), action_route]

    def changelist_view(self, request: HttpRequest, extra_context: Any = None) -> HttpResponse:
        return self.render_page(
            request,
            "status.html",
            _("Search status"),
            can_start_jobs=request.user.has_perm(START_JOBS_PERMISSION),
            sections=[self._build_section(request, index) for index in get_indexes()],
            training_kinds=TRAINING_KINDS,
        )

    def action_view(self, request: HttpRequest, name: str) -> HttpResponse:
        if not request.user.has_perm(START_JOBS_PERMISSION):
            raise PermissionDenied
        if (index := find_index(name)) is None:
            raise Http404(f"No index is named {name!r}.")
        action, _colon, argument = request.POST.get("action", "").partition(":")
        if action == "train" and argument in ("", *TRAINING_KINDS):
            _start_training(request, index, [argument] if argument else list(TRAINING_KINDS))
        elif action in ("update", "rebuild"):
            request_update(index, rebuild=action == "rebuild")
            _start_indexing(request, index)
        elif action == "retry" and (not argument or (argument.isdecimal() and len(argument) < 19)):
            retry_failures(index, int(argument) if argument else None)
            _start_indexing(request, index)
        else:
            raise BadRequest("`action` must be update, rebuild, train[:KIND] or retry[:FILE_ID].")
        return redirect(f"{self.admin_site.name}:shopsearch_indexstate_changelist")

    def _build_section(self, request: HttpRequest, index: ProductIndex) -> dict[str, Any]:
        # A remote storage takes one request per file, so only the periodic task checks it.
        status = get_index_status(index, check_files=is_local_storage())
        paginator = Paginator(range(status.counts.failed), FAILURE_PAGE_SIZE)
        page = paginator.get_page(request.GET.get(index.name))
        failures = get_failures(index, FAILURE_PAGE_SIZE, (page.number - 1) * FAILURE_PAGE_SIZE)
        rows = [(failure, self._get_product_url(index, failure.key)) for failure in failures]
        return {"status": status, "page": page, "failures": rows}

    def _get_product_url(self, index: ProductIndex, key: str) -> str:
        if not key or not self.admin_site.is_registered(index.model):
            return ""
        meta = index.model._meta
        url_name = f"{self.admin_site.name}:{meta.app_label}_{meta.model_name}_change"
        return reverse(url_name, args=[quote(key)])


def _start_training(request: HttpRequest, index: ProductIndex, kinds: list[str]) -> None:
    if get_job_backend().has_workers:
        start_jobs(index, kinds)
        messages.success(request, _("Training is queued."))
    else:
        hint = _("This shop has no workers. To train, run: %s")
        messages.warning(request, hint % f"manage.py shopsearch_train {' '.join(kinds)}")


def _start_indexing(request: HttpRequest, index: ProductIndex) -> None:
    try:
        if get_job_backend().has_workers:
            start_jobs(index, INDEXING_KINDS)
            messages.success(request, _("Indexing is queued. Shoppers can search meanwhile."))
        elif run_pending_jobs(index, timeout_seconds=INDEXING_TIMEOUT_SECONDS):
            messages.success(request, _("The index is up to date."))
        else:
            hint = _("This shop has no workers, and there is more to do. To finish, run: %s")
            messages.warning(request, hint % "manage.py shopsearch_index")
    except (EncoderUnavailable, OSError) as error:
        messages.error(request, str(error))
