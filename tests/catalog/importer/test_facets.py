import pytest

MAGENTO = """\
sku,attribute_set_code,name,additional_attributes,configurable_variations
H-1,Default,Heater,"voltage=230,vendor=Zed,approval=Approved,supplier_color=K9,material=Steel",
H,Default,Heater,"manufacturer=Acme,interest_rate=1.75","sku=H-1,voltage=230"
"""
WOOCOMMERCE = """\
ID,Type,Name,Parent,Attribute 1 name,Attribute 1 value(s),Attribute 1 visible,\
Attribute 2 name,Attribute 2 value(s),Attribute 2 visible
1,simple,Mug,,Cost,3.10,0,Glaze,Matte,1
2,variable,Jug,,Cost,4.20,0,Volume,"1 l, 2 l",0
3,variation,Jug,id:2,,,,Volume,1 l,
4,variation,Jug,id:2,,,,Volume,,
"""


def test_magento_attributes_are_private_unless_a_feature_an_axis_or_requested(parse_catalog):
    expected = {"brand": ["Acme"], "material": ["Steel"], "voltage": ["230"]}
    assert parse_catalog(MAGENTO).records[0].facets == expected
    requested = parse_catalog(MAGENTO, facet_columns=["approval"]).records[0]
    assert requested.facets == expected | {"approval": ["Approved"]}


def test_invisible_woocommerce_attributes_are_private_unless_an_axis_or_requested(parse_catalog):
    assert [record.facets for record in parse_catalog(WOOCOMMERCE).records] == [
        {"glaze": ["Matte"]},
        {"volume": ["1 l"]},
        {"volume": ["1 l", "2 l"]},
    ]
    assert parse_catalog(WOOCOMMERCE, facet_columns=["Cost"]).records[0].facets["cost"] == ["3.10"]


def test_only_feature_columns_become_facets_by_default(parse_catalog):
    text = "name,image,Heel height,Supplier,Grip\nA,x/a.jpg,Low;Flat,Secret Ltd,Firm\n"
    [record] = parse_catalog(text).records
    assert (record.id, record.facets) == ("a", {"heel_height": ["Low", "Flat"]})
    assert parse_catalog(text, facet_columns=["grip"]).records[0].facets["grip"] == ["Firm"]


def test_equivalent_facet_values_are_unified(parse_catalog):
    records = parse_catalog("id,title,color\na,A,RED\nb,B,Red\nc,C,Red\nd,D,red.\n").records
    assert {record.facets["color"][0] for record in records} == {"Red"}


@pytest.mark.parametrize(
    ("headings", "cells", "expected"),
    [
        ("Brands", r'"Acme, Zed\, Inc"', {"brand": ["Acme", "Zed, Inc"]}),
        ("Vendor", '"Acme, Inc"', {"brand": ["Acme, Inc"]}),
        ("attribute_set_code,vendor", "Default,Wholesale Ltd", {}),
        ("color,size", "Black/Green,S/M", {"color": ["Black", "Green"], "size": ["S/M"]}),
        ("color,material", "N/A,wool/silk", {"color": ["N/A"], "material": ["wool", "silk"]}),
        ("Farbe,Size", "Rot,39.0", {"farbe": ["Rot"], "size": ["39"]}),
        ("Product categories", "A>B|C", {"category": ["A", "A > B", "C"]}),
        (
            "attribute_set_code,categories",
            r'Top,"Root/Tops \/ Tees,Root/Bags, Packs/Small|Root/Sale"',
            {"category": ["Tops / Tees", "Bags, Packs", "Bags, Packs > Small", "Sale"]},
        ),
        (
            "additional_attributes",
            '"note=""x,color=Secret"",material=""Wool""|""Silk"""',
            {"material": ["Wool", "Silk"]},
        ),
    ],
)
def test_facet_values_follow_platform_syntax(parse_catalog, headings, cells, expected):
    assert parse_catalog(f"id,title,{headings}\na,A,{cells}\n").records[0].facets == expected


def test_shopify_metafields_are_private_unless_a_feature_or_requested(parse_catalog):
    text = (
        "Handle,Title,Variant SKU,Color (product.metafields.shopify.color-pattern),"
        "Target gender （product.metafields.shopify.target-gender）,"
        "Fit (product.metafields.custom.fit),HS Code (product.metafields.custom.hs_code)\n"
        "cap,Cap,A,blue; shopify--color-pattern.white; gid://shopify/1,unisex,Slim,650500\n"
        "cap,,B,,,,\n"
    )
    expected = {"color": ["blue", "white"], "gender": ["unisex"], "fit": ["Slim"]}
    assert [record.facets for record in parse_catalog(text).records] == [expected, expected]
    record = parse_catalog(text, facet_columns=["HS Code"]).records[0]
    assert record.facets == expected | {"hs_code": ["650500"]}


def test_translated_option_names_are_one_facet(parse_catalog):
    text = "Handle,Title,Option1 Name,Option1 Value,Option2 Name,Option2 Value\n"
    text += "a,A,Farbe,WHITE,Größe,M\nb,B,Color,WHITE,Size,M\n"
    facets = [record.facets for record in parse_catalog(text).records]
    assert facets == [{"color": ["WHITE"], "size": ["M"]}] * 2
