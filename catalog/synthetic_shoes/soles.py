"""Soles, heels and footbeds."""

import numpy as np

from catalog.synthetic_shoes.curves import Polyline, format_path, parse_path, resample_path
from catalog.synthetic_shoes.parts import (
    CHARCOAL,
    LINING,
    WHITE,
    ShoeDrawing,
    ShoePart,
    darken_color,
    lighten_color,
)
from catalog.synthetic_shoes.shoe import Color

WOOD = (150, 104, 64)
JUTE = (212, 180, 128)
GUM = (190, 138, 80)


def _get_underside(drawing: ShoeDrawing, start: float, end: float, depth: float = 0) -> Polyline:
    return drawing.form.transform_points(parse_path(f"{start},{-depth} {end},{-depth}"))


def add_heeled_sole(
    drawing: ShoeDrawing, color: Color | None = None, heel: Color | None = None
) -> None:
    """Add a thin sole and a heel, which has the upper's color if `heel` is None."""
    color = color or darken_color(drawing.color, 0.55)
    if drawing.shoe.heel_shape == "wedge":
        add_solid_sole(drawing, heel or drawing.color, color, overhang=0)
        return
    _add_heel(drawing, heel)
    tip, depth = drawing.form.tip, drawing.sole_height
    drawing.add_part(f"1.2,0.4 | {tip + 0.6},0.4 | {tip},{-depth} | 2,{-depth}", color, 0.2)


def _add_heel(drawing: ShoeDrawing, stacked: Color | None) -> None:
    seat = _get_underside(drawing, 1.6, 27, 0.5)
    (back, top), (breast, under) = seat[0], seat[-1]
    if drawing.shoe.heel_shape == "stiletto":
        left, right = 7.2, 10.4
        sides = (
            f"{breast - 9},{under - 1.5 - top * 0.04} {right + 1.6},{top * 0.52} {right},0 | "
            f"{left},0 | {left - 0.6},{top * 0.45} {back + 2.6},{top * 0.78} {back},{top}"
        )
    else:
        left, right = {"block": (3.8, 20), "cone": (8.5, 19)}.get(
            drawing.shoe.heel_shape, (2.2, 27)
        )
        sides = f"{right + 0.6},{under * 0.55} {right},0 | {left},0 | {back},{top}"
    heel = drawing.add_rigid_part(
        f"{format_path(seat[::4])} {breast},{under} | {sides}", stacked, stacked and 0.2
    )
    if stacked:
        for y in np.arange(3.4, top, 2):
            heel.add_line(f"-5,{y} 40,{y}", darken_color(stacked, 0.25), 0.25)
    heel.add_fill("-5,-1 | 40,-1 | 40,1.5 | -5,1.5", CHARCOAL)


def add_solid_sole(
    drawing: ShoeDrawing,
    color: Color,
    tread: Color,
    overhang: float = 1.2,
    sidewall_height: float = 0.5,
) -> ShoePart:
    """Add a sole that extends from the ground to `sidewall_height` units above the footbed."""
    top = drawing.form.transform_points(
        parse_path(
            f"{1 - overhang},{sidewall_height} {drawing.form.tip + overhang},{sidewall_height}"
        )
    )
    (back, high), (front, nose) = top[0], top[-1]
    spring = nose - drawing.form.lift - sidewall_height
    waist = 3.5 if drawing.shoe.heel > 3 else 0
    ground = f"{front - 1.6},{spring + 0.6} | {front - 14},{spring * 0.25} {front - 30},0 | "
    ground += f"{back + 2 + waist},0"
    outline = (
        f"{format_path(top[:-1:5])} {front},{nose} | "
        f"{front + 0.2},{(nose + spring) / 2} {ground} | "
        f"{back + waist - 0.4},{high * 0.45} {back},{high}"
    )
    sole = drawing.add_rigid_part(outline, color, 0.15)
    if color == JUTE:
        for row, y in enumerate(np.arange(2.6, high + 2, 2.2)):
            sole.add_line(f"-5,{y} 115,{y}", darken_color(JUTE, 0.3), 0.3)
            for x in np.arange(0, front, 2.6):
                sole.add_line(
                    f"{x},{y} {x + (-1) ** row * 1.5},{y + 2.2}", darken_color(JUTE, 0.2), 0.25
                )
    return sole.add_line(f"{front + 3},{spring + 2} {ground} | {back - 2},0", tread, 3)


def add_cup_sole(drawing: ShoeDrawing, stripe: Color | None = None) -> None:
    """Add a sneaker's rubber sole, with a `stripe` or else stitching."""
    gum = drawing.shoe.color in ("white", "green", "navy", "burgundy")
    sole = add_solid_sole(
        drawing, WHITE, GUM if gum else darken_color(WHITE, 0.16), sidewall_height=2
    )
    edge = _get_underside(drawing, -3, 115, 0.6)
    if stripe:
        sole.add_line(edge, stripe, 0.8)
    else:
        sole.add_stitching(edge)


def add_welted_sole(drawing: ShoeDrawing, color: Color = WOOD, lugs: bool = False) -> None:
    """Add a stitched sole with a stacked heel, and a deep tread if `lugs` is true."""
    if lugs:
        tread = np.vstack(
            [
                resample_path(parse_path("4.5,1.6 24,1.6"), 6.5),
                resample_path(_get_underside(drawing, 56, 96, drawing.sole_height - 1.4), 6.6),
            ]
        )
        for x, y in tread:
            drawing.add_rigid_part(
                f"{x - 2.6},{y} | {x + 2.6},{y} | {x + 2},{y - 3.6} | {x - 2},{y - 3.6}",
                CHARCOAL,
                0,
            )
    _add_heel(drawing, CHARCOAL if lugs else darken_color(color, 0.15))
    tip, depth = drawing.form.tip + 1.6, drawing.sole_height
    sole = drawing.add_part(
        f"0.4,0.6 | {tip},0.6 | {tip - 0.4},{-depth} | 0.8,{-depth}", color, 0.2
    )
    sole.add_fill(
        f"-2,{-depth * 0.55} | 120,{-depth * 0.55} | 120,-12 | -2,-12",
        CHARCOAL if lugs else darken_color(color, 0.4),
    )
    sole.add_stitching("2,-0.5 112,-0.5", lighten_color(color, 0.5))


def add_footbed(drawing: ShoeDrawing, color: Color = LINING) -> None:
    """Add the visible insole of an open shoe."""
    tip = drawing.form.tip
    rim = "1.2,0 2.5,3.2 10,5 26,4.8 48,3.6 72,5.6 "
    if drawing.shoe.toe == "open":
        rim += f"{tip - 10},5 {tip - 1.5},2.6 {tip + 0.4},0"
    else:
        rim += "| 72,0"
    drawing.add_part(rim, color, 0.1).add_line("11,2.6 24,2.6", darken_color(color, 0.22), 1.2)
