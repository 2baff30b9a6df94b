"""Sneakers."""

import numpy as np

from catalog.synthetic_shoes.curves import make_band, make_ellipse, offset_path, parse_path
from catalog.synthetic_shoes.details import add_laces, add_pattern
from catalog.synthetic_shoes.parts import (
    CHARCOAL,
    WHITE,
    ShoeDrawing,
    ShoePart,
    darken_color,
    lighten_color,
)
from catalog.synthetic_shoes.shoe import Color, Shoe
from catalog.synthetic_shoes.soles import add_cup_sole, add_solid_sole


def _add_padded_upper(drawing: ShoeDrawing) -> ShoePart:
    drawing.add_lining("3,29 14,28.5 28,28 40,32", darken_color(drawing.accent, 0.2))
    drawing.add_part("35,27 35,35 38,38.5 42,37 50,29 | 46,22", lighten_color(drawing.color, 0.1))
    edge = "2.6,30 8,29.6 16,24.5 26,23.5 35,28 41,32.5"
    upper = drawing.add_part(
        f"2,0 -1,8 0,19 {edge.replace(' ', ' | ', 1)} | {drawing.form.format_toe(43)}"
    )
    return upper.add_stitching(offset_path(parse_path(edge), -3))


def _add_eyestay(drawing: ShoeDrawing, upper: ShoePart, color: Color) -> None:
    upper.add_panel(make_band(offset_path(drawing.form.get_instep(39, 72), -2.5), 9.5), color)


def build_sneaker(shoe: Shoe) -> ShoeDrawing:
    drawing = ShoeDrawing(shoe, sole_height=6, toe_box_scale=1.08)
    upper = _add_padded_upper(drawing)
    if shoe.ornament == "side flash":
        upper.add_panel("10,-1 22,9 40,14 62,12 | 61,8 | 42,8.6 28,5 21,-1", drawing.accent)
    else:
        holes = [(x + y * 0.5, y) for x in (30, 37, 44) for y in (7, 10, 13, 16)]
        upper.add_dots(np.array(holes), darken_color(drawing.color, 0.45), 0.9)
    upper.add_panel("-3,33 | 12,31 | 13,23 8,19 -3,18", drawing.accent)
    upper.add_panel("70,-1 76,7 88,9.5 99,14 | 110,14 | 110,-1", darken_color(drawing.color, 0.08))
    upper.add_stitching("-2,15 12,12 20,0")
    _add_eyestay(drawing, upper, darken_color(drawing.color, 0.06))
    if shoe.straps:
        for x in (45, 55, 65):
            strap = parse_path(
                f"{x + 2},{drawing.form.get_height(x + 2)} "
                f"{x - 5},{drawing.form.get_height(x) - 13}"
            )
            drawing.add_part(make_band(strap, 6.4), drawing.accent).add_stitching(strap)
    else:
        add_laces(drawing, upper, drawing.form.get_instep(45, 69), WHITE)
    add_cup_sole(drawing)
    return drawing


def build_runner(shoe: Shoe) -> ShoeDrawing:
    drawing = ShoeDrawing(shoe, sole_height=6.5, toe_box_scale=1.12)
    upper = _add_padded_upper(drawing)
    mesh = [(x + y % 2 * 1.2, y * 1.9) for x in np.arange(16, 98, 2.4) for y in range(1, 11)]
    upper.add_dots(np.array(mesh), darken_color(drawing.color, 0.2), 0.7)
    if shoe.ornament == "side flash":
        upper.add_panel("14,8 30,15 48,12 70,3 | 46,6.5 30,8 14,8", drawing.accent)
        upper.add_panel("22,17 36,20.5 52,16.5 | 38,17.2 22,17", drawing.accent)
    else:
        for x in (30, 46):
            upper.add_panel(f"{x},-1 | {x + 12},22 | {x + 17},20 | {x + 8},-1", drawing.accent)
    upper.add_panel("-3,22 8,18 18,9 24,-1 | -3,-1", darken_color(drawing.color, 0.4))
    upper.add_panel("80,-1 88,6 96,14 | 110,14 | 110,-1", darken_color(drawing.color, 0.4))
    _add_eyestay(drawing, upper, darken_color(drawing.color, 0.2))
    add_laces(drawing, upper, drawing.form.get_instep(45, 69), lighten_color(drawing.accent, 0.2))
    sole = add_solid_sole(drawing, WHITE, CHARCOAL, overhang=2.6, sidewall_height=2.4)
    sole.add_fill("-4,9 14,9.4 34,6 52,2 | 30,3 -4,4.6", drawing.accent)
    sole.add_line("6,12.6 30,10.6 56,6 80,5.6 100,8.6", darken_color(WHITE, 0.2))
    for x in range(60, 92, 7):
        sole.add_line(f"{x},0 {x + 1.6},4", darken_color(WHITE, 0.4), 0.7)
    return drawing


def build_high_top(shoe: Shoe) -> ShoeDrawing:
    drawing = ShoeDrawing(shoe, sole_height=6, toe_box_scale=1.02)
    top = shoe.shaft * 3.8
    drawing.add_lining(f"3,{top - 2} 14,{top + 1.6} 36,{top + 2}", WHITE)
    drawing.add_part(f"32,{top - 8} 33,{top + 3} 37,{top + 5} 40,{top + 1} 43,{top - 12}")
    front = f"38,{top} 41,{top - 10} 49,29.5 58,23 70,{drawing.form.get_height(70)}"
    upper = drawing.add_part(
        f"2,0 -0.6,9 1.6,24 3,{top - 2} | 18,{top - 2.6} {front.replace(' ', ' | ', 1)} "
        f"{drawing.form.format_toe(76)}"
    )
    add_pattern(drawing, upper)
    upper.add_panel(
        f"-3,-1 | -3,{top} | 7,{top} | 6.5,24 8,10 12,-1", darken_color(drawing.color, 0.12)
    )
    upper.add_panel("80,-1 80,8 84,20 | 110,20 | 110,-1", WHITE)
    upper.add_stitching(offset_path(parse_path(front), -7.6)).add_stitching(
        f"3,{top - 4} 18,{top - 4.4} 38,{top - 2}"
    )
    if shoe.ornament == "patch":
        upper.add_panel(make_ellipse(20, 28, 13, 13), WHITE).add_fill(
            make_ellipse(20, 28, 7, 7), darken_color(drawing.color, 0.1)
        )
    add_laces(drawing, upper, parse_path(front)[6:], WHITE, 5.8)
    add_cup_sole(drawing, darken_color(drawing.color, 0.1))
    return drawing
