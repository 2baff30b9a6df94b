from argparse import ArgumentParser
from typing import Any

from django.core.management.base import CommandError
from django.utils.translation import gettext as _

from shopsearch.index import ProductIndex
from shopsearch.jobs.queue import TRAINING_KINDS
from shopsearch.management.base import IndexCommand
from shopsearch.models import Job, TopicModel
from shopsearch.scheduler.behavior_status import describe_behavior
from shopsearch.scheduler.dispatch import run_until_finished
from shopsearch.scheduler.policy_status import get_policy_status
from shopsearch.scheduler.reconcile import check_models, check_snapshot
from shopsearch.serving.behavior import BEHAVIOR_ARTIFACT
from shopsearch.serving.catalog_cache import get_catalog
from shopsearch.serving.policy import POLICY_ARTIFACT
from shopsearch.serving.sketch_models import MATCHER_ARTIFACT
from shopsearch.storage.index_state import load_index_state


class Command(IndexCommand):
    help = "Train the models named, or all of them. Returns when done; resumes if interrupted."

    def add_arguments(self, parser: ArgumentParser) -> None:
        super().add_arguments(parser)
        parser.add_argument("kinds", nargs="*", metavar="|".join(TRAINING_KINDS))

    def handle(self, *args: Any, **options: Any) -> None:
        if unknown_kinds := [kind for kind in options["kinds"] if kind not in TRAINING_KINDS]:
            raise CommandError(
                _("There is no model called %(name)s. Choose from: %(kinds)s.")
                % {"name": unknown_kinds[0], "kinds": ", ".join(TRAINING_KINDS)}
            )
        for index in self.get_indexes(options):
            check_snapshot(index)
            check_models(index)
            if load_index_state(index).snapshot_error:
                with self.show_progress(options) as on_progress:
                    run_until_finished(index, Job.Kind.SNAPSHOT, on_progress)
            get_catalog(index)
            for kind in TRAINING_KINDS:
                if kind in (options["kinds"] or TRAINING_KINDS):
                    previous_artifacts = load_index_state(index).artifacts
                    with self.show_progress(options) as on_progress:
                        run_until_finished(index, kind, on_progress)
                    if options["verbosity"]:
                        self.stdout.write(_describe_result(index, kind, previous_artifacts))


def _describe_result(index: ProductIndex, kind: str, previous_artifacts: dict[str, Any]) -> str:
    """Report "trained" only if this run produced the active model."""
    state = load_index_state(index)

    def was_replaced(artifact_kind: str) -> bool:
        return state.artifacts.get(artifact_kind) != previous_artifacts.get(artifact_kind)

    if kind == Job.Kind.POLICY:
        is_active, detail = was_replaced(POLICY_ARTIFACT), str(get_policy_status(state))
    elif kind == Job.Kind.BEHAVIOR:
        is_active = state.artifacts[BEHAVIOR_ARTIFACT]["meta"]["accepted"]
        detail = " ".join(describe_behavior(state))
    elif kind == Job.Kind.SKETCH:
        is_active = was_replaced(MATCHER_ARTIFACT)
        detail = "" if is_active else _("No product has a readable photo.")
    else:
        models = TopicModel.objects.filter(topic__index=index.name, encoder_id=state.encoder_id)
        is_active = models.filter(topic__enabled=True).exists()
        detail = "" if is_active else _("No enabled attribute or concept could be fitted.")
    if is_active:
        summary = _("%(index)s: trained %(kind)s.")
    else:
        summary = _("%(index)s: no new %(kind)s model went live.")
    return f"{summary % {'index': index.name, 'kind': kind}} {detail}".strip()
