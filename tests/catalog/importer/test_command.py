import pytest
from django.core.management import CommandError
from PIL import Image

from catalog.importer.synthetic_catalog import import_synthetic_shoes
from catalog.models import Photo, Product
from shopsearch.index import get_index
from shopsearch.models import Change


def test_reimport_updates_products_without_duplicates(write_file, encode_image, run_import):
    write_file(encode_image("red"), "a.jpg")
    write_file(encode_image("blue"), "images/b.jpg")
    run_import(write_file('id,title,price,images\na,A,5,"a.jpg,/b.jpg"\nb,B,6,b.jpg\nc,C,7,\n'))
    assert Photo.objects.count() == 3
    Change.objects.all().delete()

    output = run_import(
        write_file("id,title,price,images\na,A,5,b.jpg\nb,B,6,b.jpg\nc,C,8,\nd,D,1,\n")
    )

    assert "1 added, 2 updated, 1 unchanged" in output
    assert dict(Product.objects.values_list("id", "price")) == {"a": 5, "b": 6, "c": 8, "d": 1}
    assert len({photo.image.name for photo in Photo.objects.all()}) == 1
    assert set(Change.objects.values_list("key", flat=True)) == {"a", "c", "d"}


def test_fields_without_a_source_column_are_not_updated(write_file, run_import):
    unchanged_fields = {
        "price": 5,
        "stock": 3,
        "is_public": False,
        "group": "g",
        "facets": {"size": ["39"]},
    }
    Product.objects.create(id="a", title="Old", **unchanged_fields)
    run_import(write_file("id,title\na,New\n"))
    assert Product.objects.values("title", *unchanged_fields).get() == {
        "title": "New",
        **unchanged_fields,
    }


def test_product_split_into_variants_is_not_duplicated(write_file, run_import):
    header = "Handle,Title,Option1 Name,Option1 Value\n"
    run_import(write_file(f"{header}cap,Cap,Size,S\nhat,Hat,Size,S\n"))
    run_import(write_file(f"{header}cap,Cap,Size,S\ncap,,,M\n"))
    assert {product.id for product in get_index().get_queryset()} == {"cap-s", "cap-m", "hat"}


def test_hide_missing_is_rejected_if_rows_were_skipped(write_file, run_import):
    run_import(write_file("id,title,price\na,A,1\nb,B,1\n"))
    with pytest.raises(CommandError, match="skipped"):
        run_import(write_file("id,title,price\na,A,1\nb,B,oops\n"), "--hide-missing")
    assert get_index().get_queryset().count() == 2
    run_import(write_file("id,title,price\na,A,1\n"), "--hide-missing")
    assert get_index().get_queryset().get().id == "a"


def test_parse_error_leaves_database_unchanged(write_file, run_import):
    run_import(write_file("id,title\na,A\n"))
    with pytest.raises(CommandError, match="Nothing was imported"):
        run_import(write_file(b"id,title\na,Changed\n" + b"b,B\n" * 9000 + b"c,\xff\n"))
    assert Product.objects.get().title == "A"


def test_large_import_has_bounded_query_count(
    write_file, run_import, django_assert_max_num_queries
):
    path = write_file("id,title\n" + "".join(f"p{index},Shoe\n" for index in range(2000)))
    with django_assert_max_num_queries(80):
        run_import(path)
    assert Change.objects.filter(high_priority=False).count() == 2000


def test_image_directory_is_imported_as_catalog(write_file, encode_image, run_import):
    exif = Image.Exif()
    exif[0x0112] = 6
    write_file(encode_image(exif=exif), "Boots/red_boot.JPG")
    write_file(encode_image("blue", "TIFF"), "Hats/red_boot.tif")
    write_file(encode_image("green", "PNG"), "plain")
    write_file("not a product", "notes.txt")
    run_import(write_file("", ".DS_Store").parent)

    assert set(Product.objects.values_list("id", "title")) == {
        ("red_boot", "Red boot"),
        ("Hats/red_boot.tif", "Red boot"),
        ("plain", "Plain"),
    }
    boot = Product.objects.get(id="red_boot")
    assert boot.facets == {"category": ["Boots"]}
    with Image.open(boot.photos.get().image.path) as stored:
        assert (stored.size, dict(stored.getexif())) == ((30, 40), {})
    assert not Photo.objects.filter(image__endswith=".tif").exists()


def test_shoe_attributes_are_declared_only_for_shoe_catalogs(write_file, run_import):
    run_import(write_file("id,title,category\na,Oak table,Furniture\nb,Boot rack,\nc,Lamp,\n"))
    assert not get_index().get_attributes()
    import_synthetic_shoes(3)
    assert "pointy" in get_index().get_attributes()


def test_column_option_maps_headings_and_report_lists_them(write_file, run_import):
    path = write_file(
        "Kod,Nazwa,Price,Cena (PLN),Status,Ukryty,Barwa,Notatki,Description\n"
        "a,Kubek,1,12,active,1,Red,x,Private\n"
    )
    with pytest.raises(CommandError, match=r"--column NAME=title.*Nazwa"):
        run_import(path)
    overrides = [
        "kod=id",
        "Nazwa=title",
        "Cena (PLN)=price",
        "Ukryty=hidden",
        "Barwa=color",
        "Description=ignore",
    ]

    output = run_import(path, *(f"--column={override}" for override in overrides))

    fields = ["id", "title", "price", "currency", "is_public", "facets", "description"]
    expected = ("a", "Kubek", 12, "PLN", False, {"color": ["Red"]}, "")
    assert Product.objects.values_list(*fields).get() == expected
    assert "  price: Cena (PLN)\n" in output
    assert "Columns ignored: Price, Notatki, Description\n" in output
    assert "Filters (number of values): color (1)\n" in output


@pytest.mark.parametrize(
    ("override", "expected_message"),
    [("id", "NAME=FIELD"), ("id=cost", "sale_price"), ("Prize=price", "'Prize' does not exist")],
)
def test_invalid_column_option_is_rejected(write_file, run_import, override, expected_message):
    with pytest.raises(CommandError, match=expected_message):
        run_import(write_file("id,title\na,A\n"), "--column", override)


def test_stored_facet_spellings_apply_to_later_imports(write_file, run_import):
    run_import(write_file("id,title,color\na,A,Red\n"))
    run_import(write_file("id,title,Farbe\nb,B,RED\n"))
    assert Product.objects.get(id="b").facets == {"color": ["Red"]}
    run_import(write_file("id,title,color\na,A,red\nb,B,red\n"))
    assert Product.objects.get(id="b").facets == {"color": ["red"]}


def test_list_price_is_saved_and_cleared_with_the_price(write_file, run_import):
    run_import(write_file("id,title,price,sale_price\na,A,10,8\n"))
    run_import(write_file("id,title\na,Renamed\n"))
    assert Product.objects.values_list("price", "list_price").get() == (8, 10)
    run_import(write_file("id,title,price\na,A,10\n"))
    assert Product.objects.values_list("price", "list_price").get() == (10, None)
