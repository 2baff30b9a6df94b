"""Closed shoes that stop below the ankle."""

import numpy as np

from catalog.synthetic_shoes.curves import (
    close_path,
    make_band,
    offset_path,
    parse_path,
    resample_path,
)
from catalog.synthetic_shoes.details import (
    add_buckle,
    add_laces,
    add_ornament,
    add_pattern,
    make_fleece_outline,
)
from catalog.synthetic_shoes.parts import (
    BRASS,
    WHITE,
    ShoeDrawing,
    ShoePart,
    darken_color,
    lighten_color,
)
from catalog.synthetic_shoes.shoe import Shoe
from catalog.synthetic_shoes.soles import GUM, WOOD, add_cup_sole, add_solid_sole, add_welted_sole

COLLAR = "3,24.5 13,21.5 25,19.5 35,22"


def _add_upper(drawing: ShoeDrawing, tongue: float) -> ShoePart:
    top = drawing.form.get_height(tongue)
    drawing.add_lining(f"3,24.5 14,25.2 28,25 {tongue},{top - 1}")
    edge = f"{COLLAR} {tongue},{top}"
    upper = drawing.add_part(
        f"2,0 -0.5,7 0.2,16 {edge.replace(' ', ' | ', 1)} | {drawing.form.format_toe(tongue)}"
    )
    add_pattern(drawing, upper)
    return upper.add_stitching(offset_path(parse_path(edge), -1.4))


def _add_apron(drawing: ShoeDrawing, upper: ShoePart) -> None:
    seam = parse_path(
        f"56,17.5 70,12.4 86,{drawing.form.get_height(86) - 3.4} "
        f"97,{drawing.form.get_height(97) - 1}"
    )
    upper.add_line(seam, darken_color(drawing.color, 0.3), 1).add_stitching(offset_path(seam, -1.2))


def build_oxford(shoe: Shoe) -> ShoeDrawing:
    drawing = ShoeDrawing(shoe, sole_height=2.8)
    upper = _add_upper(drawing, 43)
    wing = "46,-1 58,6 74,8.5 80,11.5 78,20"
    seams = ["67,22 60,14 46,7 36,-1", "-2,17 12,14 22,7 26,-1"]
    if shoe.ornament == "two-tone":
        upper.add_fill("67,24 60,14 46,7 36,-1 | 46,-1 | 58,6 74,8.5 80,11.5 78,20", WHITE)
    seams.append("83,-1 81,8 83,20" if shoe.ornament == "plain" else wing)
    for seam in map(parse_path, seams):
        upper.add_line(seam).add_stitching(offset_path(seam, 1))
        if shoe.ornament != "plain":
            upper.add_dots(
                resample_path(offset_path(seam, -1.5), 2.2), darken_color(drawing.color, 0.6), 0.9
            )
    add_laces(
        drawing, upper, drawing.form.get_instep(47, 62), darken_color(drawing.color, 0.5), 4.4
    )
    add_welted_sole(drawing)
    return drawing


def build_monk(shoe: Shoe) -> ShoeDrawing:
    drawing = ShoeDrawing(shoe, sole_height=2.8)
    upper = _add_upper(drawing, 43)
    for seam in ("84,-1 82,8 84,20", "-2,17 12,14 22,7 26,-1"):
        upper.add_line(seam).add_stitching(offset_path(parse_path(seam), 1))
    for x in (47, 58)[: shoe.straps]:
        strap = parse_path(
            f"{x + 2},{drawing.form.get_height(x + 2) - 0.6} "
            f"{x - 4},{drawing.form.get_height(x) * 0.6} {x - 10},8"
        )
        drawing.add_part(make_band(strap, 6.5), darken_color(drawing.color, 0.08)).add_stitching(
            offset_path(strap, 2.2)
        )
        add_buckle(drawing, x - 6.5, drawing.form.get_height(x) * 0.47, 8, 0.95)
    add_welted_sole(drawing)
    return drawing


def build_loafer(shoe: Shoe) -> ShoeDrawing:
    drawing = ShoeDrawing(shoe, sole_height=2.6)
    upper = _add_upper(drawing, 48)
    _add_apron(drawing, upper)
    upper.add_line(f"{COLLAR} 50,17", darken_color(drawing.color, 0.25), 1.2).add_stitching(
        "-1,13 12,11 20,0"
    )
    saddle = drawing.add_part(
        f"50,7 52,17 56,{drawing.form.get_height(56) + 0.6} | "
        f"65,{drawing.form.get_height(65) + 0.6} | 60,13 57,6"
    )
    saddle.add_stitching("51.5,7 53.5,17 57.5,24").add_line("58,18.2 60.5,20.4", width=1.2)
    add_welted_sole(drawing)
    add_ornament(drawing, 62)
    return drawing


def build_boat_shoe(shoe: Shoe) -> ShoeDrawing:
    drawing = ShoeDrawing(shoe, sole_height=3.6)
    upper = _add_upper(drawing, 46)
    _add_apron(drawing, upper)
    upper.add_panel(
        "-2,27 | 44,32 | 60,22 | 58,15 50,9 46,-1 | -2,-1", darken_color(drawing.color, 0.14)
    )
    cord = lighten_color(GUM, 0.5)
    for x in (8, 24):
        ends = np.array([(x, 18.6 - x * 0.13), (x + 9, 16.6 - x * 0.02)])
        upper.add_dots(ends, BRASS, 2.3).add_line(ends, cord, 1.2)
    add_laces(drawing, upper, drawing.form.get_instep(50, 57), cord, 7)
    add_solid_sole(drawing, WHITE, WOOD).add_stitching("2,4.6 70,2.8 100,5.4")
    return drawing


def build_slip_on(shoe: Shoe) -> ShoeDrawing:
    drawing = ShoeDrawing(shoe, sole_height=6, toe_box_scale=1.05)
    upper = _add_upper(drawing, 45)
    upper.add_panel("-2,27 | 30,27 | 36,18 44,-1 | -2,-1", drawing.color)
    upper.add_panel("33,21 | 41,29 | 47,15 | 39,12", darken_color(drawing.color, 0.35))
    upper.add_line(COLLAR, WHITE, 3).add_stitching("-1,14 12,12 20,0")
    add_cup_sole(drawing, darken_color(drawing.color, 0.2))
    return drawing


def build_slipper(shoe: Shoe) -> ShoeDrawing:
    drawing = ShoeDrawing(shoe, sole_height=3, toe_box_scale=1.2)
    upper = _add_upper(drawing, 48)
    _add_apron(drawing, upper)
    cuff = make_band(parse_path("0,22 13,21.5 27,20 39,22.5 51,28.5"), 8)[::-1]
    add_solid_sole(drawing, lighten_color(GUM, 0.2), GUM, overhang=0.6)
    drawing.add_part(make_fleece_outline(close_path(cuff)), (244, 234, 214), 0)
    add_ornament(drawing, 70)
    return drawing
