from argparse import ArgumentParser
from contextlib import suppress
from typing import Any

from django.utils import timezone
from django.utils.translation import gettext as _

from shopsearch.exceptions import IndexNotReadyError
from shopsearch.management.base import IndexCommand
from shopsearch.models import EncodedImage, Job
from shopsearch.scheduler.commands import request_update
from shopsearch.scheduler.dispatch import run_pending_jobs, run_until_finished
from shopsearch.scheduler.reconcile import check_models, check_snapshot, delete_expired_data
from shopsearch.scheduler.status import get_counts, get_failures
from shopsearch.serving.catalog_cache import get_catalog

MAX_LISTED_FAILURES = 10


class Command(IndexCommand):
    help = "Bring the index up to date. Returns when it is searchable; resumes if interrupted."

    def add_arguments(self, parser: ArgumentParser) -> None:
        super().add_arguments(parser)
        parser.add_argument(
            "--rebuild", action="store_true", help="Re-encode every image. Search stays available."
        )

    def handle(self, *args: Any, **options: Any) -> None:
        for index in self.get_indexes(options):
            started_at = timezone.now()
            request_update(index, rebuild=options["rebuild"])
            check_snapshot(index)
            check_models(index)
            with suppress(IndexNotReadyError):
                get_catalog(index)  # Sets `snapshot_error` if the files' content is invalid.
            with self.show_progress(options) as on_progress:
                run_pending_jobs(index, on_progress=on_progress)
                # The declared attributes may have changed even if no product has.
                run_until_finished(index, Job.Kind.ATTRIBUTES, on_progress)
            if not options["verbosity"]:
                continue
            counts = get_counts(index)
            encoded_count = EncodedImage.objects.filter(encoded_at__gte=started_at).count()
            self.stdout.write(
                _("%(index)s: %(products)s products searchable, %(encoded)s photos encoded.")
                % {
                    "index": index.name,
                    "products": f"{counts.indexed:,}",
                    "encoded": f"{encoded_count:,}",
                }
            )
            for failure in get_failures(index, limit=MAX_LISTED_FAILURES):
                self.stdout.write(self.style.WARNING(f"  {failure}"))
            if counts.failed > MAX_LISTED_FAILURES:
                self.stdout.write(_("  %s failures in all: see shopsearch_status.") % counts.failed)
        delete_expired_data()
