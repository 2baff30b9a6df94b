"""Laces, straps and ornaments."""

import numpy as np

from catalog.synthetic_shoes.curves import (
    Polyline,
    make_band,
    make_ellipse,
    offset_path,
    parse_path,
    resample_path,
    rotate_path,
)
from catalog.synthetic_shoes.parts import (
    BRASS,
    LINING,
    ShoeDrawing,
    ShoePart,
    darken_color,
    lighten_color,
)
from catalog.synthetic_shoes.shoe import COLORS, Color


def add_laces(
    drawing: ShoeDrawing, upper: ShoePart, front: Polyline, color: Color, step: float = 5.2
) -> None:
    """Add laces `step` apart along `front`, which runs from the top lace to the toe."""
    samples = resample_path(front, step)
    eyelets, crossings = offset_path(samples, -4.2), offset_path(samples, 0.9)
    upper.add_dots(eyelets, lighten_color(BRASS, 0.2), 2.3).add_dots(
        eyelets, darken_color(drawing.color, 0.7), 1.3
    )
    slant = np.gradient(samples, axis=0) * 0.3
    for eyelet, crossing in zip(eyelets, crossings - slant, strict=True):
        drawing.add_part(make_band(resample_path(np.array([eyelet, crossing]), 1), 1.6), color, 0)
    knot = drawing.form.transform_points(crossings[:1])[0]
    for loop in ("0,0 5,4.5 11,4.6 11,1.4 5,0.2 0,0", "0,0 -2,-5 -6.5,-10 -8.5,-7.5 -5,-3 0,0"):
        drawing.add_rigid_part(make_band(parse_path(loop) + knot, 1.15), color, 0)
    drawing.add_rigid_part(make_ellipse(0, 0, 2.6, 2.6) + knot, color, 0)


def add_arch_strap(drawing: ShoeDrawing, x: float, width: float, lean: float = 3) -> ShoePart:
    """Add both sides of a strap of `width` that starts at the sole at `x`."""
    peak = x + lean
    high, low = drawing.form.get_height(peak), drawing.form.get_height(peak + width)
    far = f"{peak},{high} | {peak + width},{low} | {x + width - 7},4.5 | {x - 7},4.5 | "
    far += f"{x - 6 + lean * 0.4},{high * 0.66} {peak},{high}"
    drawing.add_back_part(far, darken_color(LINING if width > 8 else drawing.color, 0.3))
    near = (
        f"{x},0 {x + lean * 0.2},{high * 0.55} {peak},{high} | {peak + width / 2},"
        f"{(high + low) / 2 + 0.3} {peak + width},{low} | "
        f"{x + width + lean * 0.5 + 1.2},{low * 0.55} {x + width + 1},0"
    )
    return drawing.add_part(near)


def add_ankle_strap(drawing: ShoeDrawing, y: float, width: float = 3.2) -> None:
    back, front = drawing.form.get_leg_bounds(y)
    front -= 3
    far = make_band(
        parse_path(f"{back},{y} {back + 6},{y + 2.8} {front - 8},{y + 2.4} {front},{y - 1}"), width
    )
    drawing.add_back_part(far, darken_color(drawing.color, 0.3))
    drawing.add_part(
        make_band(
            parse_path(f"{back},{y} {back + 7},{y - 2.4} {front - 8},{y - 3.2} {front},{y - 1}"),
            width,
        )
    )
    add_buckle(drawing, back + 17, y - 3.1, width + 2)


def add_buckle(drawing: ShoeDrawing, x: float, y: float, size: float, angle: float = 0) -> None:
    center = drawing.form.transform_points(np.array([[x, y]]))
    frame = parse_path(
        "0,5 3.4,4.8 4.4,3.4 4.4,-3.4 3.4,-4.8 -3.4,-4.8 -4.4,-3.4 -4.4,3.4 -3.4,4.8 0,5"
    )
    for line, width in ((frame, 1.9), (parse_path("-4.4,0 2,0"), 1.3)):
        drawing.add_rigid_part(
            rotate_path(make_band(line, width), angle) * size / 10 + center, BRASS, 0.8
        )


def add_ornament(drawing: ShoeDrawing, x: float) -> None:
    """Add the shoe's raised ornament, if any, on the vamp at `x`."""
    y = drawing.form.get_height(x) - 1.6
    center, ahead = drawing.form.transform_points(
        np.array([[x, y], [x + 3, drawing.form.get_height(x + 3) - 1.6]])
    )
    angle = float(np.arctan2(*(ahead - center)[::-1]))

    def add_shape(shape: Polyline, color: Color, glossiness: float | None = None) -> None:
        drawing.add_rigid_part(rotate_path(shape, angle) + center, color, glossiness)

    match drawing.shoe.ornament:
        case "bow":
            wing = parse_path("0,0 4,4 9,5.6 | 10,1 9,-3.6 | 4,-2.4 0,0")
            for shape in (wing, wing * (-1, 1), make_ellipse(0, 0.5, 4, 5)):
                add_shape(shape, drawing.accent)
        case "flower":
            for petal in range(7):
                add_shape(
                    rotate_path(make_ellipse(4.2, 0, 7, 4.6), petal * 2 * np.pi / 7),
                    drawing.accent,
                    0.1,
                )
            add_shape(make_ellipse(0, 0, 4, 4), COLORS["yellow"], 0.4)
        case "pompom":
            add_shape(
                make_fleece_outline(make_ellipse(0, 3, 12, 12)), lighten_color(drawing.accent), 0
            )
        case "buckle":
            add_buckle(drawing, x, y - 1.6, 7.5, angle)
        case "tassels":
            for swing in (-0.25, -0.95):
                tassel = parse_path("0,0.6 | 3,1.3 10,2.2 | 10,-2.2 | 3,-1.3 0,-0.6")
                add_shape(
                    rotate_path(tassel, swing) + np.array([-2, 1.6]),
                    darken_color(drawing.color, 0.12),
                )
            add_shape(make_ellipse(-2, 1.6, 3, 3), BRASS, 0.8)


def add_pattern(drawing: ShoeDrawing, part: ShoePart, edge: Polyline | None = None) -> None:
    """Add the shoe's flat ornament, if any, to `part`, whose top boundary is `edge`."""
    match drawing.shoe.ornament:
        case "polka dots":
            grid = [(x + y % 2 * 4.5, y * 5.5) for x in range(-6, 112, 9) for y in range(24)]
            part.add_dots(np.array(grid), drawing.accent, 3)
        case "stripes":
            for y in range(3, 130, 6):
                part.add_line(f"-8,{y} 115,{y}", drawing.accent, 2.2)
        case "toe cap":
            x = drawing.form.tip - 17
            part.add_panel(f"{x},-2 {x - 1.5},8 {x + 1},22 | 120,22 | 120,-2", drawing.accent)
        case "studs" if edge is not None:
            studs = resample_path(offset_path(edge, -2.8), 4.6)[1:-1]
            part.add_dots(studs, darken_color(BRASS, 0.45), 2.3).add_dots(
                studs, lighten_color(BRASS), 1.7
            )


def make_fleece_outline(outline: Polyline) -> Polyline:
    """Return `outline` with a periodic displacement that resembles fleece."""
    resampled = resample_path(outline, 0.35)
    tufts = np.abs(np.sin(np.arange(len(resampled)) * 0.36))[:, None]
    return resampled + (offset_path(resampled, -0.9) - resampled) * tufts
