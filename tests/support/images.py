import io
from pathlib import Path

# Samples for formats that the project only decodes, encoded once from synthetic images.
DATA_DIRECTORY = Path(__file__).parents[1] / "data"


def encode_image(image, format="PNG", **options):
    """Return `image` as the bytes of a file in `format`."""
    file = io.BytesIO()
    image.save(file, format, **options)
    return file.getvalue()
