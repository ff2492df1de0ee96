"""The exact waves of a point source in an unbounded solid (Aki and Richards, equation 4.29)."""

import math

AXES = range(3)
NEAR_FIELD_POINTS = 200


def gaussian_rate(width):
    """The model file's `gaussian`, as the manual defines it."""
    peak = 1 / (width * math.sqrt(2 * math.pi))
    return lambda time: peak * math.exp(-(((time / width - 5) ** 2) / 2))


def double_couple(moment, strike, dip, rake):
    """Their box 4.4, with x north, y east and z down."""
    sin, cos = math.sin, math.cos
    s, d, r = map(math.radians, (strike, dip, rake))
    xx = -(sin(d) * cos(r) * sin(2 * s) + sin(2 * d) * sin(r) * sin(s) ** 2)
    xy = sin(d) * cos(r) * cos(2 * s) + sin(2 * d) * sin(r) * sin(2 * s) / 2
    xz = -(cos(d) * cos(r) * cos(s) + cos(2 * d) * sin(r) * sin(s))
    yy = sin(d) * cos(r) * sin(2 * s) - sin(2 * d) * sin(r) * cos(s) ** 2
    yz = -(cos(d) * cos(r) * sin(s) - cos(2 * d) * sin(r) * cos(s))
    zz = sin(2 * d) * sin(r)
    return [[moment * m for m in row] for row in ((xx, xy, xz), (xy, yy, yz), (xz, yz, zz))]


def velocity(material, tensor, rate, offset, times):
    """North, east and up, one after another. `rate` is the moment rate over the moment."""
    vp, vs, density = material["vp"], material["vs"], material["density"]
    r = math.hypot(*offset)
    ray = [length / r for length in offset]
    pushed = [sum(tensor[n][q] * ray[q] for q in AXES) for n in AXES]
    radial = sum(pushed[n] * ray[n] for n in AXES)
    trace = sum(tensor[n][n] for n in AXES)

    def slope(time):
        instant = 1e-4 * r / vp
        return (rate(time + instant) - rate(time - instant)) / (2 * instant)

    def histories(time):
        step = (r / vs - r / vp) / NEAR_FIELD_POINTS
        delays = (r / vp + (i + 0.5) * step for i in range(NEAR_FIELD_POINTS))
        return (
            sum(delay * rate(time - delay) for delay in delays) * step / r**4,
            rate(time - r / vp) / (vp * r) ** 2,
            rate(time - r / vs) / (vs * r) ** 2,
            slope(time - r / vp) / (vp**3 * r),
            slope(time - r / vs) / (vs**3 * r),
        )

    def patterns(n):
        return (
            (15 * radial - 3 * trace) * ray[n] - 6 * pushed[n],
            (6 * radial - trace) * ray[n] - 2 * pushed[n],
            (trace - 6 * radial) * ray[n] + 3 * pushed[n],
            radial * ray[n],
            pushed[n] - radial * ray[n],
        )

    terms = [histories(time) for time in times]
    return [
        sign * sum(p * h for p, h in zip(patterns(n), term, strict=True)) / (4 * math.pi * density)
        for n, sign in zip(AXES, (1, 1, -1), strict=True)
        for term in terms
    ]
