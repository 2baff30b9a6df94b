import pytest


@pytest.mark.parametrize(
    ("headings", "cells", "expected_stock"),
    [
        ("qty,is_in_stock,manage_stock,use_config_manage_stock", "0,0,0,0", None),
        ("qty,is_in_stock,manage_stock,use_config_manage_stock", "0,0,0,1", 0),
        ("qty,is_in_stock,manage_stock,use_config_manage_stock", "5,1,0,1", 5),
        ("qty,manage_stock", "0,0", None),
        ("Stock,Stock status,Manage stock", "0,outofstock,no", 0),
        ("Stock,Stock status,Manage stock", "3,instock,no", None),
    ],
)
def test_unmanaged_stock_follows_platform_rules(parse_catalog, headings, cells, expected_stock):
    assert parse_catalog(f"id,title,{headings}\na,A,{cells}\n").records[0].stock == expected_stock


def test_variation_can_share_parent_stock(parse_catalog):
    [record] = parse_catalog("ID,Name,Parent,Stock\n1,Coat,,4\n2,Coat,id:1,parent\n").records
    assert record.stock == 4


@pytest.mark.parametrize(
    ("visibility", "is_public", "warning_count"),
    [
        ("", True, 0),
        ("Katalog, Suche", True, 0),
        ("4", True, 0),
        ("1", False, 0),
        ("−1", False, 0),
        ("featured|exclude-from-search", False, 0),
        ("Einzeln nicht sichtbar", False, 1),
    ],
)
def test_only_known_visibilities_are_public(parse_catalog, visibility, is_public, warning_count):
    catalog = parse_catalog(f'sku,attribute_set_code,name,visibility\na,Top,A,"{visibility}"\n')
    assert (catalog.records[0].is_public, len(catalog.warnings)) == (is_public, warning_count)
