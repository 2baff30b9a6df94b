"""Which prompt policy is active for an index, and why."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, Literal

from django.utils.translation import gettext as _

from shopsearch.core.dialogue import POLICY_FORMAT
from shopsearch.models import IndexState, Job
from shopsearch.serving.policy import POLICY_ARTIFACT, POLICY_REPORT_ARTIFACT
from shopsearch.storage.artifacts import get_artifact_entry, is_artifact_lost


@dataclass(frozen=True)
class PolicyStatus:
    live: Literal["learned", "rule"]  # The name and values appear in `--json` output.
    reason: str

    def __str__(self) -> str:
        if self.live == "learned":
            summary = _("The learned policy is live.")
        else:
            summary = _("The untrained rule is live.")
        return f"{summary} {self.reason}".strip()


def get_policy_status(state: IndexState, *, check_files: bool = True) -> PolicyStatus:
    policy = get_artifact_entry(state, POLICY_ARTIFACT, state.encoder_id, POLICY_FORMAT)
    report = get_artifact_entry(state, POLICY_REPORT_ARTIFACT, state.encoder_id, POLICY_FORMAT)
    last_outcome = _describe_outcome(report["meta"]) if report else ""
    if policy and not (check_files and is_artifact_lost(policy)):
        reasons = [_describe_acceptance(policy["meta"]), last_outcome]
        return PolicyStatus("learned", " ".join(filter(None, reasons)))
    if policy or (report and not last_outcome):
        reason = _("The learned policy's file is missing or damaged.")
    elif report:
        reason = last_outcome
    elif POLICY_ARTIFACT in state.artifacts or POLICY_REPORT_ARTIFACT in state.artifacts:
        reason = _("The last training was for another encoder or format.")
    elif Job.objects.filter(index=state.name, kind=Job.Kind.POLICY).exclude(finished_at=None):
        reason = _("The last training left no usable policy.")
    else:
        reason = _("Policy training has not finished yet.")
    return PolicyStatus("rule", reason)


def _describe_acceptance(meta: Mapping[str, Any]) -> str:
    if "validation" not in meta:
        return ""
    return _(
        "Its validation score was %(candidate)s, against %(baseline)s for the policy it replaced."
    ) % _format_scores(meta["validation"])


def _describe_outcome(report: Mapping[str, Any]) -> str:
    """Return why the last training activated no policy, or "" if it did."""
    match report["outcome"]:
        case "rejected":
            return _(
                "The last training was rejected: its best validation score was %(candidate)s, "
                "against %(baseline)s for the live policy."
            ) % _format_scores(report["validation"])
        case "too_few_products":
            message = _(
                "The last training was skipped: there are too few products "
                "(%(product_count)s; it needs more than %(page_size)s)."
            )
            return message % report
        case "too_few_photos":
            return _("The last training was skipped: too few products have a readable photo.")
    return ""


def _format_scores(scores: list[float]) -> dict[str, str]:
    """`scores` holds the baseline's mean validation return, then each epoch's."""
    return {"baseline": f"{scores[0]:.4f}", "candidate": f"{max(scores[1:]):.4f}"}
