from decimal import Decimal

import pytest

from catalog.importer.records import CatalogParseError

SHOPIFY = """\
Handle,Title,Body (HTML),Vendor,Type,Published,Option1 Name,Option1 Value,Option2 Name,\
Option2 Value,Variant SKU,Variant Inventory Tracker,Variant Inventory Qty,Variant Price,Image Src,\
Variant Image,Status,Cost per item
tee,Tee,"<p>Soft &amp; light</p>
<script>track()</script>",Acme,Tops,true,Colour,Red,Size,S,'0071,shopify,2,20.00,a.jpg,r.jpg,active,4
tee,,,,,,,Red,,M,,shopify,0,21.00,b.jpg,,,4
tee,,,,,,,Blue,,M,'0071,,0,22.00,,u.jpg,,4
tee,,,,,,,,,,,,,,c.jpg,,,
cap,Cap,,Acme,Hats,true,Title,Default Title,,,,,0,9.00,d.jpg,,draft,1
cap,,,,,,,,,,,,,,e.jpg,,,
"""
WOOCOMMERCE = """\
ID,Type,SKU,Name,Published,Visibility in catalog,In stock?,Sale price,Regular price,Categories,\
Images,Parent,Grouped products,Attribute 1 name,Attribute 1 value(s)
1,variable,coat,Coat,1,visible,1,,,"Wear > Coats, Sale","http://x.test/w_1,h_2/a.jpg, \
http://x.test/b.jpg",,,Size,"7\\,5, 8"
2,variation,,Coat - 8,1,visible,1,80,90,,,id:1,,Size,8
3,variation,coat-any,Coat - any,1,visible,0,,95,,,coat,,Size,
4,variable,wip,Next year,-1,visible,1,,,,,,,,
5,variation,,Next year - 8,1,visible,1,,10,,,wip,,,
6,simple,secret,Secret,1,hidden,1,,5,,,,,,
7,grouped,set,Set,1,visible,1,,,,,,"coat-any, secret",,
8,variation,,Orphan,1,visible,1,,5,,,gone,,,
"""
MAGENTO = """\
sku,store_view_code,attribute_set_code,product_type,categories,name,product_online,visibility,\
price,base_image,additional_attributes,qty,is_in_stock,configurable_variations
T-S,,Top,simple,,Top-S,1,Not Visible Individually,30,/t/s.jpg,"has_options=0,size=S,cost=3",5,1,
T-M,,Top,simple,,Top-M,2,Not Visible Individually,30,no_selection,size=M,5,0,
T,,Top,configurable,Default Category/Men/Tops,Top,1,"Catalog, Search",,/t/t.jpg,\
"material=Wool|Silk",0,1,"sku=T-S,size=S|sku=T-M,size=M"
T,de,Top,configurable,,Oberteil,,,,,,,,
PART,,Top,simple,,Part,1,Not Visible Individually,1,,,5,1,
"""
FEED = """<?xml version="1.0" encoding="ISO-8859-1"?>
<feed xmlns="http://www.w3.org/2005/Atom" xmlns:g="http://base.google.com/ns/1.0"><title>Shop</title>
<entry><id>urn:1</id><g:id>b-39</g:id><title>Stiefel für dich</title>
  <g:shipping><g:price>4.99 EUR</g:price></g:shipping><g:price>1.299,00 EUR</g:price>
  <g:item_group_id>b</g:item_group_id><g:size>39</g:size>\
<g:availability>out of stock</g:availability>
  <g:additional_image_link>2.jpg</g:additional_image_link><g:image_link>1.jpg</g:image_link>
  <g:additional_image_link>3.jpg</g:additional_image_link></entry>
<entry><g:id>c</g:id><title>Hut</title><g:price>gratis</g:price></entry>
</feed>"""


def index_records(catalog):
    return {record.id: record for record in catalog.records}


def test_shopify_variants_inherit_product_fields_but_not_price_or_stock(parse_catalog):
    records_by_id = index_records(parse_catalog(SHOPIFY))
    assert {
        product_id: (record.price, record.stock, record.image_sources)
        for product_id, record in records_by_id.items()
    } == {
        "0071": (20, 2, ["r.jpg"]),
        "tee-red-m": (21, 0, ["r.jpg"]),
        "tee-blue-m": (22, None, ["u.jpg"]),
        "cap": (9, None, ["d.jpg", "e.jpg"]),
    }
    blue_variant = records_by_id["tee-blue-m"]
    assert (blue_variant.group, blue_variant.title, blue_variant.description) == (
        "tee",
        "Tee",
        "Soft & light",
    )
    assert blue_variant.facets == {
        "brand": ["Acme"],
        "category": ["Tops"],
        "color": ["Blue"],
        "size": ["M"],
    }
    assert [record.is_public for record in records_by_id.values()] == [True, True, True, False]


