import json
from argparse import ArgumentParser
from dataclasses import asdict
from typing import Any

from django.core.management.base import CommandError
from django.core.serializers.json import DjangoJSONEncoder
from django.utils.timesince import timesince
from django.utils.translation import gettext as _

from shopsearch.jobs.queue import TRAINING_KINDS
from shopsearch.management.base import IndexCommand
from shopsearch.scheduler.status import IndexingFailure, IndexStatus, get_failures, get_index_status

MAX_LISTED_FAILURES = 100


class Command(IndexCommand):
    help = "Exits 0 when searchable and up to date, 1 when behind and 2 when not searchable."

    def add_arguments(self, parser: ArgumentParser) -> None:
        super().add_arguments(parser)
        parser.add_argument("--json", action="store_true", help="Print a list of indexes as JSON.")
        parser.add_argument(
            "--strict", action="store_true", help="Also exit 1 if any problem is reported."
        )

    def handle(self, *args: Any, **options: Any) -> None:
        indexes = self.get_indexes(options)
        reports = [get_index_status(index) for index in indexes]
        failures = {index.name: get_failures(index, MAX_LISTED_FAILURES) for index in indexes}
        if options["json"]:
            rows = [asdict(r) | {"failures": list(map(asdict, failures[r.index]))} for r in reports]
            self.stdout.write(json.dumps(rows, cls=DjangoJSONEncoder, indent=2))
        elif options["verbosity"]:
            for report in reports:
                self._print_report(report, failures[report.index])
        worst_report = min(reports, key=lambda report: (report.searchable, report.up_to_date))
        if not worst_report.up_to_date:
            hint = _("To bring it up to date, run: manage.py shopsearch_index")
            summary = f"{worst_report.index}: {worst_report.summary}. {hint}"
            raise CommandError(summary, returncode=1 if worst_report.searchable else 2)
        if options["strict"] and (problems := [p for r in reports for p in r.problems]):
            raise CommandError(problems[0])

    def _print_report(self, report: IndexStatus, failures: list[IndexingFailure]) -> None:
        self.stdout.write(f"{report.index}: {report.summary}")
        counts_message = _("%(indexed)s indexed, %(waiting)s waiting, %(failed)s failed")
        fields = [
            (_("Products"), counts_message % asdict(report.counts)),
            (_("Photos waiting"), report.counts.photos_waiting),
            (_("Model"), report.encoder),
            (_("Changing to"), report.next_encoder),
            (_("Device"), report.device),
            (_("Prompt policy"), str(report.policy)),
            (_("Learned from shoppers"), " ".join(report.behavior)),
            (_("Snapshot age"), report.published and timesince(report.published)),
            (_("Workers"), "" if report.has_broker else _("No broker: commands do the work.")),
        ]
        for job in report.jobs:
            if job.state not in ("idle", "done") or job.kind in TRAINING_KINDS:
                progress = f" {job.done:,}/{job.total:,}" if job.total else ""
                fields.append((job.label, f"{job.state_label}{progress}"))
        width = max(len(name) for name, _value in fields)
        for name, value in fields:
            if value:
                self.stdout.write(f"  {name:{width}}  {value}")
        for line in [*report.problems, *failures]:
            self.stdout.write(self.style.WARNING(f"  {line}"))
