from decimal import Decimal

import pytest

from catalog.importer.columns import FIELD_BY_COLUMN, OPTION_PART_COLUMN, parse_heading
from catalog.importer.translations import ENGLISH_COLUMNS


@pytest.mark.parametrize(
    "header",
    [
        "ID;Typ;Name;Veröffentlicht;Vorrätig?;Regulärer Preis;Kategorien;Übergeordnetes Produkt;"
        "Attribut 1 Name;Attribut 1 Wert(e);Attribut 1 Sichtbar",
        "ID;Type;Nom;Publié;En stock ?;Tarif régulier;Catégories;Parent;"
        "Nom de l’attribut 1;Valeur(s) de l’attribut 1;Attribut 1 visible",
        "ID;Tipo;Nombre;Publicado;¿En inventario?;Precio normal;Categorías;Superior;"
        "Nombre del atributo 1;Valor(es) del atributo 1;Atributo visible 1",
        "ID;Тип;Имя;Опубликован;В наличии?;Базовая цена;Категории;Родительский;"
        "Имя атрибута 1;Значение(-я) аттрибута(-ов) 1;Видимость атрибута 1",
    ],
    ids=["de", "fr", "es", "ru"],
)
def test_translated_woocommerce_headings_are_read(parse_catalog, header):
    rows = [
        "1;variable;Cup;1;1;;Home;;Cost;3;0",
        "2;variation;Cup;1;0;12,50;;id:1;Size;S;",
        "3;simple;Jug;-1;1;30;;;;;",
    ]
    cup, jug = parse_catalog("\n".join([header, *rows])).records
    assert (cup.group, cup.price, cup.stock, cup.is_public) == ("1", Decimal("12.5"), 0, True)
    assert cup.facets == {"category": ["Home"], "size": ["S"]}
    assert not jug.is_public


def test_every_translation_resolves_to_a_used_column():
    for name in ENGLISH_COLUMNS:
        column = parse_heading(name.replace("#", "12")).column
        assert column in FIELD_BY_COLUMN or OPTION_PART_COLUMN.fullmatch(column), name


@pytest.mark.parametrize(
    "headings",
    [
        "Product Name,Product description,Product short description,Product tags",
        "Title,Content,Excerpt,Tags",
        "post_title,post_content,post_excerpt,tax:product_tag",
    ],
)
def test_plugin_text_columns_are_joined(parse_catalog, headings):
    [record] = parse_catalog(f"ID,{headings}\n1,Tray,<p>Rigid</p>,Holds forty,seeds\n").records
    assert (record.title, record.description) == ("Tray", "Rigid\nHolds forty\nseeds")