def test_woocommerce_variations_inherit_from_their_parent(parse_catalog):
    catalog = parse_catalog(WOOCOMMERCE)
    records_by_id = index_records(catalog)
    assert {
        product_id: (record.group, record.price, record.is_public)
        for product_id, record in records_by_id.items()
    } == {
        "2": ("1", 80, True),
        "3": ("1", 95, True),
        "5": ("4", 10, False),
        "6": ("6", 5, False),
        "7": ("7", 5, True),
    }
    assert records_by_id["2"].image_sources == [
        "http://x.test/w_1,h_2/a.jpg",
        "http://x.test/b.jpg",
    ]
    assert records_by_id["2"].facets == {
        "size": ["8"],
        "category": ["Wear", "Wear > Coats", "Sale"],
    }
    assert (
        records_by_id["3"].title,
        records_by_id["3"].stock,
        records_by_id["3"].facets["size"],
    ) == (
        "Coat",
        0,
        ["7,5", "8"],
    )
    assert [warning.line_number for warning in catalog.warnings] == [9]


def test_magento_children_inherit_from_configurable_product(parse_catalog):
    records_by_id = index_records(parse_catalog(MAGENTO))
    assert {
        product_id: (record.title, record.is_public, record.image_sources)
        for product_id, record in records_by_id.items()
    } == {
        "T-S": ("Top", True, ["/t/s.jpg"]),
        "T-M": ("Top", False, ["/t/t.jpg"]),
        "PART": ("Part", False, []),
    }
    assert records_by_id["T-S"].facets == {
        "category": ["Men", "Men > Tops"],
        "material": ["Wool", "Silk"],
        "size": ["S"],
    }


def test_merchant_feed_uses_item_price_instead_of_shipping_price(parse_catalog):
    catalog = parse_catalog(FEED.encode("latin-1"), "feed.xml")
    [boot] = catalog.records
    assert (boot.id, boot.group, boot.title, boot.stock) == ("b-39", "b", "Stiefel für dich", 0)
    assert (boot.price, boot.currency) == (Decimal(1299), "EUR")
    assert boot.image_sources == ["1.jpg", "2.jpg", "3.jpg"]
    assert [warning.line_number for warning in catalog.warnings] == [8]


def test_quotes_in_merchant_tsv_are_literal(parse_catalog):
    text = 'id\ttitle\tprice\na\t"Classic" tee\t5 USD\nb\t"Open\t6 USD\nc\t24" screen\t7 USD\n'
    titles = [record.title for record in parse_catalog(text, "feed.tsv").records]
    assert titles == ['"Classic" tee', '"Open', '24" screen']


@pytest.mark.parametrize(
    ("content", "expected_message"),
    [
        (FEED[:-30].encode("latin-1"), "Line 8 is not well-formed"),
        ('<!DOCTYPE r [<!ENTITY a "aa">]><rss><item><title>&a;</title></item></rss>', "entities"),
        ("", "empty"),
        ("id,title\n", "No products"),
        ("id,price\n1,Title\n", "title column"),
        ("id,title\n1,Café\n".encode("cp1252"), "--encoding"),
        (b"PK\3\4....", "workbook"),
        ("id,title\n" + 'a","\n' * 999, "unbalanced quotes"),
    ],
    ids=lambda value: str(value)[:20],
)
def test_invalid_file_raises_error_with_cause(parse_catalog, content, expected_message):
    with pytest.raises(CatalogParseError, match=expected_message):
        parse_catalog(content)


def test_unknown_status_hides_product_with_warning(parse_catalog):
    catalog = parse_catalog("id,title,status\na,A,embargoed\n")
    assert not catalog.records[0].is_public
    assert "embargoed" in str(catalog.warnings[0])


def test_hidden_magento_images_are_excluded(parse_catalog):
    text = "sku,name,base_image,additional_images,hide_from_product_page\n"
    text += 'a,A,/a.jpg,"/a.jpg,/b.jpg,/c.jpg,/d.jpg","/b.jpg,/d.jpg"\n'
    assert parse_catalog(text).records[0].image_sources == ["/a.jpg", "/c.jpg"]


@pytest.mark.parametrize(
    "content",
    [
        'id\tstructured_title\na\ttrained_algorithmic_media:"Cap: wool"\n',
        "id\tstructured_title(digital_source_type:content)\na\t:Cap: wool\n",
        "<rss><item><g:id>a</g:id><g:structured_title><g:content>Cap: wool</g:content>"
        "<g:digital_source_type>default</g:digital_source_type></g:structured_title></item></rss>",
    ],
)
def test_structured_title_is_read_without_its_source_type(parse_catalog, content):
    assert parse_catalog(content).records[0].title == "Cap: wool"
