"""The vector model of a shoe: parts in back-to-front order, with their markings."""

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Self

import numpy as np

from catalog.synthetic_shoes.curves import Polyline, close_path, parse_path, resample_path
from catalog.synthetic_shoes.shoe import COLORS, Color, Shoe
from catalog.synthetic_shoes.shoe_form import UNITS_PER_CM, ShoeForm

WHITE = (248, 247, 243)
CHARCOAL = (48, 46, 48)
LINING = (224, 196, 164)
BRASS = (218, 182, 104)


def blend_colors(color: Color, other: Color, fraction: float) -> Color:
    red, green, blue = (round(a + (b - a) * fraction) for a, b in zip(color, other, strict=True))
    return red, green, blue


def darken_color(color: Color, fraction: float = 0.25) -> Color:
    return blend_colors(color, (16, 10, 14), fraction)


def lighten_color(color: Color, fraction: float = 0.25) -> Color:
    return blend_colors(color, (255, 252, 245), fraction)


def _to_polyline(shape: Polyline | str) -> Polyline:
    return parse_path(shape) if isinstance(shape, str) else shape


@dataclass(frozen=True)
class Marking:
    """A stroke of `width`, or a filled polygon if `width` is 0."""

    points: Polyline
    color: Color
    width: float = 0


@dataclass
class ShoePart:
    """A shaded polygon. Its `marks` are clipped to `outline`."""

    outline: Polyline
    color: Color
    glossiness: float
    transform: Callable[[Polyline], Polyline]
    marks: list[Marking] = field(default_factory=list)

    def add_fill(self, shape: Polyline | str, color: Color) -> Self:
        self.marks.append(Marking(self.transform(close_path(_to_polyline(shape))), color))
        return self

    def add_line(
        self, line: Polyline | str, color: Color | None = None, width: float = 0.4
    ) -> Self:
        color = color or darken_color(self.color, 0.45)
        self.marks.append(Marking(self.transform(_to_polyline(line)), color, width))
        return self

    def add_panel(self, shape: Polyline | str, color: Color) -> Self:
        """Add a filled `shape` with a darker border."""
        return self.add_fill(shape, color).add_line(
            close_path(_to_polyline(shape)), darken_color(color, 0.4), 0.35
        )

    def add_stitching(self, line: Polyline | str, color: Color | None = None) -> Self:
        thread = (
            darken_color(self.color, 0.3)
            if sum(self.color) > 540
            else lighten_color(self.color, 0.4)
        )
        samples = resample_path(self.transform(_to_polyline(line)), 0.5)
        self.marks += [
            Marking(samples[index : index + 3], color or thread, 0.28)
            for index in range(0, len(samples) - 2, 4)
        ]
        return self

    def add_dots(self, centers: Polyline, color: Color, size: float) -> Self:
        self.marks += [Marking(center[None], color, size) for center in self.transform(centers)]
        return self


class ShoeDrawing:
    def __init__(self, shoe: Shoe, sole_height: float, toe_box_scale: float = 1) -> None:
        """`toe_box_scale` multiplies the toe box's height."""
        self.shoe = shoe
        self.sole_height = sole_height
        self.color = COLORS[shoe.color]
        self.accent = COLORS[shoe.accent]
        lift = sole_height + shoe.platform * UNITS_PER_CM
        self.form = ShoeForm(shoe.toe, shoe.heel * UNITS_PER_CM, lift, toe_box_scale)
        self.parts: list[ShoePart] = []

    def add_part(
        self, shape: Polyline | str, color: Color | None = None, glossiness: float | None = None
    ) -> ShoePart:
        """Add a part in flat coordinates, warped by the shoe form."""
        return self.add_rigid_part(shape, color, glossiness, self.form.transform_points)

    def add_rigid_part(
        self,
        shape: Polyline | str,
        color: Color | None = None,
        glossiness: float | None = None,
        transform: Callable[[Polyline], Polyline] = np.asarray,
    ) -> ShoePart:
        """Add a part in world coordinates, with the ground at y = 0."""
        glossiness = self.shoe.glossiness if glossiness is None else glossiness
        self.parts.append(
            ShoePart(
                transform(close_path(_to_polyline(shape))),
                color or self.color,
                glossiness,
                transform,
            )
        )
        return self.parts[-1]

    def add_back_part(self, shape: Polyline | str, color: Color) -> None:
        """Add a part behind all the others."""
        self.add_part(shape, color, 0)
        self.parts.insert(0, self.parts.pop())

    def add_lining(self, rim: str, color: Color = LINING) -> ShoePart:
        """Add the visible lining of the shoe's far side, below the path `rim`."""
        line = parse_path(rim)
        floor = [(line[-1, 0] - 4, line[:, 1].min() - 12), (line[0, 0] + 4, line[0, 1] - 12)]
        shape = np.vstack([line, np.clip(floor, 1, None)])
        return self.add_part(shape, darken_color(color, 0.22), 0).add_line(line, self.color, 1.6)
