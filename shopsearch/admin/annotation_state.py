"""Build the JSON state that annotation.js renders after each answer."""

from typing import Any

from django.db.models import Count, Sum
from django.template.defaultfilters import floatformat
from django.utils.translation import gettext as _
from django.utils.translation import ngettext

from shopsearch.admin.formatting import format_reliability
from shopsearch.admin.products import build_card
from shopsearch.annotation.assignments import AnnotationSession, get_total_cost
from shopsearch.annotation.sampling import QuerySampler
from shopsearch.exceptions import IndexNotReadyError
from shopsearch.jobs.backends import get_job_backend
from shopsearch.models import TopicModel
from shopsearch.serving.catalog_cache import get_catalog

# If a worker's model lags by more answers than this, the web process refits it.
MAX_WORKER_LAG = 10


def build_annotation_state(
    session: AnnotationSession, *, include_all_annotators: bool
) -> dict[str, Any]:
    """The client requests a refit if "fit" is true, and polls if "wait" or "behind" is."""
    try:
        catalog = get_catalog(session.index)
    except IndexNotReadyError as error:
        return {"products": [], "message": error.cause, "wait": True}
    model = session.topic.topic_models.filter(encoder_id=catalog.encoder_id).first()
    if model is None:
        message = _("Getting ready. It takes at least three products with photos.")
        return {"products": [], "message": message, "wait": True, "fit": True}

    sampler = QuerySampler(session.index, catalog, model, session.annotator)
    products, aggregator = session.assign_next_item(sampler), sampler.aggregator
    is_within_budget = session.is_within_budget()
    answer_lag = abs(aggregator.answer_count - model.answer_count)
    answer_lag = answer_lag or int(aggregator.checksum != model.checksum)
    message = ""
    if not is_within_budget:
        message = _("The budget is spent.")
    elif not session.annotator.trusted:
        message = _("Your answers are not being used at present.")
    elif sampler.has_better_annotator and not products:
        message = _("A colleague is answering these just now. Try another topic, or wait.")
    elif not products:
        message = _("There is nothing left to ask you.")
    cards = [build_card(session.index, id_, product) for id_, product in products.items()]
    return {
        "products": [
            {"id": card.id, "title": card.title, "image": card.image and f"{card.image}&large"}
            for card in cards
        ],
        "message": message,
        "wait": is_within_budget and not products,
        "fit": answer_lag > (MAX_WORKER_LAG if get_job_backend().has_workers else 0),
        "behind": answer_lag > 0,
        "undo": session.get_last_judgement() is not None,
        "statistics": _format_statistics(model, aggregator.answer_count),
        "advice": _("More answers have stopped helping.") if model.converged else "",
        "annotators": _build_annotator_rows(sampler, include_all_annotators),
    }


def _format_statistics(model: TopicModel, answer_count: int) -> dict[str, str]:
    accuracy = _("Not known yet")
    if model.accuracy is not None:
        message = ngettext(
            "%(share)s of %(count)s answer", "%(share)s of %(count)s answers", model.held_out_count
        )
        accuracy = message % {"share": f"{model.accuracy:.0%}", "count": model.held_out_count}
    cost = floatformat(get_total_cost(model.topic), -2)
    if (budget := model.topic.budget) is not None:
        cost = _("%(cost)s of %(budget)s") % {"cost": cost, "budget": floatformat(budget, -2)}
    return {"answers": str(answer_count), "accuracy": accuracy, "cost": cost}


def _build_annotator_rows(sampler: QuerySampler, include_all_annotators: bool) -> list[list[str]]:
    """Return [name, reliability, answer count, cost] rows."""
    judgements = sampler.model.topic.judgements.filter(annotator__trusted=True)
    if not include_all_annotators:
        judgements = judgements.filter(annotator=sampler.annotator)
    totals = judgements.values_list("annotator", "annotator__name").order_by("annotator__name")
    estimate, rows = sampler.estimate, []
    for pk, name, answer_count, cost in totals.annotate(Count("answer"), Sum("cost")):
        i = sampler.aggregator.annotator_indices.get(pk)
        stats = (0, 0) if i is None else (estimate.reliability[i], estimate.overlap_counts[i])
        rows.append([name, format_reliability(*stats), str(answer_count), floatformat(cost, -2)])
    return rows
