"""Look up, create and requeue the `SourceImage` rows of image files."""

from collections.abc import Collection, Iterable

from shopsearch.index import ProductIndex
from shopsearch.models import SourceImage

type FileKey = tuple[str, str]  # model field label, file name


def get_images(index: ProductIndex, keys: Collection[FileKey]) -> dict[FileKey, SourceImage]:
    images = SourceImage.objects.filter(index=index.name, name__in={name for _, name in keys})
    return {key: image for image in images if (key := (image.field, image.name)) in keys}


def get_or_create_images(
    index: ProductIndex, keys: set[FileKey], *, high_priority: bool
) -> dict[FileKey, SourceImage]:
    images = get_images(index, keys)
    if high_priority:
        unread_ids = [image.id for image in images.values() if image.read_at is None]
        SourceImage.objects.filter(id__in=unread_ids).update(high_priority=True)
    new_images = SourceImage.objects.bulk_create(
        SourceImage(index=index.name, field=field, name=name, high_priority=high_priority)
        for field, name in sorted(keys - images.keys())
    )
    return images | {(image.field, image.name): image for image in new_images}


def requeue_images(images: Iterable[SourceImage], *, high_priority: bool) -> None:
    """Also clears `lease`, so that a worker discards any result from the previous content."""
    rows = SourceImage.objects.filter(id__in=[image.id for image in images])
    rows.update(pending=True, high_priority=high_priority, lease=None)
