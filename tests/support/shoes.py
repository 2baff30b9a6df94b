"""Synthetic shoes with their rendered images and precomputed image features."""

from dataclasses import dataclass
from hashlib import sha256

from django.core.files.base import ContentFile
from django.core.files.storage import default_storage
from django.utils import timezone
from PIL import Image

from catalog.models import Photo, Product
from catalog.synthetic_shoes import Shoe
from shopsearch.core.index.snapshot import Document, Offer
from shopsearch.core.vision.features import IMAGE_FEATURE_FORMAT
from shopsearch.models import EncodedImage


@dataclass(frozen=True)
class RenderedShoe:
    """One color variant. Other attributes delegate to `shoe`, as in `shoes[0].heel`."""

    shoe: Shoe
    image: Image.Image
    png: bytes
    features: bytes

    def __getattr__(self, name):
        return getattr(object.__getattribute__(self, "shoe"), name)

    @property
    def documents(self):
        """One document per size, with the ID `<shoe id>-<size>`."""
        facets = {
            "category": [self.category],
            "brand": [self.brand],
            "color": [self.color.capitalize()],
            "material": [self.material.capitalize()],
        }
        return [
            Document(
                f"{self.id}-{size}",
                self.group,
                self.title,
                self.description,
                facets=facets | {"size": [size]},
                offers={"": Offer(float(self.price), size not in self.sold_out)},
                image_features=[self.features],
            )
            for size in self.sizes
        ]

    @property
    def product_id(self):
        """The ID of the first size that is in stock."""
        return next(document.id for document in self.documents if document.offers[""].in_stock)


def save_shoe(shoe, encoder):
    """Create the shoe's products, and store its features so that indexing encodes nothing."""
    name = default_storage.save(f"photos/{shoe.id}.png", ContentFile(shoe.png))
    products = Product.objects.bulk_create(
        Product(
            id=document.id,
            group=document.group_key,
            title=document.title,
            description=document.text,
            price=shoe.price,
            stock=12 if document.offers[""].in_stock else 0,
            facets=document.facets,
        )
        for document in shoe.documents
    )
    Photo.objects.bulk_create(Photo(product=product, image=name) for product in products)
    EncodedImage.objects.get_or_create(
        digest=sha256(shoe.png).hexdigest(),
        encoder_id=encoder.model_id,
        format=IMAGE_FEATURE_FORMAT,
        defaults={"features": shoe.features, "encoded_at": timezone.now()},
    )
