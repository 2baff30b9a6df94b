import io

import pytest
from django.core.management import call_command
from PIL import Image

from catalog.importer.readers.base import read_catalog
from catalog.importer.records import ImportOptions
from tests.support import images


@pytest.fixture
def encode_image():
    def encode(color="red", image_format="JPEG", size=(40, 30), **options):
        return images.encode_image(Image.new("RGB", size, color), image_format, **options)

    return encode


@pytest.fixture
def write_file(tmp_path):
    """Return a function that writes a file to a dedicated catalog directory."""
    (tmp_path / "export").mkdir()

    def write(content, name="products.csv"):
        path = tmp_path / "export" / name
        path.parent.mkdir(exist_ok=True, parents=True)
        path.write_bytes(content if isinstance(content, bytes) else content.encode())
        return path

    return write


@pytest.fixture
def parse_catalog(write_file):
    return lambda text, name="products.csv", **options: read_catalog(
        write_file(text, name), ImportOptions(**options)
    )


@pytest.fixture
def run_import(db, shop_directory):
    """Return a function that runs `import_catalog` and returns its stdout and stderr."""

    def run(path, *options):
        output = io.StringIO()
        call_command("import_catalog", str(path), *options, stdout=output, stderr=output)
        return output.getvalue()

    return run
