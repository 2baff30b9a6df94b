"""Retrieval by text, photo and human sketch on 1,000 Zappos shoes, through the REST API."""

import argparse
import random
from collections.abc import Sequence
from pathlib import Path

from PIL import Image, ImageDraw
from tqdm import tqdm

from benchmarks.common.api_client import InProcessApiClient
from benchmarks.common.catalogs import OUTPUT_DIRECTORY, read_rows

QUERIES = ("red high heels", "Stiefel", "brown lether sandles", "sneakers, no laces")
TILE_WIDTH, TILE_HEIGHT, COLUMN_COUNT = 136, 102, 12


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("--split", choices=("tune", "test"), default="test")
    arguments = parser.parse_args()
    directory = arguments.data / "zappos"
    client = InProcessApiClient(directory / "products-1000.csv")
    products = {row["id"]: row for row in read_rows(directory / "products-1000.csv")}
    image_paths = {id: directory / row["image_link"] for id, row in products.items()}
    sample_ids = random.Random(0).sample(sorted(products), 100)

    def search_ids(text: str) -> list[str]:
        return [product["id"] for product in client.get("search/", q=text)["results"]]

    pages = {text: [image_paths[id] for id in search_ids(text)] for text in QUERIES}
    render_contact_sheet(pages).save(sheet_path := OUTPUT_DIRECTORY / "api_retrieval.png")
    print(f"First pages: {sheet_path}")

    print_hit_rate("Top 1 by product code", [search_ids(id)[0] == id for id in sample_ids])
    brands = sorted({products[id]["brand"] for id in sample_ids})
    print_hit_rate("Top 1 by brand", [products[search_ids(b)[0]]["brand"] == b for b in brands])
    states = {id: client.start_image_session("photo", image_paths[id]) for id in sample_ids}
    hits = [state["results"][0]["id"] == id for id, state in states.items()]
    print_hit_rate("Top 1 by the product's own image", hits)

    rows = [row for row in read_rows(directory / "sketches.csv") if row["split"] == arguments.split]
    hits = []
    for row in tqdm(rows, "Sketches", disable=None, leave=False):
        page = client.start_image_session("sketch", directory / row["sketch"])["results"]
        hits.append(products[row["product"]]["item_group_id"] in [p["group"] for p in page])
    print_hit_rate(f"First page by a {arguments.split} sketch", hits)


def print_hit_rate(label: str, hits: Sequence[bool]) -> None:
    print(f"{label}: {sum(hits)} of {len(hits)} ({sum(hits) / len(hits):.0%})")


def render_contact_sheet(pages: dict[str, list[Path]]) -> Image.Image:
    page_height = 2 * TILE_HEIGHT + 24
    sheet = Image.new("RGB", (COLUMN_COUNT * TILE_WIDTH, page_height * len(pages)), "white")
    for page_index, (text, paths) in enumerate(pages.items()):
        top = page_index * page_height
        ImageDraw.Draw(sheet).text((4, top + 2), text, "black", font_size=18)
        for rank, path in enumerate(paths):
            row, column = divmod(rank, COLUMN_COUNT)
            with Image.open(path) as image:
                sheet.paste(image, (column * TILE_WIDTH, top + 24 + row * TILE_HEIGHT))
    return sheet


if __name__ == "__main__":
    main()
