"""The Sketch samples page: the sketch models' output and accuracy on held-out products."""

from datetime import datetime
from typing import Any

from django.contrib import admin
from django.http import Http404, HttpRequest, HttpResponse
from django.urls import URLPattern
from django.utils.translation import gettext as _
from PIL import Image

from shopsearch.admin.base import PageAdmin
from shopsearch.core.sketch import keys
from shopsearch.exceptions import IndexNotReadyError
from shopsearch.index import ProductIndex, find_index, get_indexes
from shopsearch.models import SketchSheet
from shopsearch.serving.catalog_cache import get_catalog
from shopsearch.serving.sketch_models import MATCHER_ARTIFACT, SAMPLES_ARTIFACT, load_artifact
from shopsearch.storage.artifacts import Artifact


@admin.register(SketchSheet)
class SketchSamplesAdmin(PageAdmin):
    def get_urls(self) -> list[URLPattern]:
        route = self.build_route("<str:name>/<int:sample_index>.jpg", self.sample_view, "sample")
        return [*super().get_urls(), route]

    def changelist_view(self, request: HttpRequest, extra_context: Any = None) -> HttpResponse:
        title, sections = _("Sketch samples"), [_build_section(index) for index in get_indexes()]
        return self.render_page(request, "sketch_samples.html", title, sections=sections)

    def sample_view(self, request: HttpRequest, name: str, sample_index: int) -> HttpResponse:
        """Return the product image, its sketch and the generated image, side by side."""
        samples = _find_artifact(index, SAMPLES_ARTIFACT) if (index := find_index(name)) else None
        if samples is None or sample_index >= len(samples.arrays[keys.SAMPLES]):
            raise Http404
        images = samples.arrays[keys.SAMPLES][sample_index]
        pixels = images.swapaxes(0, 1).reshape(images.shape[1], -1, 3)
        response = HttpResponse(content_type="image/jpeg")
        Image.fromarray(pixels).save(response, "JPEG", quality=90)  # type: ignore[arg-type]
        return response


def _find_artifact(index: ProductIndex, kind: str) -> Artifact | None:
    try:
        return load_artifact(index, get_catalog(index), kind)
    except IndexNotReadyError:
        return None


def _build_section(index: ProductIndex) -> dict[str, Any]:
    samples = _find_artifact(index, SAMPLES_ARTIFACT)
    matcher = _find_artifact(index, MATCHER_ARTIFACT)
    if samples is None or matcher is None or keys.RANKS not in matcher.arrays:
        return {"name": index.name}
    all_ranks, ratio = matcher.arrays[keys.RANKS], float(matcher.arrays[keys.GENERATED_WEIGHT])
    labels = (_("Direct matching"), _("Generated picture"), _("Both"))
    weights = (1 / (1 + ratio), ratio / (1 + ratio), 1)
    return {
        "name": index.name,
        "trained_at": datetime.fromisoformat(samples.meta["trained"]),
        "image_size": samples.meta["side"],
        "step_count": samples.meta["steps"],
        "product_count": samples.meta["among"],
        "sample_indexes": range(len(samples.arrays[keys.SAMPLES])),
        "held_out_count": all_ranks.shape[1],
        "matchers": [
            (label, 100 * weight, 100 * (ranks == 1).mean(), 100 * (ranks <= 10).mean())
            for label, weight, ranks in zip(labels, weights, all_ranks, strict=True)
        ],
    }
