"""Encode, match and render sketches with the trained artifacts of an index, if it has any."""

from collections.abc import Mapping
from hashlib import sha256

from PIL import Image

from shopsearch.conf import settings
from shopsearch.core.arrays import Array
from shopsearch.core.encoder import get_encoder
from shopsearch.core.index.catalog import Catalog
from shopsearch.core.ranking.likelihoods import SketchEvidence
from shopsearch.core.sketch import keys
from shopsearch.core.sketch.encoding import encode_sketch
from shopsearch.core.sketch.matching import build_sketch_evidence
from shopsearch.core.sketch.rendering import render_sketch
from shopsearch.core.vision.features import IMAGE_FEATURE_FORMAT
from shopsearch.index import ProductIndex
from shopsearch.storage import artifacts

# The format of a sketch turn's encoding and of the artifacts below.
SKETCH_FORMAT = 100 * IMAGE_FEATURE_FORMAT + 1
MATCHER_ARTIFACT = "sketch"
GENERATOR_ARTIFACT = "sketch generator"  # Separate, so that only rendering processes load it.
SAMPLES_ARTIFACT = "sketch sheet"


def get_encoding_version(catalog: Catalog) -> str:
    """Independent of training, because `build_evidence` applies the learned parameters."""
    return f"{catalog.encoder_id} {SKETCH_FORMAT}"


def encode_sketch_image(catalog: Catalog, image: Image.Image) -> dict[str, Array]:
    """Raise `InvalidImageError` with code "blank" if `image` has no strokes."""
    return encode_sketch(image, get_encoder(catalog.encoder_id, settings.DEVICE), catalog)


def build_evidence(
    index: ProductIndex, catalog: Catalog, encoding: Mapping[str, Array]
) -> SketchEvidence:
    matcher = load_artifact(index, catalog, MATCHER_ARTIFACT)
    digest = sha256(b"".join(encoding[name].tobytes() for name in sorted(encoding))).digest()
    # Scores are cached by evidence identity, so later turns must receive the same instance.
    return catalog.reference_sample.cache.get_or_compute(
        ("sketch", digest, matcher and matcher.version),
        lambda: build_sketch_evidence(encoding, catalog, matcher.arrays if matcher else None),
    )


def can_render(index: ProductIndex, catalog: Catalog) -> bool:
    matcher = load_artifact(index, catalog, MATCHER_ARTIFACT)
    return matcher is not None and keys.GENERATED_WEIGHT in matcher.arrays


def render_image(
    index: ProductIndex, catalog: Catalog, image: Image.Image, encoding: Mapping[str, Array]
) -> tuple[Image.Image, dict[str, Array]] | None:
    """Return the generated image and the extended encoding, or None if no GAN is trained."""
    if not can_render(index, catalog):
        return None
    matcher = load_artifact(index, catalog, MATCHER_ARTIFACT)
    generator = load_artifact(index, catalog, GENERATOR_ARTIFACT)
    if matcher is None or generator is None:
        return None

    from shopsearch.core.sketch.gan.inference import SketchToImageModel  # Imports torch.

    encoder = get_encoder(catalog.encoder_id, settings.DEVICE)
    model = catalog.base.cache.get_or_compute_versioned(
        GENERATOR_ARTIFACT,
        generator.version,
        lambda: SketchToImageModel(generator.arrays, encoder.device),
    )
    return render_sketch(image, encoding, model, encoder, catalog, matcher.arrays)


def load_artifact(index: ProductIndex, catalog: Catalog, kind: str) -> artifacts.Artifact | None:
    return artifacts.load_artifact(index, kind, catalog.encoder_id, SKETCH_FORMAT)
