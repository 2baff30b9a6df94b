"""Shoes with a shaft."""

import numpy as np

from catalog.synthetic_shoes.curves import close_path, make_band, offset_path, parse_path
from catalog.synthetic_shoes.details import add_buckle, add_laces, add_pattern, make_fleece_outline
from catalog.synthetic_shoes.parts import (
    BRASS,
    CHARCOAL,
    LINING,
    ShoeDrawing,
    ShoePart,
    darken_color,
    lighten_color,
)
from catalog.synthetic_shoes.shoe import Shoe
from catalog.synthetic_shoes.shoe_form import UNITS_PER_CM
from catalog.synthetic_shoes.soles import GUM, add_heeled_sole, add_solid_sole, add_welted_sole


class BootDrawing(ShoeDrawing):
    """A drawing initialized with an upper of the shoe's shaft height."""

    def __init__(
        self,
        shoe: Shoe,
        sole_height: float,
        toe_box_scale: float = 1,
        shaft_margin: float = 0,
        rim_drop: float = 2.2,
    ) -> None:
        """`shaft_margin` widens the shaft; `rim_drop` lowers the middle of its rim."""
        super().__init__(shoe, sole_height, toe_box_scale)
        self.shaft_margin = shaft_margin
        self.top = top = shoe.shaft * UNITS_PER_CM
        self.back, self.front = back, front = self.get_shaft_bounds(top)
        self.middle = middle = (back + front) / 2
        self.add_lining(
            f"{back},{top} {middle},{top + 2.4} {front},{top}", darken_color(LINING, 0.3)
        )
        heights = np.linspace(40, top, max(2, int(top / 16)))
        backs = " ".join(f"{self.get_shaft_bounds(y)[0]},{y}" for y in heights)
        fronts = " ".join(f"{self.get_shaft_bounds(y)[1]},{y}" for y in heights[-2::-1])
        self.shin = f"{front},{top} {fronts} {49 + shaft_margin},{29.5 + shaft_margin / 2}"
        self.rim = f"{back},{top} {middle},{top - rim_drop} {front},{top}"
        self.upper: ShoePart = self.add_part(
            f"2,0 -0.6,9 {1.6 - shaft_margin / 2},24 {backs} | {middle},{top - rim_drop} "
            f"{self.shin.replace(' ', ' | ', 1)} {self.form.format_toe(62)}"
        )
        add_pattern(self, self.upper, parse_path(self.rim))
        self.upper.add_stitching(offset_path(parse_path(self.rim), -1.6))

    def get_shaft_bounds(self, y: float) -> tuple[float, float]:
        back, front = self.form.get_leg_bounds(y)
        return back - self.shaft_margin, front + self.shaft_margin

    def add_belt(self, y: float) -> None:
        back, front = self.get_shaft_bounds(y)
        line = parse_path(f"{back - 0.5},{y} {(back + front) / 2},{y - 2.2} {front + 0.5},{y}")
        self.add_part(make_band(line, 4.6), darken_color(self.color, 0.16)).add_stitching(line)
        add_buckle(self, back + 15, y - 2, 7)

    def add_sole(self) -> None:
        if self.shoe.heel > 4:
            add_heeled_sole(self)
        else:
            add_welted_sole(self)


def build_chelsea(shoe: Shoe) -> ShoeDrawing:
    drawing = BootDrawing(shoe, sole_height=3.2)
    top = drawing.top
    drawing.add_back_part(
        make_band(parse_path(f"6.5,{top - 4} 4.4,{top + 7}"), 3.6), drawing.accent
    )
    gusset = parse_path(f"14,{top} 14,{top - 14} 16,21 22,17 28,21 30.5,{top - 14} 31,{top}")
    drawing.upper.add_panel(gusset, darken_color(drawing.accent, 0.25)).add_stitching(
        offset_path(gusset, -1.3)
    )
    for x in np.arange(17, 29, 1.8):
        drawing.upper.add_line(f"{x},{top} {x},23", darken_color(drawing.accent, 0.42), 0.3)
    drawing.upper.add_line("22,17 23,8 25,-1")
    add_welted_sole(drawing, lugs=shoe.toe == "round")
    return drawing


def build_ankle_boot(shoe: Shoe) -> ShoeDrawing:
    drawing = BootDrawing(shoe, sole_height=2, toe_box_scale=0.94)
    zipper = f"22,{drawing.top - 2} 22.5,30 28,10"
    drawing.upper.add_line(zipper, darken_color(drawing.color, 0.5), 1.9).add_stitching(
        zipper, lighten_color(BRASS)
    )
    drawing.upper.add_stitching("-1,20 10,16 18,0")
    drawing.add_part(
        make_band(parse_path(f"22,{drawing.top - 4} 21.4,{drawing.top - 10}"), 2), BRASS, 0.8
    )
    for y in (36, 44)[: shoe.straps]:
        drawing.add_belt(y)
    drawing.add_sole()
    return drawing


