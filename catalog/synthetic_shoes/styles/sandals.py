"""Sandals and other open shoes."""

from catalog.synthetic_shoes.curves import make_band, parse_path, resample_path
from catalog.synthetic_shoes.details import (
    add_ankle_strap,
    add_arch_strap,
    add_buckle,
    add_ornament,
    add_pattern,
)
from catalog.synthetic_shoes.parts import (
    BRASS,
    CHARCOAL,
    WHITE,
    ShoeDrawing,
    darken_color,
    lighten_color,
)
from catalog.synthetic_shoes.shoe import Shoe
from catalog.synthetic_shoes.soles import (
    JUTE,
    WOOD,
    add_footbed,
    add_heeled_sole,
    add_solid_sole,
    add_welted_sole,
)

CORK = (196, 150, 100)


def _add_heel_cup(drawing: ShoeDrawing) -> None:
    drawing.add_part("1.8,0 -0.2,9 1.4,22 3.6,37 | 8.4,37 | 9.4,24 14,11 24,0").add_stitching(
        "6,35 6.6,22 11,9 19,0"
    )
    add_ankle_strap(drawing, 36)


def build_heeled_sandal(shoe: Shoe) -> ShoeDrawing:
    drawing = ShoeDrawing(shoe, sole_height=1.6, toe_box_scale=0.9)
    add_footbed(drawing)
    for x in (76, 65, 54, 43)[: shoe.straps]:
        add_arch_strap(drawing, x, 6.5 if shoe.straps == 1 else 3.2)
    _add_heel_cup(drawing)
    add_heeled_sole(drawing)
    add_ornament(drawing, 82)
    return drawing


def build_espadrille(shoe: Shoe) -> ShoeDrawing:
    drawing = ShoeDrawing(shoe, sole_height=2.5, toe_box_scale=0.95)
    add_footbed(drawing)
    add_pattern(drawing, add_arch_strap(drawing, 60, 23, lean=5))
    _add_heel_cup(drawing)
    add_solid_sole(drawing, JUTE, WOOD, overhang=0.4)
    add_ornament(drawing, 76)
    return drawing


def build_gladiator(shoe: Shoe) -> ShoeDrawing:
    drawing = ShoeDrawing(shoe, sole_height=2.2)
    add_footbed(drawing)
    height = shoe.shaft * 3.8
    for x in (76, 63, 50, 37):
        add_arch_strap(drawing, x, 3.8, lean=5)
    drawing.add_part(
        f"1.8,0 -0.2,9 1.4,22 3.6,38 {drawing.form.get_leg_bounds(height)[0]},{height} "
        f"| 9,{height} | 9,24 17,0"
    )
    for y in resample_path(parse_path(f"0,37 0,{height}"), 11)[:, 1]:
        add_ankle_strap(drawing, y, 3.8)
    spine = parse_path(
        f"{drawing.form.get_leg_bounds(height)[1] - 4},{height} 38.5,38 45,29 "
        f"57,22 70,16.4 84,{drawing.form.get_height(84) - 1}"
    )
    strap = drawing.add_part(make_band(spine, 4))
    if shoe.ornament == "studs":
        strap.add_dots(resample_path(spine, 5), lighten_color(BRASS), 1.9)
    add_welted_sole(drawing)
    return drawing


def build_slide(shoe: Shoe) -> ShoeDrawing:
    drawing = ShoeDrawing(shoe, sole_height=6)
    add_footbed(
        drawing, lighten_color(CORK, 0.1) if shoe.straps > 1 else lighten_color(drawing.color, 0.12)
    )
    if shoe.straps > 1:
        for x in (67, 45):
            add_arch_strap(drawing, x, 12, lean=5).add_stitching(
                f"{x + 1.5},0 {x + 2.5},10 {x + 6.5},{drawing.form.get_height(x + 6)}"
            )
            add_buckle(drawing, x + 8.2, drawing.form.get_height(x + 10) * 0.55, 8.5, 1.35)
        add_solid_sole(drawing, CORK, CHARCOAL)
    else:
        add_pattern(drawing, add_arch_strap(drawing, 48, 30, lean=4))
        add_solid_sole(drawing, drawing.color, darken_color(drawing.color))
        add_ornament(drawing, 66)
    return drawing


def build_flip_flop(shoe: Shoe) -> ShoeDrawing:
    drawing = ShoeDrawing(shoe, sole_height=4)
    add_footbed(drawing, lighten_color(drawing.accent, 0.15))
    drawing.add_part(
        make_band(parse_path("30,4 42,15.5 60,19 78,14"), 3.4), darken_color(drawing.color, 0.25)
    )
    drawing.add_part(make_band(parse_path("77,14 80,8 81,2.6"), 2))
    drawing.add_part(make_band(parse_path("38,0 48,10.5 63,15 79,13.6"), 4.6))
    add_solid_sole(drawing, drawing.color, darken_color(drawing.color, 0.15)).add_line(
        "-2,3 70,2.6 104,5", WHITE, 0.8
    )
    add_ornament(drawing, 76)
    return drawing


def build_clog(shoe: Shoe) -> ShoeDrawing:
    drawing = ShoeDrawing(shoe, sole_height=5, toe_box_scale=1.18)
    top = drawing.form.get_height(46)
    drawing.add_lining(f"27,4 34,19 46,{top}")
    add_footbed(drawing, lighten_color(JUTE))
    upper = drawing.add_part(f"33,0 39,10 43,21 46,{top} | {drawing.form.format_toe(46)}")
    add_pattern(drawing, upper)
    upper.add_panel(
        f"30,0 | 44,{top + 3} | 54,{top} | 50,16 41,0", darken_color(drawing.color, 0.14)
    )
    upper.add_dots(resample_path(parse_path("39,2.8 97,2.8"), 6.4), lighten_color(BRASS), 1.7)
    add_solid_sole(drawing, lighten_color(WOOD, 0.42), CHARCOAL, overhang=0.6)
    return drawing
