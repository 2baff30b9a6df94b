"""The foot geometry that a shoe is built on.

Styles are drawn flat, from the back of the heel (x = 0) to the toe (x = 100), with the footbed
at y = 0. `ShoeForm.transform_points` then warps them to the heel height.
"""

import numpy as np

from catalog.synthetic_shoes.curves import Polyline, format_path, parse_path, smoothstep

UNITS_PER_CM = 3.8

INSTEP = "36,35 46,29.5 56,23.5 66,18.6"
TOES = {
    "round": "78,15 90,12.8 97.5,9 100.5,3.5 100.3,0",
    "almond": "78,14 90,10.4 99,6.6 103.2,2.8 103.3,0",
    "pointed": "78,13.4 90,8.8 102,4.6 110,1.6 111,0",
    "square": "78,14.2 90,11.6 98.5,10 101.2,7 101.8,0",
}
# Rows of (y, back x, front x) on the leg's outline.
LEG = np.array(
    [(38, 4, 43), (48, 4.2, 40.5), (62, 2.8, 40), (82, -1.5, 40.5), (106, -5, 42), (150, -2, 43)]
)


class ShoeForm:
    def __init__(self, toe: str, heel: float, lift: float, toe_box_scale: float) -> None:
        """`heel` is the heel's height above the ball of the foot; `lift` is the ball's height."""
        self.lift = lift
        self._profile = parse_path(f"{INSTEP} {TOES.get(toe, TOES['round'])}")
        self._profile[:, 1] *= 1 + (toe_box_scale - 1) * smoothstep(self._profile[:, 0], 35, 75)
        self.tip = float(self._profile[:, 0].max())

        self._positions = np.linspace(-30, 130, 321)
        arch = (0.3 + 0.7 * smoothstep(self._positions, 8, 36)) * (
            1 - smoothstep(self._positions, 46, 78)
        )
        steepness = np.linspace(0, 1.3, 60)
        rises = np.sin(np.outer(steepness, arch[self._positions >= 8])).sum(axis=1) / 2
        self._pitch = arch * np.interp(heel, rises, steepness)
        self._x = np.cumsum(np.cos(self._pitch)) / 2
        self._x -= np.interp(0, self._positions, self._x)
        toe_spring = (
            3.2 * toe_box_scale**2 * np.clip((self._positions - 76) / (self.tip - 76), 0, None) ** 2
        )
        self._y = np.cumsum(np.sin(self._pitch)[::-1])[::-1] / 2 + toe_spring + lift

    def get_height(self, x: float) -> float:
        """Return the height of the foot's profile at `x`."""
        return float(np.interp(x, *self._profile[:-6].T))

    def get_instep(self, start: float, end: float) -> Polyline:
        return np.array([(x, self.get_height(x)) for x in np.linspace(start, end, 30)])

    def format_toe(self, start: float) -> str:
        """Return the profile from x = `start` around the toe, in `parse_path` notation."""
        ahead = self._profile[self._profile[:, 0] > start + 2]
        points = format_path(np.vstack([ahead[:-2:3], ahead[-1:]]))
        return f"{start},{self.get_height(start):.2f} {points}"

    def get_leg_bounds(self, y: float) -> tuple[float, float]:
        """Return the x coordinates of the leg's back and front at height `y`."""
        back, front = (float(np.interp(y, LEG[:, 0], LEG[:, side])) for side in (1, 2))
        return back, front

    def transform_points(self, flat_points: Polyline) -> Polyline:
        x, y = flat_points.T
        pitch = np.interp(x, self._positions, self._pitch)
        lean = np.sin(pitch) * 20 * np.tanh(y / 26)
        foot = np.column_stack(
            [
                np.interp(x, self._positions, self._x) + lean,
                np.interp(x, self._positions, self._y) + y * (3 + np.cos(pitch)) / 4,
            ]
        )
        # The leg remains vertical at any foot pitch.
        ankle = np.interp(20, self._positions, self._y)
        leg = flat_points + np.array([9 * np.sin(self._pitch.max()), ankle])
        upright = smoothstep(y, 8, 58)[:, None]
        return (1 - upright) * foot + upright * leg
