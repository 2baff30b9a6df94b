"""Low-cut shoes with a thin sole."""

from catalog.synthetic_shoes.curves import make_band, offset_path, parse_path
from catalog.synthetic_shoes.details import add_ankle_strap, add_buckle, add_ornament, add_pattern
from catalog.synthetic_shoes.parts import ShoeDrawing, darken_color
from catalog.synthetic_shoes.shoe import Shoe
from catalog.synthetic_shoes.soles import add_footbed, add_heeled_sole


def _build_court_shoe(shoe: Shoe, throat: float, back: float) -> ShoeDrawing:
    drawing = ShoeDrawing(shoe, sole_height=1.5, toe_box_scale=0.9)
    top = drawing.form.get_height(throat)
    drawing.add_lining(f"3.6,{back} 20,{back - 1.5} 42,{top + 3.6} 60,{top + 0.8} {throat},{top}")
    edge = f"3.6,{back} 18,{back - 5.5} 38,11.5 56,8.8 {throat - 6},10 {throat},{top}"
    upper = drawing.add_part(
        f"2,0 -0.4,7 0.4,15 {edge.replace(' ', ' | ', 1)} | {drawing.form.format_toe(throat)}"
    )
    add_pattern(drawing, upper, parse_path(edge))
    upper.add_line(edge, darken_color(drawing.color, 0.22), 1.7).add_stitching(
        offset_path(parse_path(edge), -1.6)
    )
    add_heeled_sole(drawing)
    return drawing


def build_pump(shoe: Shoe) -> ShoeDrawing:
    drawing = _build_court_shoe(shoe, throat=76, back=25)
    if shoe.straps:
        drawing.add_part("1.6,19 3.4,28 3.4,38 | 7.4,38 | 8,28 11,20")
        add_ankle_strap(drawing, 37)
    add_ornament(drawing, 79)
    return drawing


def build_ballet_flat(shoe: Shoe) -> ShoeDrawing:
    drawing = _build_court_shoe(shoe, throat=73, back=21.5)
    add_ornament(drawing, 76)
    return drawing


def build_mary_jane(shoe: Shoe) -> ShoeDrawing:
    drawing = _build_court_shoe(shoe, throat=74, back=24)
    for x in (40, 52)[: shoe.straps]:
        top = drawing.form.get_height(x + 9) - 1
        drawing.add_back_part(
            make_band(parse_path(f"{x + 9},{top} {x + 3},{top - 3} {x},14"), 3.6),
            darken_color(drawing.color),
        )
        drawing.add_part(make_band(parse_path(f"{x},6 {x + 3},{top * 0.66} {x + 9},{top}"), 4.2))
        add_buckle(drawing, x + 1, 10.5, 6, 1.3)
    return drawing


def build_slingback(shoe: Shoe) -> ShoeDrawing:
    drawing = ShoeDrawing(shoe, sole_height=1.5, toe_box_scale=0.9)
    top = drawing.form.get_height(75)
    drawing.add_part(
        make_band(parse_path("2.6,22 10,22.5 30,16 52,7"), 2.6), darken_color(drawing.color, 0.3), 0
    )
    drawing.add_lining(f"46,5 58,11 75,{top}")
    add_footbed(drawing)
    drawing.add_part(make_band(parse_path("2,22 10,18.6 30,11 52,4"), 3))
    edge = f"40,0 48,6.5 | 60,7.6 70,10 75,{top}"
    add_pattern(
        drawing, drawing.add_part(f"{edge} | {drawing.form.format_toe(75)}"), parse_path(edge)
    )
    add_buckle(drawing, 15, 16.6, 4.8, -0.6)
    add_heeled_sole(drawing)
    add_ornament(drawing, 79)
    return drawing


def build_mule(shoe: Shoe) -> ShoeDrawing:
    drawing = ShoeDrawing(shoe, sole_height=1.6, toe_box_scale=0.92)
    top = drawing.form.get_height(54)
    drawing.add_lining(f"35,4 42,16 54,{top}")
    add_footbed(drawing)
    edge = f"42,0 48,8 51.5,17 54,{top}"
    upper = drawing.add_part(f"{edge} | {drawing.form.format_toe(54)}")
    add_pattern(drawing, upper, parse_path(edge))
    upper.add_stitching(offset_path(parse_path(edge), -1.4))
    add_heeled_sole(drawing)
    add_ornament(drawing, 68)
    return drawing
