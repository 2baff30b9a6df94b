"""Encode a sketch, in one forward pass, into the arrays that are stored with its turn."""

from collections.abc import Sequence
from functools import cache

import numpy as np
from PIL import Image

from shopsearch.core.arrays import Array, l2_normalize, softmax
from shopsearch.core.encoder import Encoder
from shopsearch.core.index.catalog import Catalog
from shopsearch.core.sketch import keys
from shopsearch.core.sketch.random_sketches import generate_noise_sketch, generate_random_sketch
from shopsearch.core.sketch.strokes import StrokeSet, compute_bounding_box, extract_strokes
from shopsearch.core.vision import descriptor
from shopsearch.core.vision.color_and_mask import COLOR_BIN_COUNT, compute_color_histogram
from shopsearch.core.vision.opencv import cv2

RANDOM_SKETCH_COUNT, NOISE_SKETCH_COUNT = 8, 4
NOISE_CAPTIONS = ("a scribble", "random lines", "a zigzag line", "an abstract squiggle")
OBJECT_NOUNS = (
    *("a product", "footwear", "clothing", "furniture", "a bag", "an accessory"),
    *("a household object", "a tool", "a device", "a vehicle", "a toy"),
)
# Fitted on the `tune` sketches of the Zappos shoes.
ORIENTATION_LOGIT_SCALE = 4.0
NOISE_THRESHOLD, NOISE_TEMPERATURE = -0.005, 0.007


def encode_sketch(image: Image.Image, encoder: Encoder, catalog: Catalog) -> dict[str, Array]:
    """Raise `InvalidImageError` with the code `blank` if `image` contains no strokes."""
    strokes, hint = extract_strokes(image)
    histogram = np.zeros(COLOR_BIN_COUNT, np.float32)
    if hint.confidence:
        histogram = compute_color_histogram(Image.fromarray(hint.pixels), hint.mask)
    color = {keys.COLOR_HISTOGRAM: histogram, keys.COLOR_CONFIDENCE: np.array(hint.confidence)}
    return encode_strokes(strokes, encoder, catalog) | color


def encode_strokes(strokes: StrokeSet, encoder: Encoder, catalog: Catalog) -> dict[str, Array]:
    """The spatial descriptor and the embedding are centered on the means of random sketches."""
    is_mirrored, orientation_probability = estimate_orientation(strokes, catalog)
    [spatial], [embedding] = _encode_batch([strokes.mirror() if is_mirrored else strokes], encoder)
    references = _get_reference_embeddings(encoder)
    return {
        keys.SPATIAL: (spatial - references.mean_spatial).astype(np.float16),
        keys.EMBEDDING: (embedding - references.mean_embedding).astype(np.float16),
        keys.ORIENTATION_PROBABILITY: np.array(orientation_probability),
        keys.VALID_PROBABILITY: np.array(references.compute_valid_probability(embedding)),
    }


def estimate_orientation(strokes: StrokeSet, catalog: Catalog) -> tuple[bool, float]:
    """Return whether `strokes` mirrors the catalog's usual orientation, and the confidence."""
    if not (shape_mean := catalog.projection.shape_mean).size:
        return False, 0.5
    lines = strokes.render_lines(64, compute_bounding_box(margin=0.04))
    lines = cv2.GaussianBlur(lines, (0, 0), 0.8)
    grad_x, grad_y = cv2.Sobel(lines, cv2.CV_32F, 1, 0), cv2.Sobel(lines, cv2.CV_32F, 0, 1)
    asymmetry = descriptor.compute_asymmetry_descriptor(grad_x, grad_y)
    logit = ORIENTATION_LOGIT_SCALE * float(asymmetry @ descriptor.get_mean_asymmetry(shape_mean))
    return logit < 0, float(softmax(np.array([abs(logit), 0]))[0])


def _encode_batch(sketches: Sequence[StrokeSet], encoder: Encoder) -> tuple[Array, Array]:
    """Return spatial descriptors (n, 10, channels) and embeddings (n, d)."""
    pairs = [(strokes, compute_bounding_box(strokes.aspect_ratio)) for strokes in sketches]
    images = [255 - strokes.render_lines(224, box, line_width=2) for strokes, box in pairs]
    output = encoder.encode_images([Image.fromarray(image).convert("RGB") for image in images])
    masks = [strokes.render_mask(112, box) for strokes, box in pairs]
    descriptors = map(descriptor.compute_spatial_descriptor, output.patch_tokens, masks)
    return np.stack(list(descriptors)), output.embeddings


class _ReferenceEmbeddings:
    """One encoder's embeddings of random sketches, noise sketches and their captions."""

    def __init__(self, encoder: Encoder) -> None:
        rng = np.random.default_rng(0)
        sketches = [generate_random_sketch(rng) for _ in range(RANDOM_SKETCH_COUNT)]
        descriptors, embeddings = _encode_batch(sketches, encoder)
        self.mean_spatial, self.mean_embedding = descriptors.mean(axis=0), embeddings.mean(axis=0)
        sketches = [generate_noise_sketch(rng, style) for style in range(NOISE_SKETCH_COUNT)]
        self._noise_image = l2_normalize(_encode_batch(sketches, encoder)[1].mean(axis=0))
        self._noise_text = encoder.encode_texts(NOISE_CAPTIONS).mean(axis=0)
        self._object_texts = encoder.encode_texts([f"a sketch of {noun}" for noun in OBJECT_NOUNS])

    def compute_valid_probability(self, embedding: Array) -> float:
        """Return the probability that `embedding` is of an object and not of noise."""
        image_score = (embedding - self.mean_embedding) @ self._noise_image
        text_score = embedding @ self._noise_text - (self._object_texts @ embedding).max()
        logit = (NOISE_THRESHOLD - image_score - text_score) / NOISE_TEMPERATURE
        return float(softmax(np.array([logit, 0]))[0])


_get_reference_embeddings = cache(_ReferenceEmbeddings)