def build_tall_boot(shoe: Shoe) -> ShoeDrawing:
    drawing = BootDrawing(shoe, sole_height=2.4, toe_box_scale=0.96)
    if shoe.ornament == "cuff":
        y = drawing.top - 20
        drawing.upper.add_panel(
            f"-12,{y} 20,{y - 2.6} 50,{y} | 50,{y + 30} | -12,{y + 30}", drawing.accent
        )
    for seam in ("47,36 36,26 30,14 29,-1", "-1,24 14,20 29,12", f"19,{drawing.top} 20,60 22,17"):
        drawing.upper.add_line(seam).add_stitching(offset_path(parse_path(seam), 1.1))
    for y in (42, drawing.top - 10)[: shoe.straps]:
        drawing.add_belt(y)
    drawing.add_sole()
    return drawing


def build_lace_up_boot(shoe: Shoe) -> ShoeDrawing:
    drawing = BootDrawing(shoe, sole_height=4.6, toe_box_scale=1.18, shaft_margin=0.8)
    front = parse_path(
        f"{drawing.shin} 60,{drawing.form.get_height(60)} 66,{drawing.form.get_height(66)}"
    )
    for seam in ("69,24 62,13 46,8 38,-1", "-2,24 10,20 19,10 22,-1", "85,-1 83,9 85,22"):
        drawing.upper.add_line(seam).add_stitching(offset_path(parse_path(seam), 1.1))
    drawing.upper.add_stitching(offset_path(front, -7.5))
    hiking = shoe.style == "hiking boot"
    if hiking:
        drawing.upper.add_panel(
            "-3,6 30,5 70,5 88,7 98,16 | 110,16 | 110,-2 | -3,-2", darken_color(drawing.color, 0.5)
        )
        drawing.add_part(
            make_band(
                parse_path(f"2,{drawing.top - 2} 16,{drawing.top - 5.5} 32,{drawing.top - 3}"), 7
            ),
            darken_color(drawing.color, 0.6),
        )
    add_laces(
        drawing,
        drawing.upper,
        front[5:],
        drawing.accent if hiking else darken_color(drawing.color, 0.6),
        6,
    )
    add_welted_sole(drawing, GUM if hiking else lighten_color(CHARCOAL, 0.08), lugs=True)
    return drawing


def build_cowboy_boot(shoe: Shoe) -> ShoeDrawing:
    drawing = BootDrawing(shoe, sole_height=2.8, shaft_margin=1.6, rim_drop=9)
    vamp = "-4,27 10,25 21,20 32,27 40,39 50,42"
    drawing.upper.add_panel(f"{vamp} | 60,140 | -14,140", lighten_color(drawing.accent, 0.05))
    drawing.upper.add_stitching(offset_path(parse_path(vamp), -1.3)).add_line(
        drawing.rim, darken_color(drawing.color), 3
    )
    thread = (
        lighten_color(drawing.accent, 0.6)
        if sum(drawing.accent) < 500
        else darken_color(drawing.color, 0.1)
    )
    for side in (-1, 1):
        for y in np.linspace(36, drawing.top - 32, 3):
            leaf = parse_path("0,0 4,10 14,17 | 11,6 0,0") * (side, 1) + (
                drawing.middle + side * 2,
                y,
            )
            drawing.upper.add_line(leaf, thread, 0.7)
    drawing.upper.add_line(
        f"{drawing.middle},{drawing.top} 21,20 22,-1", darken_color(drawing.color), 1.1
    )
    drawing.upper.add_stitching("66,13 76,8.6 88,7.4").add_stitching("68,9.6 76,6.4 84,5.4")
    add_welted_sole(drawing)
    return drawing


def build_rain_boot(shoe: Shoe) -> ShoeDrawing:
    drawing = BootDrawing(shoe, sole_height=4.4, toe_box_scale=1.16, shaft_margin=2.4)
    drawing.upper.add_line(drawing.rim, darken_color(drawing.color, 0.25), 7)
    drawing.upper.add_panel(
        "-4,14 14,11 30,4.6 70,4 88,7 99,15 | 110,15 | 110,-2 | -4,-2",
        darken_color(drawing.color, 0.14),
    )
    if shoe.straps:
        drawing.add_belt(drawing.top - 11)
    add_welted_sole(drawing, darken_color(drawing.color, 0.45), lugs=True)
    return drawing


def build_snow_boot(shoe: Shoe) -> ShoeDrawing:
    drawing = BootDrawing(shoe, sole_height=5, toe_box_scale=1.3, shaft_margin=3.4)
    for seam in (f"21,{drawing.top} 21,40 24,18 30,-1", "52,36 38,28 24,18", "-4,20 12,19 24,18"):
        drawing.upper.add_line(seam, darken_color(drawing.color, 0.22), 1.3).add_stitching(
            offset_path(parse_path(seam), 1.5)
        )
    add_solid_sole(drawing, lighten_color(GUM, 0.25), darken_color(GUM, 0.3))
    y = drawing.top - 4
    cuff = make_band(
        parse_path(f"{drawing.back - 2},{y} {drawing.middle},{y - 1.5} {drawing.front + 2},{y}"), 15
    )[::-1]
    drawing.add_part(make_fleece_outline(close_path(cuff)), (244, 234, 214), 0)
    return drawing
