"""English equivalents of translated column names and facet names."""

# WooCommerce's German, French, Spanish and Russian headings, and common spreadsheet headings in
# those languages, as `split_heading` normalizes them. `#` stands for the attribute's number.
COLUMN_TRANSLATIONS = {
    "type": "typ, tipo, тип",
    "sku": "artikelnummer, ugs, référence, артикул",
    "barcode": "gtin upc ean oder isbn, gtin upc ean ou isbn, gtin upc ean o isbn, "
    "gtin upc ean или isbn",
    "name": "produktname, titel, nom, titre, nombre, título, имя, название, наименование",
    "published": "veröffentlicht, publié, publicado, опубликован, опубликовано",
    "visibility": "sichtbarkeit im katalog, katalogsichtbarkeit, visibilité dans le catalogue, "
    "visibilidad en el catálogo, видимость в каталоге",
    "description": "beschreibung, descripción, описание",
    "short description": "kurzbeschreibung, description courte, descripción corta, "
    "краткое описание, короткое описание",
    "date sale price starts": "datum an dem angebotspreis beginnt, "
    "datum an dem der angebotspreis beginnt, date de début de promo, "
    "día en que empieza el precio rebajado, дата начала действия скидки, "
    "дата начала действия продажной цены",
    "date sale price ends": "datum an dem angebotspreis endet, "
    "datum an dem der angebotspreis endet, date de fin de promo, "
    "día en que termina el precio rebajado, дата окончания действия скидки, "
    "дата окончания действия продажной цены",
    "in stock": "vorrätig, auf lager, en stock, en inventario, existencias, в наличии, наличие",
    "stock": "bestand, lagerbestand, lager, inventario, запасы",
    "backorders allowed": "lieferrückstände erlaubt, rückstände erlaubt, "
    "autoriser les commandes de produits en rupture, permitir reservas de productos agotados, "
    "возможен ли предзаказ, задержанный заказ возможен",
    "price": "preis, prix, precio, цена",
    "regular price": "regulärer preis, tarif régulier, precio normal, базовая цена",
    "sale price": "angebotspreis, tarif promo, precio rebajado, акционная цена, цена распродажи",
    "category": "kategorie, catégorie, categoría, категория",
    "categories": "kategorien, catégories, categorías, категории",
    "tags": "schlagwörter, étiquettes, etiquetas, метки",
    "brand": "marke, marque, marca, бренд",
    "brands": "marken, marques, marcas, бренды",
    "images": "bilder, imágenes, изображения",
    "parent": "übergeordnetes produkt, superior, родительский",
    "grouped products": "gruppierte produkte, groupes de produits, produits groupés, "
    "productos agrupados, сгруппированные товары",
    "attribute # name": "attribut # name, nom de l attribut #, nombre del atributo #, "
    "имя атрибута #, название атрибута #",
    "attribute # values": "attribute # value s, attribut # wert e, valeur s de l attribut #, "
    "valor es del atributo #, значение я аттрибута ов #, значения атрибутов #",
    "attribute # visible": "attribut # sichtbar, attribut # visible, atributo visible #, "
    "видимость атрибута #",
}
FACET_TRANSLATIONS = {
    "color": "farbe, farben, couleur, couleurs, colores, colore, kleur, cor, färg, kolor, цвет",
    "size": "sizes, größe, größen, grösse, groesse, taille, tailles, talla, tallas, tamaño, "
    "taglia, maat, tamanho, storlek, rozmiar, размер",
    "material": "materials, matière, matériau, materiale, materiaal, materiał, материал",
    "gender": "geschlecht, sexe, género, genere, geslacht",
    "pattern": "muster, motif, estampado, patroon",
    "style": "stil, estilo, stile, stijl, стиль",
}


def _invert_table(table: dict[str, str]) -> dict[str, str]:
    return {name: english for english, names in table.items() for name in names.split(", ")}


ENGLISH_COLUMNS = _invert_table(COLUMN_TRANSLATIONS)
ENGLISH_FACETS = _invert_table(FACET_TRANSLATIONS)
