"""The GAN matcher: generate an image from a sketch and fit a one-class SVM to its augmentations."""

from collections.abc import Mapping
from typing import TYPE_CHECKING, NamedTuple

import numpy as np
from PIL import Image, ImageOps

from shopsearch.core.arrays import Array, l2_normalize
from shopsearch.core.encoder import Encoder
from shopsearch.core.index.catalog import Catalog
from shopsearch.core.ranking.likelihoods.sketch import SVM_GAMMA
from shopsearch.core.sketch import keys
from shopsearch.core.sketch.encoding import estimate_orientation
from shopsearch.core.sketch.gan.dataset import MARGIN, compute_median_color
from shopsearch.core.sketch.matching import build_sketch_evidence, whiten_queries
from shopsearch.core.sketch.strokes import StrokeSet, compute_bounding_box, extract_strokes
from shopsearch.core.vision.color_and_mask import get_palette
from shopsearch.core.vision.descriptor import build_shape_queries, compute_spatial_descriptor
from shopsearch.core.vision.opencv import cv2

if TYPE_CHECKING:  # This module must not import PyTorch.
    from shopsearch.core.sketch.gan.inference import SketchToImageModel

DISPLAY_SIZE = 256


class SketchRendering(NamedTuple):
    image: Image.Image
    spatial_descriptors: Array  # (augmentations, 10, channels)


def render_sketch(
    image: Image.Image,
    encoding: Mapping[str, Array],
    model: "SketchToImageModel",
    encoder: Encoder,
    catalog: Catalog,
    parameters: Mapping[str, Array],
) -> tuple[Image.Image, dict[str, Array]]:
    """Return the generated image, and `encoding` with the SVM's arrays added."""
    strokes, hint = extract_strokes(image)
    if hint.confidence:
        color = compute_median_color(hint.pixels, hint.mask)
    else:
        color = predict_color(encoding, catalog, parameters)
    generated, descriptors = render_strokes(strokes, color, model, encoder, catalog)
    return generated, {**encoding, **fit_one_class_svm(descriptors, catalog, parameters)}


def render_strokes(
    strokes: StrokeSet,
    color: Array,
    model: "SketchToImageModel",
    encoder: Encoder,
    catalog: Catalog,
) -> SketchRendering:
    is_mirrored, _ = estimate_orientation(strokes, catalog)
    strokes = strokes.mirror() if is_mirrored else strokes
    image = model.generate(strokes, color)
    mask = strokes.render_mask(model.image_size, compute_bounding_box(strokes.aspect_ratio, MARGIN))
    left, top, width, height = cv2.boundingRect(mask)
    crop = image.crop((left, top, left + width, top + height))
    output = encoder.encode_images([image, ImageOps.grayscale(image).convert("RGB"), crop])
    masks = [mask, mask, mask[top : top + height, left : left + width].copy()]
    descriptors = np.stack(list(map(compute_spatial_descriptor, output.patch_tokens, masks)))
    image = image.resize((DISPLAY_SIZE, DISPLAY_SIZE), Image.Resampling.LANCZOS)
    return SketchRendering(ImageOps.mirror(image) if is_mirrored else image, descriptors)


def fit_one_class_svm(
    descriptors: Array, catalog: Catalog, parameters: Mapping[str, Array]
) -> dict[str, Array]:
    from sklearn.svm import OneClassSVM

    # Without centering, every generated image would match the blurriest catalog images.
    queries = build_shape_queries(descriptors - parameters[keys.GENERATED_MEAN])
    svm = OneClassSVM(gamma=SVM_GAMMA, nu=0.8).fit(l2_normalize(whiten_queries(queries, catalog)))
    support_vectors = svm.support_vectors_.astype(np.float16)
    return {keys.SUPPORT_VECTORS: support_vectors, keys.DUAL_COEFFICIENTS: svm.dual_coef_[0]}


def predict_color(
    encoding: Mapping[str, Array], catalog: Catalog, parameters: Mapping[str, Array]
) -> Array:
    """Return the dominant RGB color, (3,) uint8, of the product that best matches `encoding`."""
    if not len(sample := catalog.reference_sample):
        return np.full(3, 128, np.uint8)
    scorer = build_sketch_evidence(encoding, catalog, parameters).build_direct_scorer(catalog)
    lab = get_palette()[sample.color_histograms[scorer(sample)[0].argmax()].argmax()]
    return np.asarray(cv2.cvtColor(lab[None, None], cv2.COLOR_Lab2RGB)[0, 0] * 255, np.uint8)
