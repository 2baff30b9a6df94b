"""Import the synthetic shoes as the example shop's catalog."""

import io
from pathlib import Path

from django.conf import settings

from catalog.importer.image_store import store_image
from catalog.importer.progress import track_progress
from catalog.importer.records import ParsedCatalog, ProductRecord
from catalog.importer.writer import save_products
from catalog.synthetic_shoes import Shoe, generate_shoes, render_shoe

IMAGE_SIDE_PIXELS = 720


def import_synthetic_shoes(shoe_count: int = 300, show_progress: bool = False) -> None:
    shoes = generate_shoes(shoe_count)
    storage_names = {}
    for shoe in track_progress(shoes, "Rendering", shoe_count, show_progress):
        buffer = io.BytesIO()
        render_shoe(shoe, IMAGE_SIDE_PIXELS).save(buffer, "JPEG", quality=93, subsampling=0)
        storage_names[shoe.id] = store_image(buffer.getvalue())
    records = [_build_record(shoe, size) for shoe in shoes for size in shoe.sizes]
    save_products(ParsedCatalog(Path(), records), storage_names, hide_missing=False)


def _build_record(shoe: Shoe, size: str) -> ProductRecord:
    return ProductRecord(
        id=f"{shoe.id}-{size}",
        group=shoe.group,
        title=shoe.title,
        description=shoe.description,
        price=shoe.price,
        currency=settings.SHOP_CURRENCY,
        stock=0 if size in shoe.sold_out else 12,
        facets={
            "category": [shoe.category],
            "brand": [shoe.brand],
            "color": [shoe.color.capitalize()],
            "material": [shoe.material.capitalize()],
            "size": [size],
        },
        image_sources=[shoe.id],
    )
