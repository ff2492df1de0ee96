"""
Prints the tables of apps/fdm-seismology/surface.c. Run it with build/fdm-readers/bin/python.

The unknowns are a corner of the matrix of couplings, and the thicknesses of the top planes. Being
exact for parabolas leaves ten of them free. Those are fitted so that the grid's Rayleigh wave, and
waves that meet the surface head on, are as near as can be to the true ones. The spacing, the
density and vs are 1.
"""

import numpy as np
from scipy import linalg, optimize

ROWS, COLUMNS, PLANES = 5, 6, 44
NODES = np.arange(PLANES, dtype=float)
HALVES = NODES + 0.5
TAPS = {-1: 1 / 24, 0: -9 / 8, 1: 9 / 8, 2: -1 / 24}
INTERIOR = sum(weight * np.eye(PLANES, k=offset) for offset, weight in TAPS.items())
TO_SURFACE = linalg.solve(np.vander(HALVES[:6], increasing=True).T, np.eye(6)[0])


def expand(unknowns):
    """The couplings, and the thicknesses at the nodes and between them."""
    couplings, at_nodes, at_halves = INTERIOR.copy(), np.ones(PLANES), np.ones(PLANES)
    corner, at_halves[:ROWS], at_nodes[:COLUMNS] = np.split(unknowns, [-ROWS - COLUMNS, -COLUMNS])
    couplings[:ROWS, :COLUMNS] = corner.reshape(ROWS, COLUMNS)
    return couplings, at_nodes, at_halves


def differences(unknowns):
    couplings, at_nodes, at_halves = expand(unknowns)
    return couplings / at_halves[:, None], -couplings.T / at_nodes[:, None]


def errors_for_parabolas(unknowns):
    """A shear traction is 0 at the surface, so the first node need not be right for a constant."""
    couplings, at_nodes, at_halves = expand(unknowns)
    errors = []
    for power in range(3):
        lower = max(power - 1, 0)
        errors += list((couplings @ NODES**power - at_halves * power * HALVES**lower)[:ROWS])
        at_each_node = -couplings.T @ HALVES**power - at_nodes * power * NODES**lower
        errors += list(at_each_node[power == 0 : COLUMNS])
    return np.array(errors)


def mode(unknowns, k, vp, index):
    """The frequency, and the horizontal and vertical motion, at a horizontal wavenumber."""
    _, at_nodes, at_halves = expand(unknowns)
    to_halves, to_nodes = differences(unknowns)
    c11, c13, c33 = (at_nodes * modulus for modulus in (vp**2, vp**2 - 2, vp**2))
    c11[0] -= c13[0] ** 2 / c33[0]
    c13[0] = c33[0] = 0

    same, none = np.eye(PLANES), np.zeros((PLANES, PLANES))
    exx, ezz = np.hstack([-k * same, none]), np.hstack([none, to_nodes])
    exz = np.hstack([to_halves, k * same])
    stiffness = exx.T * c11 @ exx + ezz.T * c33 @ ezz + exz.T * at_halves @ exz
    stiffness += exx.T * c13 @ ezz + ezz.T * c13 @ exx
    mass = np.diag(abs(np.r_[at_nodes, at_halves]))
    squares, shapes = linalg.eigh(stiffness, mass, subset_by_index=[index, index])
    return np.sqrt(squares[0]), *(part * np.sign(part[0]) for part in np.split(shapes[:, 0], 2))


def rayleigh_errors(unknowns, vp, k):
    def decays(c):
        return np.sqrt(1 - (c / vp) ** 2), np.sqrt(1 - c**2)

    speed = optimize.brentq(lambda c: (2 - c**2) ** 2 - 4 * np.prod(decays(c)), 0.1, 0.9999)
    q, s = decays(speed)

    def shape(z):
        of_p, of_s = np.exp(-q * k * z), 2 / (1 + s**2) * np.exp(-s * k * z)
        return np.array([of_p - q * s * of_s, q * (of_s - of_p)])

    norm = np.sqrt(0.02 * (shape(np.arange(0.01, PLANES, 0.02)) ** 2).sum())
    frequency, horizontal, vertical = mode(unknowns, k, vp, 0)
    top = shape(0)
    return np.r_[
        10 * (frequency / k / speed - 1),
        2 * (norm * np.array([horizontal[0], TO_SURFACE @ vertical[:6]]) / top - 1),
        (norm * horizontal[1:7] - shape(NODES[1:7])[0]) / top[1],
        (norm * vertical[:7] - shape(HALVES[:7])[1]) / top[1],
    ]


def head_on_errors(unknowns, k):
    """The standing S and P waves should be cosines: their top values, and the share of a sine."""
    to_halves, to_nodes = differences(unknowns)
    frequency = 2 * (9 / 8 * np.sin(k / 2) - np.sin(1.5 * k) / 24)
    free, errors = 14, []
    for bend, z in ((to_nodes @ to_halves, NODES), (to_halves[:, 1:] @ to_nodes[1:], HALVES)):
        wave = (bend + frequency**2 * np.eye(PLANES))[: free + 3]
        sine, cosine = (wave[:, free:] @ function(k * z[free:]) for function in (np.sin, np.cos))
        solution = linalg.lstsq(np.c_[wave[:, :free], sine], -cosine)[0]
        errors += [*(solution[:6] - np.cos(k * z[:6])), solution[-1]]
    return 2 * np.array(errors)


def loss_of_stable_step(unknowns, vp):
    highest = mode(unknowns, 7 / 3 * np.sqrt(2), vp, 2 * PLANES - 1)[0]
    return min(0, 7 / 3 * np.sqrt(3) * vp / highest - 0.999)


def all_errors(unknowns):
    errors = [[20 * loss_of_stable_step(unknowns, vp) for vp in (1.5, 3)]]
    for points in (6, 9, 14):
        k, weight = 2 * np.pi / points, (points / 8) ** 2.5
        errors += [weight * rayleigh_errors(unknowns, vp, k) for vp in (1.6, 2, 3)]
        errors += [weight * head_on_errors(unknowns, k)]
    return np.concatenate(errors)


def main():
    plain = np.r_[INTERIOR[:ROWS, :COLUMNS].ravel(), np.ones(ROWS + COLUMNS)]
    offset = errors_for_parabolas(0 * plain)
    conditions = np.transpose([errors_for_parabolas(unit) - offset for unit in np.eye(len(plain))])
    nearest = plain - linalg.lstsq(conditions, errors_for_parabolas(plain))[0]
    freedom = linalg.null_space(conditions)

    fit = optimize.least_squares(
        lambda choice: np.r_[all_errors(nearest + freedom @ choice), 1e-3 * choice],
        np.zeros(freedom.shape[1]),
    )
    couplings, at_nodes, at_halves = expand(nearest + freedom @ fit.x)
    for row in (at_nodes, at_halves, *couplings[:ROWS]):
        print("{" + ", ".join(f"{value:.12f}" for value in row[:COLUMNS]) + "},")


if __name__ == "__main__":
    main()
