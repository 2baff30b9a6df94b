from argparse import ArgumentParser
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Any

from django.core.exceptions import ValidationError
from django.core.management.base import CommandError
from django.db.models import Count
from django.utils.translation import gettext as _

from shopsearch.annotation import csv_io, topics
from shopsearch.annotation.csv_io import InvalidJudgementFileError, JudgementRow
from shopsearch.annotation.loaders import build_attribute, get_attribute_labels
from shopsearch.csv_utils import write_csv
from shopsearch.index import ProductIndex, get_index
from shopsearch.management.base import IndexCommand
from shopsearch.models import Job, Topic, TopicModel
from shopsearch.scheduler.dispatch import run_until_finished
from shopsearch.serving.catalog_cache import get_catalog
from shopsearch.storage.index_state import load_index_state, open_transaction


class Command(IndexCommand):
    help = "List or set the attributes, import or export judgements, and export products' scores."

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument("--index", metavar="NAME", help="Default: the first registered index.")
        parser.add_argument(
            "words", nargs="*", metavar="WORD", help="Enable these attributes; disable the others."
        )
        file_options = {
            "--pairs": "Import a CSV with the columns attribute, first, second and answer.",
            "--scores": "Write a CSV of each product's ID and scores.",
            "--export": "Write a CSV of all judgements, which --pairs can import.",
        }
        for option, help_text in file_options.items():
            parser.add_argument(option, type=Path, metavar="FILE", help=help_text)

    def handle(self, *args: Any, **options: Any) -> None:
        index, keys = get_index(options["index"]), options["words"]
        paths = [
            Path(options[name]).resolve() for name in ("pairs", "scores", "export") if options[name]
        ]
        if len(set(paths)) < len(paths):
            raise CommandError(_("--pairs, --scores and --export must be different files."))
        try:
            rows = _read_judgements(Path(options["pairs"])) if options["pairs"] else []
            with open_transaction():
                topics.sync_declared_attributes(index)
                if keys:
                    topics.set_enabled_attributes(index, keys)
                csv_io.import_judgements(index, rows, enable_attributes=not keys)
        except InvalidJudgementFileError as error:
            raise CommandError(f"{options['pairs']}: {error}") from error
        except ValidationError as error:
            raise CommandError(_("Invalid attribute name: %s") % error.messages[0]) from error

        has_snapshot = bool(load_index_state(index).snapshot)
        if has_snapshot and (rows or keys or options["scores"]):
            run_until_finished(index, Job.Kind.ATTRIBUTES)
        if options["export"]:
            all_topics = Topic.objects.filter(index=index.name)
            _write_rows(Path(options["export"]), csv_io.iter_judgement_rows(all_topics))
        if options["scores"]:
            _write_rows(Path(options["scores"]), csv_io.iter_score_rows(get_catalog(index)))
        if options["verbosity"]:
            if rows:
                self._print_import_summary(index, rows, has_snapshot)
            self._print_attributes(index)

    def _print_import_summary(
        self, index: ProductIndex, rows: list[JudgementRow], has_snapshot: bool
    ) -> None:
        self.stdout.write(_("Judgements loaded: %s.") % f"{len(rows):,}")
        if not has_snapshot:
            return
        catalog = get_catalog(index)
        product_ids = {id_ for row in rows for id_ in (row.first, row.second) if id_}
        unindexed_ids = {id_ for id_ in product_ids if catalog.get_row(id_) is None}
        if unused_rows := [row for row in rows if unindexed_ids & {row.first, row.second}]:
            warning = _(
                "%(count)s of them name a product that is not indexed, such as %(id)s on line "
                "%(line)s. They are kept, and count once it is."
            )
            row = unused_rows[0]
            example_id = min(unindexed_ids & {row.first, row.second})
            params = {"count": f"{len(unused_rows):,}", "id": example_id, "line": row.line_number}
            self.stdout.write(self.style.WARNING(warning % params))

    def _print_attributes(self, index: ProductIndex) -> None:
        all_topics = topics.get_attribute_topics(index).order_by("pk")
        encoder_id = load_index_state(index).encoder_id
        models = TopicModel.objects.filter(topic__index=index.name, encoder_id=encoder_id)
        models_by_topic = {model.topic_id: model for model in models}
        labels = get_attribute_labels(index)
        table = [[_("attribute"), _("reliability"), _("answers"), _("held out"), _("wording")]]
        enabled_topics = all_topics.filter(enabled=True)
        for topic in enabled_topics.annotate(answer_count=Count("judgements__answer")):
            model = models_by_topic.get(topic.pk)
            attribute = build_attribute(topic, model)
            accuracy = f"{model.accuracy:.1%}" if model and model.accuracy is not None else "-"
            reliability = f"{attribute.reliability:.2f}" if attribute else "-"
            label = " / ".join(labels[topic.key])
            table.append([topic.key, reliability, f"{topic.answer_count:,}", accuracy, label])
        if len(table) == 1:
            self.stdout.write(_("No attribute is enabled. Pass some, or run shopsearch_index."))
        else:
            widths = [max(map(len, column)) for column in zip(*table, strict=True)]
            for row in table:
                self.stdout.write("  ".join(map(str.ljust, row, widths, strict=False)).rstrip())
        if disabled_keys := all_topics.filter(enabled=False).values_list("key", flat=True):
            self.stdout.write(_("Switched off: %s") % ", ".join(disabled_keys))


def _read_judgements(path: Path) -> list[JudgementRow]:
    try:
        return csv_io.parse_judgements(path.read_text("utf-8-sig"))
    except UnicodeDecodeError as error:
        message = _("It is not UTF-8 text. Save it as “CSV UTF-8”.")
        raise InvalidJudgementFileError(message) from error


def _write_rows(path: Path, rows: Iterable[Sequence[object]]) -> None:
    with path.open("w", newline="", encoding="utf-8") as file:
        write_csv(file, rows)
