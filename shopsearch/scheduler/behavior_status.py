"""Describe what the `BEHAVIOR` job learned from an index's searches, and what it gained."""

from django.utils.translation import gettext as _

from shopsearch.core.dialogue.calibration import MIN_SEARCH_COUNT
from shopsearch.models import IndexState
from shopsearch.serving.behavior import BEHAVIOR_ARTIFACT, BEHAVIOR_FORMAT
from shopsearch.storage.artifacts import get_artifact_entry


def describe_behavior(state: IndexState) -> list[str]:
    """Return one sentence for each learned quantity."""
    entry = get_artifact_entry(state, BEHAVIOR_ARTIFACT, state.encoder_id, BEHAVIOR_FORMAT)
    if not entry:
        return [_("Nothing yet.")]
    meta, values = entry["meta"], {"count": entry["meta"]["search_count"]}
    if not meta["held_out"]:
        values["minimum"] = MIN_SEARCH_COUNT
        message = _("%(count)s finished searches have a pick. Fitting likeness needs %(minimum)s.")
    else:
        values["before"], values["after"] = (f"{value:.1%}" for value in meta["held_out"])
        message = (
            _(
                "Likeness was refitted on %(count)s finished searches. "
                "The probability of a held-out pick rose from %(before)s to %(after)s."
            )
            if meta["accepted"]
            else _(
                "Likeness was left unchanged: on %(count)s finished searches, "
                "a refit gave held-out picks a probability of %(after)s, against %(before)s."
            )
        )
    sentences = [message % values]
    if meta["pick_model"]:
        shares = (f"{value:.0%}" for value in meta["pick_model"]["attention_prior"])
        message = _(
            "Shoppers attend to shape (%(shape)s), colour (%(color)s) and style (%(style)s)."
        )
        sentences.append(message % dict(zip(("shape", "color", "style"), shares, strict=True)))
    if meta["seconds"]:
        costs = ", ".join(f"{kind} {seconds:.0f}" for kind, seconds in meta["seconds"].items())
        sentences.append(_("Seconds per answer: %s.") % costs)
    if outcomes := meta["facet_outcomes"].items():
        rates = ", ".join(f"{name} {counts[0]}/{sum(counts)}" for name, counts in outcomes)
        sentences.append(_("Facet prompts answered: %s.") % rates)
    return sentences
