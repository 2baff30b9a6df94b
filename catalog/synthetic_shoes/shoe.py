"""The parameters of one shoe model in one color."""

from dataclasses import dataclass
from decimal import Decimal

Color = tuple[int, int, int]

COLORS: dict[str, Color] = {
    "black": (42, 41, 46),
    "white": (243, 241, 236),
    "grey": (142, 146, 153),
    "beige": (221, 196, 163),
    "tan": (190, 126, 68),
    "brown": (107, 66, 42),
    "burgundy": (122, 31, 50),
    "red": (207, 36, 44),
    "orange": (238, 122, 40),
    "yellow": (244, 197, 48),
    "olive": (110, 116, 66),
    "green": (36, 134, 86),
    "teal": (28, 146, 156),
    "blue": (48, 106, 200),
    "navy": (38, 54, 98),
    "purple": (118, 68, 164),
    "pink": (240, 146, 176),
    "gold": (214, 172, 84),
    "silver": (190, 194, 202),
}

# Specular strength by material, from 0 to 1.
GLOSSINESS = {
    "suede": 0.0,
    "canvas": 0.05,
    "mesh": 0.1,
    "leather": 0.4,
    "rubber": 0.7,
    "patent": 1.0,
}


@dataclass(frozen=True)
class Shoe:
    id: str
    group: str  # Shared by the color variants of a model.
    brand: str
    model: str
    style: str
    category: str
    heel: float  # Centimeters, as are `platform` and `shaft`.
    heel_shape: str
    platform: float
    toe: str
    shaft: float
    straps: int
    material: str
    ornament: str
    color: str
    accent: str
    price: Decimal
    sizes: tuple[str, ...]
    sold_out: tuple[str, ...]

    @property
    def title(self) -> str:
        return f"{self.brand} {self.model} {self.style}"

    @property
    def glossiness(self) -> float:
        return GLOSSINESS[self.material]

    @property
    def description(self) -> str:
        features = [f"{self.toe} toe"]
        if self.heel >= 3:
            features.append(f"{self.heel:g} cm {self.heel_shape} heel")
        if self.shaft:
            features.append(f"{self.shaft:g} cm shaft")
        if self.platform:
            features.append("platform sole")
        if self.ornament != "plain":
            features.append(self.ornament)
        return (
            f"{self.style.capitalize()} in {self.color} {self.material}. "
            f"{', '.join(features).capitalize()}."
        )
