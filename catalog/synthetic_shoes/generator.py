"""Generate a seeded catalog of shoe models, each in several colors and sizes."""

import itertools
import random
from collections.abc import Iterator
from dataclasses import replace
from decimal import Decimal

from catalog.synthetic_shoes.shoe import Shoe
from catalog.synthetic_shoes.styles import STYLES

BRANDS = [
    "Alderwick", "Brisella", "Corvane", "Dunmarrow", "Elowyn", "Fennick", "Halvora", "Ostrey",
    "Quillon", "Tessaro",
]  # fmt: skip
MODELS = [
    "Amalfi", "Arden", "Aspen", "Avon", "Bergen", "Biarritz", "Brook", "Cadiz", "Calais", "Capri",
    "Cedar", "Cove", "Dover", "Dune", "Elba", "Ember", "Faro", "Fjord", "Galway", "Genoa",
    "Harbour", "Hazel", "Heath", "Iona", "Juniper", "Kent", "Lark", "Lisbon", "Lucca", "Malmo",
    "Maple", "Meadow", "Milan", "Nara", "Nice", "Oslo", "Palma", "Porto", "Quay", "Ravenna",
    "Ridge", "Riva", "Rowan", "Siena", "Skye", "Sorrel", "Tivoli", "Turin", "Vale", "Verona",
    "Willow", "Wren", "York",
]  # fmt: skip
# These styles are sampled twice as often as the others.
FREQUENT_STYLES = ["pump", "sneaker", "ankle boot", "heeled sandal", "ballet flat", "running shoe"]
ACCENTS = {
    "black": ("white", "red", "gold"),
    "white": ("green", "navy", "red", "black"),
    "yellow": ("black", "navy", "white"),
    "beige": ("black", "brown"),
    "pink": ("white", "burgundy"),
    "grey": ("orange", "white", "yellow"),
    "navy": ("white", "red"),
    "blue": ("white", "yellow", "orange"),
    "tan": ("brown", "teal"),
    "brown": ("tan", "beige"),
    "olive": ("orange", "black"),
}


def generate_shoes(count: int = 300, seed: int = 0) -> list[Shoe]:
    """Return `count` visually distinct shoes, determined by `seed`."""
    return list(itertools.islice(_iter_shoes(random.Random(seed)), count))


def _iter_shoes(rng: random.Random) -> Iterator[Shoe]:
    seen = set()
    for number, style in enumerate(itertools.cycle([*STYLES, *FREQUENT_STYLES]), start=1001):
        model = _generate_model(rng, style, number)
        palette = STYLES[style].colors.split()
        for color in dict.fromkeys(rng.choices(palette, k=rng.choice((1, 1, 2, 2, 3)))):
            appearance = (
                style,
                color,
                model.heel,
                model.toe,
                model.shaft,
                model.straps,
                model.ornament,
            )
            if appearance in seen:
                continue
            seen.add(appearance)
            yield replace(
                model,
                id=f"{model.group}-{color}",
                color=color,
                accent=rng.choice(ACCENTS.get(color, ("white", "black"))),
                sold_out=tuple(size for size in model.sizes[1:] if rng.random() < 0.15),
            )


def _generate_model(rng: random.Random, name: str, number: int) -> Shoe:
    style = STYLES[name]
    heel_shape, heel = rng.choice(style.heels.split()).split(":")
    min_size = rng.choice((36, 37) if float(heel) > 3 else (36, 37, 38, 39))
    return Shoe(
        id="",
        group=f"S{number}",
        brand=rng.choice(BRANDS),
        model=MODELS[number * 7 % len(MODELS)],
        style=name,
        category=style.category,
        heel=float(heel),
        heel_shape=heel_shape,
        platform=rng.choice(style.platforms),
        toe=rng.choice(style.toes.split()),
        shaft=rng.choice(style.shafts),
        straps=rng.choice(style.straps),
        material=rng.choice(style.materials.split()),
        ornament=rng.choice(style.ornaments.split(",")),
        color="",
        accent="",
        price=Decimal(5 * round(style.price * rng.uniform(0.7, 1.4) / 5) - 1),
        sizes=tuple(str(size) for size in range(min_size, min_size + 5)),
        sold_out=(),
    )
