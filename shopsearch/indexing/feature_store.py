"""Compute the features of each distinct image once, across all files, products and workers."""

import logging
import time
from collections.abc import Mapping
from datetime import datetime

from celery.exceptions import SoftTimeLimitExceeded
from django.db.models import Q
from django.utils import timezone
from PIL import Image

from shopsearch.core.encoder import Encoder
from shopsearch.core.vision.features import IMAGE_FEATURE_FORMAT, extract_image_features
from shopsearch.index import ProductIndex
from shopsearch.jobs.leases import reap_dead_leases, verify_lease
from shopsearch.models import EncodedImage, Lease
from shopsearch.storage.index_state import lock_index_state, open_transaction

logger = logging.getLogger(__name__)


def ensure_features(
    index: ProductIndex,
    lease: Lease,
    encoder: Encoder,
    images: Mapping[str, Image.Image],
    since: datetime | None = None,
) -> dict[str, str]:
    """Encode the `images` (by digest) not encoded since `since`. Return the errors by digest."""
    version = {"encoder_id": encoder.model_id, "format": IMAGE_FEATURE_FORMAT}
    rows = EncodedImage.objects.filter(**version)
    is_current = Q(encoded_at__gte=since) if since else Q(encoded_at__isnull=False)
    errors: dict[str, str] = {}
    while True:
        stored_digests = rows.filter(is_current, digest__in=images).values_list("digest", flat=True)
        if not (digests := sorted(images.keys() - set(stored_digests) - errors.keys())):
            return errors
        with lock_index_state(index):
            verify_lease(lease)
            new_rows = [EncodedImage(digest=digest, **version) for digest in digests]
            EncodedImage.objects.bulk_create(new_rows, ignore_conflicts=True)
            # Row locks exclude a worker of another index that has the same image.
            stale_rows = rows.filter(digest__in=digests).exclude(is_current).order_by("digest")
            batch = [r for r in stale_rows.select_for_update().defer("features") if not r.lease_id]
            EncodedImage.objects.filter(id__in=[row.id for row in batch]).update(lease=lease)
        if not batch:  # Another worker is encoding the same content from a different file.
            time.sleep(0.1)
            reap_dead_leases()
            continue
        results = _encode_batch(encoder, [images[row.digest] for row in batch])
        logger.info("Encoded %d images on %s.", len(batch), encoder.device)
        with open_transaction():
            for row, result in zip(batch, results, strict=True):
                stored_row = EncodedImage.objects.filter(id=row.id)
                if isinstance(result, bytes):
                    stored_row.update(lease=None, features=result, encoded_at=timezone.now())
                else:
                    stored_row.update(lease=None)
                    errors[row.digest] = f"The photo could not be encoded: {result!r}"


def _encode_batch(encoder: Encoder, images: list[Image.Image]) -> list[bytes | Exception]:
    """Return each image's features, or the exception that encoding it alone raised."""
    try:
        return list(extract_image_features(encoder, images))
    except SoftTimeLimitExceeded:
        raise
    except Exception as error:
        # If a blank image also fails, the encoder is at fault: let that exception propagate.
        extract_image_features(encoder, [Image.new("RGB", (64, 64), "gray")])
        if len(images) == 1:
            return [error]
    return [result for image in images for result in _encode_batch(encoder, [image])]
